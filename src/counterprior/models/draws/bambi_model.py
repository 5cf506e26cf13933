"""How the saved variables relate to a PyMC model's own. Bambi changes some of them after sampling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from counterprior.errors import InputError
from counterprior.numerics.arrays import Array

OFFSET = "_offset"


class AsSampled:
    """A PyMC model, whose draws are saved as they were sampled. Arrays lead with the draws."""

    def __init__(self, model: Any) -> None:
        self.model = model
        # For each intercept that was uncentred: the terms beside it, and the means of their columns.
        self.centring: dict[str, tuple[list[str], Array]] = {}

    def axes(self, name: str) -> Sequence[str]:
        """The variable's dimensions, in the order in which they are saved."""
        return tuple(self.model.named_vars_to_dims.get(name, ()))

    def to_saved(self, values: Mapping[str, Array]) -> dict[str, Array]:
        shifted = {**values, **{name: values[name] - self._shift(name, values) for name in self.centring}}
        return {name: each.transpose(self._order(name, each.ndim)) for name, each in shifted.items()}

    def to_model(self, values: Mapping[str, Array]) -> dict[str, Array]:
        own = {
            name: each.transpose(np.argsort(self._order(name, each.ndim))) for name, each in values.items()
        }
        return own | {name: own[name] + self._shift(name, own) for name in self.centring}

    def _order(self, name: str, rank: int) -> list[int]:
        own, saved = tuple(self.model.named_vars_to_dims.get(name, ())), tuple(self.axes(name))
        return list(range(rank)) if own == saved else [0, *(1 + own.index(axis) for axis in saved)]

    def _shift(self, name: str, values: Mapping[str, Array]) -> Array:
        """The linear predictor at the means of the columns, without its intercept."""
        (terms, means), intercept = self.centring[name], values[name]
        slopes = np.concatenate(
            [values[term].reshape(len(intercept), -1, intercept[0].size) for term in terms], axis=1
        )
        return np.asarray(means @ slopes).reshape(intercept.shape)


class AsBambiSaves(AsSampled):
    """Bambi samples each intercept at the predictors' means and saves it at zero. It also puts groups last."""

    def __init__(self, model: Any) -> None:
        if model.backend is None:
            raise InputError(
                "this Bambi model has not been built. Give the one that was fitted, or call its build()."
            )
        super().__init__(model.backend.model)
        for built in model.backend.distributional_components.values():
            if (design := built.design_matrix_without_intercept) is not None:
                terms = [term.alias or term.name for term in built.component.common_terms.values()]
                intercept = built.component.intercept_term
                self.centring[intercept.alias or intercept.name] = terms, design.mean(axis=0)

    def axes(self, name: str) -> Sequence[str]:
        known = list(self.model.coords)
        return sorted(super().axes(name), key=lambda axis: (axis.endswith("__factor_dim"), known.index(axis)))


def layout_of(model: Any) -> AsSampled:
    if hasattr(model, "free_RVs"):
        return AsSampled(model)
    if hasattr(model, "backend") and hasattr(model, "formula"):
        return AsBambiSaves(model)
    raise InputError(f"model should be a PyMC or Bambi model, but is a {type(model).__name__}.")
