"""A user's own log posterior function, as the density that moment matching needs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from counterprior.errors import InputError, suggestion
from counterprior.inputs.draws import LogDensity, SavedDraws
from counterprior.models.base import Priors
from counterprior.models.draws.fitted import alike, by_variable, stated_density
from counterprior.models.draws.replacement import hard_edges
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.stretch import Stretch

LogPosterior = Callable[[Mapping[str, Array]], ArrayLike]


class FunctionDensity:
    """A density from `function(draws)`: the log prior plus log likelihood at each draw, up to a constant.

    `draws["mu"]` has a value for each draw, and `draws["b"]` a row for each. They are on their natural
    scale, so no Jacobian belongs in it. The variables that it reads are the parameters. The rest cannot be
    worked out at new points, and are NaN there.
    """

    def __init__(self, saved: SavedDraws, function: LogPosterior, fitted: Priors) -> None:
        self._saved, self._function, self._fitted = saved, function, fitted
        reader = _Reader(saved)
        own = self._evaluate(reader)
        if not np.isfinite(own).all():
            raise InputError(
                "log_density is NaN or infinite at some of the fit's own draws. Is it this model's?"
            )
        self._names = [name for name in reader.read if np.ptp(saved.values(name)) > 0]
        self._constants = {name: saved.values(name) for name in reader.read if name not in self._names}
        columns = [saved.values(name) for name in self._names]
        if not columns or any(np.array_equal(x, np.round(x)) for x in columns):
            raise InputError("log_density must read the model's parameters, and they must all be continuous.")
        priors = by_variable(saved, fitted)
        bounds = [priors[name].support if name in priors else (-np.inf, np.inf) for name in self._names]
        self._stretches = [self._stretch(name, *pair) for name, pair in zip(self._names, bounds, strict=True)]
        self.start = np.column_stack(
            [
                x if s is None else np.clip(s.to_line(x), *s.reach())
                for s, x in zip(self._stretches, columns, strict=True)
            ]
        )
        stated = stated_density(saved, fitted).total if fitted else None
        prior, likelihood = saved.log_prior, saved.log_likelihood
        self._knows_prior = stated is not None and (prior is None or alike(prior.total, stated))
        self._knows_likelihood = (
            stated is not None and likelihood is not None and alike(likelihood.total, own - stated)
        )

    def at(self, points: Array) -> tuple[Array, SavedDraws]:
        columns, jacobian = dict(self._constants), np.zeros(len(points))
        for name, stretch, line in zip(self._names, self._stretches, points.T, strict=True):
            with np.errstate(over="ignore"):
                columns[name], slope = (line, 0) if stretch is None else stretch.to_support(line)
            jacobian += slope
        draws = self._saved.with_values(columns)
        own = self._evaluate(_Reader(draws))
        if self._knows_prior or self._knows_likelihood:
            prior = stated_density(draws, self._fitted)
            with np.errstate(invalid="ignore"):
                likelihood = LogDensity(own - prior.total, ["log_density"], faulty="log_density")
            draws = replace(
                draws,
                log_prior=prior if self._knows_prior else None,
                log_likelihood=likelihood if self._knows_likelihood else None,
            )
        return own + jacobian, draws

    def _evaluate(self, reader: "_Reader") -> Array:
        with np.errstate(all="ignore"):
            values = floats(self._function(reader))
        if values.shape != (self._saved.count,):
            raise InputError(
                f"log_density must return one number for each of the {self._saved.count:,} draws, but its "
                f"result has shape {values.shape}. Sum over the observations, not over the draws."
            )
        return values

    def _stretch(self, name: str, lower: ArrayLike, upper: ArrayLike) -> Stretch | None:
        """The map from the line to a parameter's range: that of its prior, cut at 0 or 1 where the model is."""
        x = self._saved.values(name)
        low_edge, high_edge = hard_edges(x)
        if x.min() >= 0 and ((low_edge < 0.1 * x.std() and np.isfinite(low_edge)) or self._refuses(name, -x)):
            lower = np.maximum(lower, 0)
        if x.max() <= 1 and (
            (1 - high_edge < 0.1 * x.std() and np.isfinite(high_edge)) or self._refuses(name, 2 - x)
        ):
            upper = np.minimum(upper, 1)
        return Stretch(floats(lower), floats(upper)) if np.isfinite(lower) or np.isfinite(upper) else None

    def _refuses(self, name: str, values: Array) -> bool:
        columns = {each: self._saved.values(each) for each in (*self._names, *self._constants)}
        return not np.isfinite(
            self._evaluate(_Reader(self._saved.with_values(columns | {name: values})))
        ).any()


class _Reader(Mapping[str, Array]):
    """The draws by variable or by family, remembering which were `read`."""

    def __init__(self, saved: SavedDraws) -> None:
        self._saved = saved
        self.read: dict[str, None] = {}

    def __getitem__(self, key: str) -> Array:
        if not (names := self._saved.members(key)):
            raise InputError(f'log_density asks for "{key}", which was not saved. {suggestion(key, self)}')
        self.read |= dict.fromkeys(names)
        return self._saved.array(key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and bool(self._saved.members(key))

    def __iter__(self) -> Iterator[str]:
        return iter(self._saved.families)

    def __len__(self) -> int:
        return len(self._saved.families)
