"""How a model makes replicates of itself: the same design, with new data from true values of its parameters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from counterprior.errors import InputError, NotAvailable
from counterprior.models.base import Draws, Model, Priors
from counterprior.numerics.arrays import Array


class Replicator(Protocol):
    """A source of replicates, which is sent to other processes."""

    @property
    def parameters(self) -> Sequence[str]: ...

    def true_values(self, truth: Draws, name: str) -> Array:
        """The true value of a quantity in each replicate."""

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple[Model, Array | slice]]:
        """Models of new data, each with the replicates that it stands for: a batch, or one data set for all."""


@runtime_checkable
class Replicable(Protocol):
    """A model that can simulate its own data, and so be calibrated."""

    def replicator(self, priors: Priors) -> Replicator:
        """What the model integrates out is drawn from its prior among `priors`, or else stays as in the data."""


class Original(Protocol):
    def true_values(self, truth: Draws, name: str) -> Array: ...

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> Model:
        """The same model of one new data set, from one draw of the parameters."""


@dataclass(frozen=True)
class OneByOne:
    """The replicator of a model that fits one data set at a time. `quantities` are those with a true value.

    It holds the way to `build` the model, since a model that has been fitted keeps much that cannot be sent.
    """

    build: Callable[[], Original]
    parameters: Sequence[str]
    quantities: Sequence[str]
    priors: Priors = field(default_factory=dict)

    def true_values(self, truth: Draws, name: str) -> Array:
        return truth[name] if name in truth else self.build().true_values(truth, name)

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple[Model, Array | slice]]:
        """A data set that the model refuses is passed over."""
        original = self.build()
        for place in np.arange(len(truth[self.parameters[0]]))[:, None]:
            one = {name: values[place] for name, values in truth.items()}
            try:
                model = original.with_new_data(one, self.priors, rng)
            except (InputError, NotAvailable):
                continue
            yield model, place
