"""What the parametric families have in common: checked parameters, equality by value, and the flat limit."""

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import Distribution, format_parameter
from counterprior.errors import InputError, NotAvailable
from counterprior.numerics.arrays import Array, floats


class Family(Distribution):
    """A distribution that `name(*parameters)` states in a formula."""

    name: str
    parameters: tuple[Array, ...] = ()

    @property
    def batch_shape(self) -> tuple[int, ...]:
        shapes = {parameter.shape for parameter in self.parameters}
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)

    def _batched(self, values: ArrayLike) -> Array:
        return floats(values) + np.zeros(self.batch_shape)

    def _require(self, what: str, values: Array, valid: Array, demand: str) -> Array:
        if not (valid.all() if valid.ndim else valid):
            found = np.broadcast_to(values, valid.shape)[~valid].flat[0]
            raise InputError(f"the {what} of {self.name}() must be {demand}, but is {found:g}.")
        return values

    def _finite(self, what: str, values: ArrayLike) -> Array:
        values = floats(values)
        return self._require(what, values, np.isfinite(values), "a finite number")

    def _positive(self, what: str, values: ArrayLike) -> Array:
        return self._require(what, floats(values), floats(values) > 0, "above zero")

    def _not_negative(self, what: str, values: ArrayLike) -> Array:
        """Zero is let through as the improper limit that a discount of zero reaches."""
        return self._require(what, self._finite(what, values), floats(values) >= 0, "above zero")

    def _key(self) -> tuple[object, ...]:
        return (type(self), *((parameter.shape, parameter.tobytes()) for parameter in self.parameters))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __format__(self, spec: str) -> str:
        return f"{self.name}({', '.join(format_parameter(value, spec) for value in self.parameters)})"


class Flat(Family):
    """The improper constant density, on whatever range the parameter has."""

    name = "flat"

    @property
    def proper(self) -> bool:
        return False

    def log_pdf(self, x: ArrayLike) -> Array:
        return np.zeros_like(floats(x))

    def cdf(self, x: ArrayLike) -> Array:
        return floats(x) * np.nan

    def quantile(self, probability: ArrayLike) -> Array:
        return floats(probability) * np.nan

    @property
    def mean(self) -> Array:
        return floats(np.nan)

    def widen(self, k: ArrayLike) -> Distribution:
        return self

    def _power(self, exponent: Array) -> Distribution:
        return self


class Jeffreys(Flat):
    """Stands for Jeffreys' prior, which each model works out from its own likelihood."""

    name = "jeffreys"

    def log_pdf(self, x: ArrayLike) -> Array:
        raise NotAvailable("jeffreys() has no density until a model gives it one.")
