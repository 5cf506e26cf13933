"""Priors that use earlier evidence while allowing that it may not apply."""

import numpy as np
from scipy.special import expit

from counterprior.distributions import Beta, Distribution, Gamma, Gridded, Jeffreys, Mixture, Normal, restrict
from counterprior.distributions.base import POSITIVE, UNIT
from counterprior.distributions.difference import difference
from counterprior.distributions.parts import LINK_OF, BorrowedMixture, Conjugate, leaves
from counterprior.errors import InputError, NotAvailable
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.approximation import conjugate_stand_in
from counterprior.priors.arguments import Number

# The log odds of the discount's quantiles are s + exp(s − 2): they reach far down, where a conflict sends
# its posterior, and hurry upwards, where nothing happens.
_STEPS = np.arange(-14, 4.3, 0.7)


class RobustPrior(BorrowedMixture):
    """(1 − vague_weight) × informative + vague_weight × vague."""

    def __init__(self, informative: Distribution, vague: Distribution, vague_weight: Number) -> None:
        self.informative, self.vague, self.vague_weight = informative, vague, floats(vague_weight)
        super().__init__(
            [1 - self.vague_weight, self.vague_weight], [informative, vague], ("informative", "vague")
        )

    def __repr__(self) -> str:
        return f"robust({self.informative!r}, {self.vague!r}, vague_weight={self.vague_weight.tolist()})"


class PowerPrior(BorrowedMixture):
    """A normalised power prior: a part for each of `discounts`, which are quadrature nodes of their prior."""

    def __init__(self, source: Distribution, discount: Distribution) -> None:
        levels = expit(_STEPS + np.exp(_STEPS - 2))
        weights = levels * (1 - levels) * (1 + np.exp(_STEPS - 2))
        self.source, self.discount_prior = source, discount
        self.discounts = np.maximum(discount.quantiles(levels), 1e-30)
        parts = [_towards_reference(source, share) for share in self.discounts]
        super().__init__(
            weights / weights.sum(), parts, [f"discount {share.mean():.3g}" for share in self.discounts]
        )

    @property
    def sd(self) -> Array:
        """Infinite when small discounts are likely enough, which no finite set of parts could show."""
        order = {Beta: 0, Normal: 1, Gamma: 2}[family_on(self.source)]
        return np.where(
            np.isfinite(self.discount_prior.expect(lambda share: share**-order)), super().sd, np.inf
        )

    def __format__(self, spec: str) -> str:
        return f"normalised_power({self.source:{spec}}, {self.discount_prior:{spec}})"


def robust(prior: Distribution, vague: Distribution, vague_weight: Number = 0.2) -> Distribution:
    """A mixture with a vague part, which takes over when new data disagree with `prior`.

    `vague_weight` is the weight of the vague part (Schmidli and others 2014, Biometrics 70:1023).

    >>> print(robust(Beta(11, 32), Beta(1, 1)))
    mixture([0.8, 0.2], [beta(11, 32), beta(1, 1)])
    """
    if not np.all((floats(vague_weight) >= 0) & (floats(vague_weight) <= 1)):
        raise InputError(f"vague_weight is the weight of the vague part, from 0 to 1, but is {vague_weight}.")
    if isinstance(vague, Jeffreys):
        vague = Beta(0.5, 0.5) if family_on(prior) is Beta else vague
    elif family_on(prior) is not Normal:
        vague = restrict(vague, prior.support)
    return RobustPrior(prior, vague, vague_weight)


def biased(prior: Distribution, mean: Number, sd: Number) -> Distribution:
    """Allow that the source measures the truth plus a bias ~ Normal(mean, sd).

    The bias is taken off, so a `mean` above zero lowers the prior (Spiegelhalter, Abrams and Myles 2004).
    It is on the analysis scale: the log odds for a risk, and the log for a rate, for which the result is
    a conjugate mixture.

    >>> print(biased(Normal(-0.5, 0.3), -0.1, 0.4))
    normal(-0.4, 0.5)
    """
    mean, sd = floats(mean), floats(sd)
    if (sd < 0).any():
        raise InputError(f"the sd of biased() cannot be negative, but is {sd.min():g}.")
    if not prior.proper or not (mean.any() or sd.any()):
        return prior
    if isinstance(prior, Normal):
        return Normal(prior.location - mean, np.hypot(prior.scale, sd))
    if isinstance(prior, Mixture) and family_on(prior) is Normal:
        return prior.map_parts(lambda part: biased(part, mean, sd))
    family, bias = family_on(prior), Normal(mean, np.maximum(sd, 1e-12))
    if family is Normal:
        return difference(prior, bias)
    if prior.batch_shape or bias.batch_shape:
        raise NotAvailable("A biased risk or rate is fitted for one value of its dials at a time.")
    weights, parts = zip(*leaves(prior), strict=True)
    exact = difference(Mixture(weights, [LINK_OF[family].of(part) for part in parts]), bias)
    return conjugate_stand_in(
        Gridded(exact.log_pdf, [exact.landmarks()], tolerance=1e-7), family
    ).parts.distribution()


def normalised_power(prior: Distribution, discount: Distribution | None = None) -> Distribution:
    """The power prior with a prior on its discount, uniform unless given, so that the data choose the discount.

    p(θ) = ∫ p(θ | a) p(a) da, where p(θ | a) keeps the share a of what `prior` adds to the reference prior:
    beta(1, 1), gamma(½, 0) or flat.
    """
    if not isinstance(prior, Beta | Gamma | Normal) or not prior.proper:
        raise InputError(
            f"a prior on the discount needs one proper beta, gamma or normal, such as pooled('file.csv'), not {prior}."
        )
    discount = Beta(1, 1) if discount is None else discount
    if discount.proper and (np.any(discount.support[0] < 0) or np.any(discount.support[1] > 1)):
        raise InputError(f"a discount lies between 0 and 1, so its prior cannot be {discount}. Use a beta().")
    return PowerPrior(prior, restrict(discount, UNIT))


def family_on(prior: Distribution) -> Conjugate:
    """The conjugate family that has the same range as a prior."""
    for family, (lower, upper) in (Beta, UNIT), (Gamma, POSITIVE):
        if np.all(prior.support[0] == lower) and np.all(prior.support[1] == upper):
            return family
    return Normal


def _towards_reference(prior: Distribution, share: Array) -> Distribution:
    def kept(shape: Array, reference: float) -> Array:
        return floats(share * shape + (1 - share) * np.minimum(shape, reference))

    if isinstance(prior, Beta):
        return Beta(kept(prior.a, 1), kept(prior.b, 1))
    return (
        Gamma(kept(prior.shape, 0.5), share * prior.rate)
        if isinstance(prior, Gamma)
        else prior.discount(share)
    )
