"""The one primitive: a model fits under given priors and powers. Further abilities are small protocols."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, Normal, Stack, Transformed, WeightedDraws
from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.inference.accuracy import Accuracy
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.seeds import take_seeds
from counterprior.numerics.sobol import sobol

Priors = Mapping[str, Distribution]
Power = ArrayLike | Mapping[str, ArrayLike]
Draws = Mapping[str, Array]

DERIVED_DRAWS = 2**16


def family_of(name: str) -> str:
    """The name without its index: "effect" for "effect[Aspirin]"."""
    return name.partition("[")[0]


def prior_for(priors: Priors, name: str) -> Distribution:
    """A parameter's own prior, or else that of its family."""
    prior = priors.get(name) or priors.get(family_of(name))
    if prior is None:
        raise InputError(f'there is no prior for "{name}".')
    return prior


def power_for(power: Power, term: str) -> Array:
    """The power of one term. A mapping may name the term or its family, and leaves other terms at 1."""
    return floats(power.get(term, power.get(family_of(term), 1)) if isinstance(power, Mapping) else power)


@dataclass(frozen=True)
class Likelihood:
    """A likelihood as a formula names it: `student_t(df=4, sigma=half_normal(10))`.

    `settings` holds the numbers. `priors` holds the priors of its nuisance parameters, which join the
    other priors of a fit.
    """

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    priors: Priors = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LazyDraws(Mapping[str, Array]):
    """Draws that are worked out when they are asked for. `names` lists the main ones among the `known`."""

    names: Sequence[str]
    known: Container[str]
    compute: Callable[[str], Array]

    def __getitem__(self, name: str) -> Array:
        return self.compute(name)

    def __contains__(self, name: object) -> bool:
        return name in self.known

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class Fit(ABC):
    """A joint distribution of named quantities: a posterior, or the prior that a model implies.

    `log_marginal` keeps all constants, and is None under an improper prior. Only fits with the same
    `observations` can be compared by it; an approximate likelihood has None there.
    """

    accuracy: Accuracy = Accuracy("closed form")
    log_marginal: Array | None = None
    observations: str | None = None
    independent_draws = False  # true of a simulation's rows, and not of a chain or of quasi-random points

    def __init_subclass__(cls) -> None:
        take_seeds(cls, "draws")

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """Every quantity that `fit[name]` and `draws` give."""

    @abstractmethod
    def marginal(self, name: str) -> Distribution: ...

    @abstractmethod
    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        """Equally weighted joint draws, each shaped (n, *batch); quasi-random where that is possible.

        `rng` is a generator or a seed.
        """

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Distribution:
        if name not in self:
            raise InputError(f'there is no quantity "{name}" in this fit. {suggestion(name, self.names)}')
        return self.marginal(name)

    def marginals(self, names: Sequence[str]) -> Distribution:
        """Several quantities along a new leading batch axis."""
        return Stack([self[name] for name in names])

    @cached_property
    def shared_draws(self) -> Draws:
        """One fixed set of draws. Refits use the same points, so that their differences are smooth."""
        return self.draws(DERIVED_DRAWS, np.random.default_rng(0))

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        """The distribution of a function of the named quantities: exact for a monotone function of one."""
        if len(names) == 1 and not isinstance(base := self[names[0]], WeightedDraws):
            base.require_proper()

            def forward(x: Array) -> Array:
                return function({names[0]: x})

            points = base.quantiles(_PROBES)
            values = forward(points)
            with np.errstate(invalid="ignore"):
                steps = np.diff(values, axis=0)
            # Far in a tail a monotone function may round to a constant, and anywhere it may overflow.
            stalls = (steps[8:-8] == 0).any() or np.isnan(values).any()
            for sign in (1, -1):
                if not (stalls or (sign * steps < 0).any()):
                    return Transformed(base, forward, increasing=sign > 0)
        draws = self.shared_draws
        return WeightedDraws(function({name: draws[name] for name in names}))


_SCORES = np.linspace(-6.5, 6.5, 1001)
_TAIL = np.logspace(-12, -2.5, 8)
_PROBES = np.concatenate([_TAIL, np.linspace(0.01, 0.99, 99), 1 - _TAIL[::-1]])


def draws_at(distribution: Distribution, probabilities: Array) -> Array:
    """Quantiles as draws. Many are read off a table, to about 1e-5 SD, since each may cost a root."""
    distribution.require_proper()
    if (
        len(probabilities) < 2 * len(_SCORES)
        or distribution.batch_shape
        or isinstance(distribution, Normal | WeightedDraws)
    ):
        return distribution.quantiles(probabilities)
    return floats(
        np.interp(
            scipy.special.ndtri(probabilities), _SCORES, distribution.quantile(scipy.special.ndtr(_SCORES))
        )
    )


class IndependentFit(Fit):
    """Quantities that are independent of each other."""

    def __init__(self, marginals: Priors) -> None:
        self._marginals = marginals

    @property
    def names(self) -> Sequence[str]:
        return tuple(self._marginals)

    def marginal(self, name: str) -> Distribution:
        return self._marginals[name]

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        points = sobol(n, len(self._marginals), rng).T
        return {
            name: draws_at(each, p) for (name, each), p in zip(self._marginals.items(), points, strict=True)
        }


@runtime_checkable
class HasWeightedDraws(Protocol):
    """A fit that is itself a weighted sample, which resampling would only blur."""

    def weighted_draws(self) -> tuple[Draws, Array]: ...


class Model(Protocol):
    """Evidence and a likelihood."""

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> Fit:
        """The posterior. An improper one is an InputError, and one that cannot be computed NotAvailable."""

    def prior_fit(self, priors: Priors) -> Fit:
        """The same quantities before the data. It may raise NotAvailable, or give improper marginals."""


@runtime_checkable
class SharesDraws(Protocol):
    def fit_near(
        self, known: Fit, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1
    ) -> Fit:
        """As `fit`, by weighting the draws of a `known` fit wherever that is accurate enough."""


def fit_again(model: Model, known: Fit | None, priors: Priors, **powers: Power) -> Fit:
    """The model's fit under other assumptions, with whatever work a `known` fit of it can spare."""
    if known is not None and isinstance(model, SharesDraws):
        return model.fit_near(known, priors, **powers)
    return model.fit(priors, **powers)


@runtime_checkable
class Batches(Protocol):
    """A model whose `fit` takes batched priors and powers. Others are called once for each member."""

    batches: bool


@dataclass(frozen=True)
class Outcomes:
    """The observations on a scale that a reader can judge, such as the proportion with an event."""

    title: str
    labels: Sequence[str]
    values: Array
    scale: str = "identity"
    percent: bool = False  # proportions


@runtime_checkable
class Simulates(Protocol):
    @property
    def outcomes(self) -> Outcomes: ...

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        """New outcomes, shaped (draw, observation), from the draws of a fit or of a prior fit."""


@dataclass(frozen=True)
class CountPredictive:
    """The probabilities of 0, 1, 2, … events. What `pmf` leaves over lies beyond its end, ever less likely."""

    pmf: Array


@dataclass(frozen=True)
class Statistic:
    """A sufficient statistic for `quantity`, with its prior predictive distribution."""

    quantity: str
    title: str
    observed: float
    predictive: Distribution | CountPredictive


@runtime_checkable
class PredictsStatistics(Protocol):
    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        """Statistics that are independent under the prior predictive. Improper priors give none."""


def require_unbatched(distribution: Distribution) -> None:
    if distribution.batch_shape:
        raise NotAvailable("This is computed for one prior at a time.")
