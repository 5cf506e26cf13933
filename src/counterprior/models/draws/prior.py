"""As much of the prior as is known: from prior draws, or from the priors that were stated."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from counterprior.distributions import Distribution, Stack, WeightedDraws, restrict
from counterprior.distributions.base import POSITIVE
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import Draws, Fit, IndependentFit
from counterprior.models.draws.fit import DrawsFit
from counterprior.models.draws.replacement import hard_edges
from counterprior.numerics.arrays import Array

UNKNOWN = "It needs the prior: state fitted_priors, or give draws from the prior (prior_files)."


class KnownPrior(Fit):
    """The prior, from draws or as `stated` by variable. `marginals` gives NaN where it is not known."""

    def __init__(
        self, saved: SavedDraws, stated: Mapping[str, Distribution], draws: SavedDraws | None
    ) -> None:
        self._parts: list[Fit] = []
        if stated:
            self._parts.append(
                IndependentFit({name: _as_applied(saved, name, p) for name, p in stated.items()})
            )
        if draws is not None and draws.count >= FEWEST_TRUSTED:
            self._parts.append(DrawsFit(draws, None, Accuracy("draws from the prior")))
        if not self._parts:
            raise NotAvailable(UNKNOWN)
        self._owners = {name: part for part in reversed(self._parts) for name in part.names}

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._owners)

    def __contains__(self, name: str) -> bool:
        return name in self._owners

    def __getitem__(self, name: str) -> Distribution:
        return self._holding([name]).marginal(name)

    def marginal(self, name: str) -> Distribution:
        return self[name]

    def marginals(self, names: Sequence[str]) -> Distribution:
        if not any(name in self for name in names):
            raise NotAvailable(UNKNOWN)
        if isinstance(part := self._parts[0], DrawsFit) and all(name in part for name in names):
            return part.marginals(names)
        unknown = WeightedDraws([np.nan])
        return Stack([self._owners[name].marginal(name) if name in self else unknown for name in names])

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        return self._holding(names).derive(function, names)

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        return self._parts[-1].draws(n, rng)

    def _holding(self, names: Sequence[str]) -> Fit:
        for part in self._parts:
            if all(name in part for name in names):
                return part
        raise NotAvailable(UNKNOWN)


def _as_applied(saved: SavedDraws, name: str, prior: Distribution) -> Distribution:
    """Stan users write normal(0, 5) for the half-normal prior of a parameter that is declared positive."""
    if (
        prior.support[0] < 0
        and (x := saved.values(name)).min() >= 0
        and 0 <= hard_edges(x)[0] < 0.1 * x.std()
    ):
        return restrict(prior, POSITIVE)
    return prior
