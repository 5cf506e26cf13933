"""Fit again under other assumptions: the one primitive that every check is made of."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions import Beta, Distribution, Flat, Uniform
from counterprior.errors import InputError, NotAvailable
from counterprior.models.base import Fit, Model, Power, Priors, family_of, fit_again, prior_for
from counterprior.numerics.arrays import floats

Component = Literal["prior", "likelihood"]
COMPONENTS: tuple[Component, ...] = ("prior", "likelihood")
Read = Callable[[Fit], Distribution]
Value = TypeVar("Value")


class _Memory(Generic[Value]):
    """Computes each thing once, and remembers a refusal as well as a result."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Value | NotAvailable] = {}

    def recall(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            try:
                self._known[key] = compute()
            except NotAvailable as reason:
                self._known[key] = NotAvailable(str(reason))
            except InputError as error:
                # The user's own fit was sound, so the fault lies with the assumptions that a check tried.
                self._known[key] = NotAvailable(f"A refit failed: {error}")
        if isinstance(found := self._known[key], NotAvailable):
            raise NotAvailable(str(found))
        return found


class Refits:
    """A model's fits under its stated priors and under changed ones, each computed once.

    A fit that fails, or that does not trust itself, raises NotAvailable. Give `fit` if it is at hand.
    """

    def __init__(self, model: Model, priors: Priors, fit: Fit | None = None) -> None:
        self.model, self.priors = model, priors
        self.fit = model.fit(priors) if fit is None else fit
        self._fits: _Memory[Fit] = _Memory()

    @property
    def posterior(self) -> Fit:
        return _trusted(self.fit, "The fit")

    @property
    def prior(self) -> Fit:
        return self._fits.recall("prior", lambda: self.model.prior_fit(self.priors))

    def terms(self, component: Component) -> Sequence[str]:
        """The parts of the prior or likelihood that can be scaled alone."""
        return tuple(getattr(self.model, f"{component}_terms", self.priors if component == "prior" else ()))

    @cached_property
    def parameters(self) -> Mapping[str, Sequence[str]]:
        """For each stated prior, the quantities of the fit that it covers."""
        covered: dict[str, list[str]] = {key: [key] if key in self.fit else [] for key in self.priors}
        families = {key for key, names in covered.items() if not names}
        for name in self.fit.names if families else ():
            if name not in covered and family_of(name) in families:
                covered[family_of(name)].append(name)
        return covered

    def scaled(self, component: Component, power: float, term: str | None = None) -> Fit:
        """The fit with the prior or the likelihood, or one term of it, raised to a power."""
        if component == "prior" and (terms := self.terms("prior")):
            varying = [each for each in terms if not _constant(self.priors.get(each))]
            if not varying or (term is not None and term not in varying):
                return self.posterior
            term = None if varying == [term] else term
        powers: dict[str, Any] = {f"{component}_power": power if term is None else self._alone(term, power)}
        return self._refit((component, power, term), lambda: self._fit_with(self.priors, **powers))

    def _alone(self, term: str, power: float) -> Mapping[str, float]:
        # A prior that overrides its family's is a term of its own, and must not take the family's power.
        return {key: 1.0 for key in self.priors if family_of(key) == term} | {term: power}

    def widened_priors(self, factors: Mapping[str, ArrayLike]) -> Priors:
        """The priors, with each one named, or the named member of its family, widened by its factor."""
        return {**self.priors, **{name: prior_for(self.priors, name).widen(k) for name, k in factors.items()}}

    def widened(self, factors: Mapping[str, ArrayLike]) -> Fit:
        def refit() -> Fit:
            priors = self.widened_priors(factors)
            return self.posterior if priors == dict(self.priors) else self._fit_with(priors)

        key = frozenset((name, np.shape(k), floats(k).tobytes()) for name, k in factors.items())
        return self._refit(key, refit)

    def flattened(self, names: Sequence[str]) -> Fit:
        """The fit with flat priors in place of those named."""
        return self._refit(
            tuple(names), lambda: self._fit_with({**self.priors, **dict.fromkeys(names, Flat())})
        )

    def _fit_with(self, priors: Priors, **powers: Power) -> Fit:
        return fit_again(self.model, self.fit, priors, **powers)

    def _refit(self, key: Hashable, fit: Callable[[], Fit]) -> Fit:
        return self._fits.recall(key, lambda: _trusted(fit(), "A refit"))


class Subject:
    """What is being checked: `read(fit)` is the distribution of a quantity, or of a batch of them.

    `null` is the value of no effect, above which some checks take a probability. `names` are those of the
    quantities along the first axis, if they have any.
    """

    def __init__(self, refits: Refits, read: Read, null: ArrayLike = 0, names: Sequence[str] = ()) -> None:
        self.refits, self.null, self.names, self._read = refits, floats(null), names, read
        self._readings: _Memory[Distribution] = _Memory()

    def under(self, fit: Fit) -> Distribution:
        """The quantities under one of the refits, which keep their fits alive and so distinct."""
        return self._readings.recall(id(fit), lambda: self._read(fit))

    @property
    def posterior(self) -> Distribution:
        return self.under(self.refits.posterior)

    @property
    def prior(self) -> Distribution:
        return self.under(self.refits.prior)


def _constant(prior: Distribution | None) -> bool:
    """Whether the density is known to be constant, so that no power changes it."""
    return type(prior) in (Flat, Uniform) or prior == Beta(1, 1)


def _trusted(fit: Fit, what: str) -> Fit:
    if not fit.accuracy.reliable:
        raise NotAvailable(f"{what} is not reliable. {fit.accuracy.note or ''}".strip())
    return fit
