"""Named parameters, their joint prior, and the coordinates on the whole line in which they are sampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import (
    Beta,
    Distribution,
    Flat,
    Gamma,
    HalfNormal,
    Jeffreys,
    LogNormal,
    Normal,
    Uniform,
    restrict,
)
from counterprior.distributions.base import interval_of
from counterprior.errors import InputError, located
from counterprior.likelihoods import normal
from counterprior.models.base import Draws, Priors, draws_at, family_of, prior_for, require_unbatched
from counterprior.models.general.values import Quantity
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol
from counterprior.numerics.stretch import Stretch

# Priors that cannot give a posterior a second peak.
SINGLE_PEAKED = Normal | LogNormal | HalfNormal | Gamma | Beta | Uniform | Flat
LEVELS = ndtr(np.linspace(-4, 4, 41))
FARTHEST = 200.0  # on the line, for a bounded parameter


@dataclass(frozen=True)
class Parameter:
    """One number that a model estimates, between `lower` and `upper`.

    Its prior is the one under its name, or under its family's ("b" for "b[age]"), cut to those bounds.

    - `default` is its prior if neither is stated.
    - `start` is a guess at its value, and `unit` at its posterior SD. Both only save time.
    - `sd` names another parameter. This one is then Normal(0, that), and takes no prior of its own. For a random
      walk these are the steps, and for random effects the departures from their mean. A few dozen work well;
      integrate more than that out of the likelihood.
    - `is_scale` marks the SD of effects that the likelihood integrates out, with which the spread of other
      parameters changes. One that an `sd` names needs no mark.
    - `origin` is a function of earlier parameters. This one is sampled as its distance from that, which `start` then
      guesses at. It changes no answer, but can straighten a curved posterior.
    """

    name: str
    lower: float = -np.inf
    upper: float = np.inf
    start: float | None = None
    unit: float = 1.0
    sd: str | None = None
    is_scale: bool = False
    default: Distribution | None = None
    origin: Quantity | None = None


@lru_cache(maxsize=256)
def _on_support(prior: Distribution, lower: float, upper: float) -> Distribution:
    require_unbatched(prior)
    if isinstance(prior, Jeffreys):
        if (lower, upper) not in (known := {(-np.inf, np.inf): Flat(), (0, np.inf): Gamma(0, 0)}):
            raise InputError("jeffreys() is not defined here. State a proper prior.")
        return known[lower, upper]
    return (
        prior
        if type(prior) is Flat and np.isinf(upper - lower)
        else restrict(prior, interval_of(lower, upper))
    )


class JointPrior:
    """The prior of all the parameters. `stated` has that of each one that takes its own.

    `awkward` names those whose priors may give the posterior a second peak.
    """

    def __init__(self, parameters: Sequence[Parameter], priors: Priors) -> None:
        self.parameters = parameters
        self.stated: dict[str, Distribution] = {}
        self.given: list[Distribution] = []
        self.bounds = {each.name: (each.lower, each.upper) for each in parameters}
        for each in (each for each in parameters if each.sd is None):
            prior = prior_for(
                {family_of(each.name): each.default, **priors} if each.default else priors, each.name
            )
            self.given.append(prior)
            with located(f'the prior for "{each.name}"'):
                prior = self.stated[each.name] = _on_support(prior, each.lower, each.upper)
            lower, upper = map(float, prior.support)
            self.bounds[each.name] = max(lower, each.lower), min(upper, each.upper)
        self.improper = {name for name, prior in self.stated.items() if not prior.proper}
        self.proper = not self.improper
        self.awkward = {
            name for name, each in self.stated.items() if each.proper and not isinstance(each, SINGLE_PEAKED)
        }

    def log_density(self, values: Draws, powers: Mapping[str, float]) -> Array:
        """A power acts on a stated prior, and never on a Normal(0, `sd`)."""
        total = floats(0)
        for source, names in self._sharing.items():
            x = floats([values[name] for name in names])
            if isinstance(source, str):
                total = total + normal.log_density(x, 0, values[source]).sum(axis=0)
            else:
                total = total + floats([powers.get(name, 1) for name in names]) @ source.log_pdf(x)
        return total

    @cached_property
    def _sharing(self) -> dict[Distribution | str, list[str]]:
        """The parameters under each prior or SD, which are evaluated in one call."""
        found: dict[Distribution | str, list[str]] = {}
        for each in self.parameters:
            found.setdefault(each.sd or self.stated[each.name], []).append(each.name)
        return found

    def draws(self, n: int, rng: np.random.Generator) -> dict[str, Array]:
        """Quasi-random draws, which are NaN for what has an improper prior."""
        levels = dict(zip(self.bounds, sobol(n, len(self.bounds), rng).T, strict=True))
        found = {
            name: draws_at(prior, levels[name]) if prior.proper else np.full(n, np.nan)
            for name, prior in self.stated.items()
        }
        for each in self.parameters:
            if each.sd:
                found[each.name] = found[each.sd] * Normal(0, 1).quantile(levels[each.name])
        return {name: found[name] for name in self.bounds}


class Coordinates:
    """The parameters on the whole line: scales first, and then those whose priors may make a second peak."""

    def __init__(self, prior: JointPrior) -> None:
        self._prior = prior
        named = {each.sd for each in prior.parameters}
        scales = {each.name for each in prior.parameters if each.is_scale or each.name in named}
        self.order = sorted(
            prior.parameters, key=lambda p: (p.name not in scales, p.name not in prior.awkward)
        )
        self.scales = len(scales)
        self._places = {each.name: place for place, each in enumerate(self.order)}
        self.bounds = prior.bounds | {
            each.name: (-np.inf, np.inf) for each in prior.parameters if each.origin
        }
        self._stretches = {
            name: Stretch(*interval_of(*ends))
            for name, ends in self.bounds.items()
            if np.isfinite(ends).any()
        }
        self.bounded = np.array([each.name in self._stretches for each in self.order])
        self.units = np.where(self.bounded, 0.3, [each.unit for each in self.order])

    def values(self, points: Array) -> tuple[dict[str, Array], Array]:
        """The parameters at points on the line, and the log of the Jacobian."""
        found: dict[str, Array] = {}
        rows = np.ascontiguousarray(points.T)
        log_jacobian = np.where((np.abs(rows[self.bounded]) > FARTHEST).any(axis=0), -np.inf, 0)
        for each in self._prior.parameters:
            x = rows[self._places[each.name]]
            if stretch := self._stretches.get(each.name):
                x, log_slope = stretch.to_support(np.clip(x, -FARTHEST, FARTHEST))
                log_jacobian += log_slope
            found[each.name] = x + each.origin(found) if each.origin else x
        return found, log_jacobian

    def line(self, values: Draws) -> Array:
        """The points on the line at these values, of parameters that have no `origin`."""
        return np.stack([self._to_line(each.name, values[each.name]) for each in self.order], axis=1)

    def starts(self) -> Array:
        """Points to search from: the model's own guess, the priors' medians, and draws of the priors."""
        drawn = self._prior.draws(32, np.random.default_rng(0))
        rows = []
        for each in self.order:
            values = drawn[each.name] - (each.origin(drawn) if each.origin else 0)
            guess = np.nan if each.start is None else each.start
            own = None if each.origin else self._prior.stated.get(each.name)
            line = self._to_line(
                each.name, np.r_[guess, own.median if own and own.proper else np.nan, values]
            )
            if each.sd:
                line[:2] = 0
            usable = line[np.isfinite(line)]
            rows.append(np.where(np.isfinite(line), line, usable[0] if len(usable) else 0))
        return np.stack(rows, axis=1)

    def landmarks(self) -> dict[int, Array]:
        """Where the priors that may make a second peak have their mass, and where the data are thought to lie."""
        found = {}
        for place, each in enumerate(self.order):
            if each.name in self._prior.awkward and not each.origin:
                guesses = (each.start or 0) + each.unit * np.sinh(np.linspace(-4, 4, 17))
                line = self._to_line(
                    each.name, np.append(self._prior.stated[each.name].quantile(LEVELS), guesses)
                )
                found[place] = line[np.isfinite(line)]
        return found

    def monitored(self, points: Array) -> Array:
        """The coordinates, with the long tails that bounds are stretched into drawn in again."""
        rows = points.T.copy()
        for place in np.flatnonzero(self.bounded):
            lower, upper = np.isfinite(self.bounds[self.order[place].name])
            middle = np.median(rows[place, :255])
            row = rows[place] - middle
            rows[place] = np.tanh(row / 4) if lower and upper else np.logaddexp(0, row if lower else -row)
        return rows

    def _to_line(self, name: str, x: Array) -> Array:
        return self._stretches[name].to_line(x) if name in self._stretches else x
