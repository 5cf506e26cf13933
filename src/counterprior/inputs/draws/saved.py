"""What every reader of draws gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.draw_matrix import DrawMatrix

FEWEST_DRAWS = 2


@dataclass(frozen=True)
class LogDensity:
    """The log prior or the log likelihood at each draw, summed over the chosen `columns`.

    `groups` are parts of it that can be scaled alone. `left_out` names log-density terms that are not
    part of it, and `faulty` the first column with a NaN or infinite value. `whole` says that no term was
    left out by choice. `parameters` has the log prior of each parameter, chosen or not, where the draws say
    whose each term is.
    """

    total: Array
    columns: Sequence[str]
    groups: Mapping[str, Array] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    faulty: str | None = None
    whole: bool = True
    parameters: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class SavedDraws:
    """`matrix` has a row for each of `names`, with the draws chain after chain and no warm-up.

    `approximation` names the method, where that was not MCMC. `objection` says why these are not draws from
    a posterior, though they may serve as a prior's.
    """

    format: str
    names: Sequence[str]
    matrix: DrawMatrix
    chain_lengths: Sequence[int]
    log_prior: LogDensity | None = None
    log_likelihood: LogDensity | None = None
    divergences: int | None = None
    prior_draws: "SavedDraws | None" = None
    notes: Sequence[str] = ()
    shapes: Mapping[str, tuple[int, ...]] = field(
        default_factory=dict
    )  # of arrays whose last index runs fastest
    approximation: str | None = None
    objection: InputError | None = None

    def __post_init__(self) -> None:
        if len(self.rows) < len(self.names):
            repeated = next(name for row, name in enumerate(self.names) if self.rows[name] != row)
            raise InputError(f'two variables are called "{repeated}". Give each its own name.')

    def require_posterior(self) -> None:
        if self.objection:
            raise self.objection

    @property
    def count(self) -> int:
        return self.matrix.count

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """The elements of each array, and each scalar alone."""
        families: dict[str, list[str]] = {}
        for name in self.names:
            families.setdefault(name.partition("[")[0], []).append(name)
        return families

    def members(self, key: str) -> list[str]:
        """The variables that a name stands for: itself, the elements of an array, or none."""
        return [key] if key in self.rows else self.families.get(key, [])

    def values(self, name: str) -> Array:
        return floats(self.matrix.values(np.array([self.rows[name]]))[0])

    def array(self, key: str) -> Array:
        """A variable or a whole array, shaped (draw, …) as the model has it."""
        if key in self.rows:
            return self.values(key)
        names = self.families[key]
        values = self.matrix.values(np.array([self.rows[name] for name in names])).T
        if key in self.shapes:
            return values.reshape(self.count, *self.shapes[key])
        try:
            indices = np.array([name[len(key) + 1 : -1].split(",") for name in names], dtype=int)
        except ValueError:
            return values
        shape = [len(np.unique(axis)) for axis in indices.T]
        ordered = values[:, np.lexsort(indices.T[::-1])]
        return ordered.reshape(self.count, *shape) if math.prod(shape) == len(names) else ordered

    def with_values(self, columns: Mapping[str, Array]) -> "SavedDraws":
        """The same variables at other points, with no log densities. Those not given are NaN."""
        unknown = np.full(self.count, np.nan)
        matrix = DrawMatrix([columns.get(name, unknown)[None] for name in self.names])
        return replace(self, matrix=matrix, log_prior=None, log_likelihood=None)


def left_out(name: str) -> str:
    return f'"{name}" does not hold real numbers, so it was left out.'


def require_draws(count: int) -> None:
    if count < FEWEST_DRAWS:
        raise InputError(
            f"found {'one draw' if count else 'no draws'} after warm-up. Did the sampler finish? "
            "An analysis needs hundreds."
        )
