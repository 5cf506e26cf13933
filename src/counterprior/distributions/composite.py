"""A batch that is made of other distributions, and answers by asking them."""

from abc import abstractmethod
from collections.abc import Callable

from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution, Support
from counterprior.distributions.gridded import Numerical
from counterprior.numerics.arrays import Array


class Composite(Numerical):
    members: tuple[Distribution, ...]

    @abstractmethod
    def _gather(self, read: Callable[[Distribution], Array]) -> Array:
        """What `read` gives for each member, in the shape of the batch."""

    @abstractmethod
    def _apply(self, method: str, argument: ArrayLike) -> Array:
        """Each member's `method` of its own share of the argument."""

    @property
    def support(self) -> Support:
        return self._gather(lambda part: part.support[0]), self._gather(lambda part: part.support[1])

    @property
    def proper(self) -> bool:
        return all(part.proper for part in self.members)

    @property
    def mean(self) -> Array:
        return self._gather(lambda part: part.mean)

    @property
    def sd(self) -> Array:
        return self._gather(lambda part: part.sd)

    def log_pdf(self, x: ArrayLike) -> Array:
        return self._apply("log_pdf", x)

    def cdf(self, x: ArrayLike) -> Array:
        return self._apply("cdf", x)

    def sf(self, x: ArrayLike) -> Array:
        return self._apply("sf", x)

    def quantile(self, probability: ArrayLike) -> Array:
        return self._apply("quantile", probability)
