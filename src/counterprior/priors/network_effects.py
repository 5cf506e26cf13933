"""A prior on the effects of a network that singles out no treatment."""

from counterprior.distributions import Distribution, Normal


class Exchangeable(Normal):
    """A normal prior whose effects have the correlation ½, as if each treatment had a level of its own.

    With a mean of zero, every comparison then has this same prior, whichever treatment is the reference.
    """

    name = "exchangeable"


def exchangeable(mean: float, sd: float) -> Distribution:
    """Normal(mean, sd) on each effect of a network, with the same SD on every other comparison too."""
    return Exchangeable(mean, sd)
