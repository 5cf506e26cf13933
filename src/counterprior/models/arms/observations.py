"""The rows of a multi-arm trial: patients, clusters or summaries of arms."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np

from counterprior.errors import InputError
from counterprior.likelihoods import binomial, poisson
from counterprior.numerics.arrays import Array, floats

Outcome = Literal["continuous", "binary", "count"]


@dataclass(frozen=True)
class Rows:
    """Parallel columns, with an entry for each row."""

    arm: Array  # position in the list of arms
    unit: Array  # rows of one cluster in one arm share a number; without clusters each row has its own
    stage: Array  # position in the list of stages
    y: Array  # a value, a mean of `size` values, or a number of events
    size: Array  # patients behind `y`, or their exposure
    patients: Array
    squares: Array  # sum of squares within a row that is a mean
    log_constant: Array  # the binomial coefficient or factorial of the rows as they were read
    place: Array  # position in the table

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: Array) -> "Rows":
        return Rows(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def cells(self) -> tuple[Array, Array, float]:
        """Of a continuous outcome: the size and mean of each unit, and the sum of squares within units."""
        _, unit = np.unique(self.unit, return_inverse=True)
        sizes = floats(np.bincount(unit, self.size))
        means = np.bincount(unit, self.size * self.y) / sizes
        return sizes, means, float(self.squares.sum() + self.size @ (self.y - means[unit]) ** 2)

    @property
    def cluster_size(self) -> float:
        """The mean number of patients in a unit."""
        return float(self.patients.sum() / np.unique(self.unit).size) if len(self) else 1.0


@dataclass(frozen=True, eq=False)
class Observations:
    """A trial's usable rows. `describe(unit)` names a patient or cluster so that a user can find it."""

    outcome: Outcome
    arms: tuple[str, ...]
    rows: Rows
    describe: Callable[[int], str]
    stages: tuple[str, ...] = ()
    missing: tuple[int, ...] = ()  # rows of each arm that had no outcome
    cluster_column: bool = False  # whether the table said which rows share a cluster

    def only(self, chosen: Array) -> "Observations":
        return replace(self, rows=self.rows.take(chosen))

    @cached_property
    def modelled(self) -> Rows:
        """The rows that likelihoods see. Events are summed within a cluster, which was what was randomised."""
        rows = self.rows
        _, first, group = np.unique(rows.unit, return_index=True, return_inverse=True)
        if self.outcome == "continuous" or first.size == len(rows):
            return rows
        summed = ("y", "size", "patients", "log_constant")
        return replace(rows.take(first), **{name: np.bincount(group, getattr(rows, name)) for name in summed})

    @cached_property
    def by_arm(self) -> tuple[Rows, ...]:
        order = np.argsort(self.modelled.arm, kind="stable")
        ends = np.cumsum(np.bincount(self.modelled.arm, minlength=len(self.arms)))
        return tuple(self.modelled.take(chosen) for chosen in np.split(order, ends[:-1]))

    @cached_property
    def clustered(self) -> bool:
        """Whether some arm has several units, and some unit has several patients."""
        units = np.unique(self.rows.unit).size
        return bool(np.unique(self.rows.arm).size < units < self.rows.patients.sum())

    @property
    def repeats_in_clusters(self) -> bool:
        """Whether a continuous outcome was measured once for each cluster, and copied to its rows."""
        if self.outcome != "continuous" or self.rows.cluster_size == 1 or not self.pooled_sd:
            return False
        return self.rows.cells()[2] <= 1e-20 * self.pooled_sd**2 * len(self.rows)

    @cached_property
    def share_in_shared_clusters(self) -> float:
        """The share of patients, or of exposure, in clusters that hold more than one arm."""
        clusters, arms = np.unique(np.unique(self.rows.unit) // len(self.arms), return_counts=True)
        shared = np.isin(self.rows.unit // len(self.arms), clusters[arms > 1])
        return float(self.rows.size[shared].sum() / self.rows.size.sum())

    @cached_property
    def has_zeros(self) -> bool:
        return not self.rows.y.all()

    @cached_property
    def sameness(self) -> str | None:
        """What every patient has in common, if the events leave nothing to tell the arms apart."""
        if self.outcome != "continuous" and not self.rows.y.any():
            return "no arm had any event"
        if self.outcome == "binary" and np.array_equal(self.rows.y, self.rows.size):
            return "every patient had the event"
        return None

    @property
    def unit_name(self) -> str:
        """What one unit is called. A row of counts could be a patient, a ward or a whole arm."""
        return "cluster" if self.clustered else "row" if self.outcome == "count" else "patient"

    @cached_property
    def averages(self) -> Array:
        """Each arm's observed mean, risk or rate. NaN for an arm with no rows."""
        totals = [
            rows.y @ rows.size if self.outcome == "continuous" else rows.y.sum() for rows in self.by_arm
        ]
        with np.errstate(invalid="ignore"):
            return floats(np.divide(totals, [rows.size.sum() for rows in self.by_arm]))

    @cached_property
    def pooled_sd(self) -> float:
        """The SD of a continuous outcome within arms; zero when each has one patient."""
        rows = self.rows
        degrees = rows.size.sum() - np.unique(rows.arm).size
        squares = rows.squares.sum() + rows.size @ (rows.y - self.averages[rows.arm]) ** 2
        return float(np.sqrt(squares / max(degrees, 1)))

    @cached_property
    def sds(self) -> Array:
        """Each arm's own SD; or the pooled one, for an arm of under three patients or with no variation."""
        rows, count = self.rows, len(self.arms)
        sizes = np.bincount(rows.arm, rows.size, count)
        squares = np.bincount(
            rows.arm, rows.squares + rows.size * (rows.y - self.averages[rows.arm]) ** 2, count
        )
        own = np.sqrt(squares / np.maximum(sizes - 1, 1))
        return floats(np.where((sizes >= 3) & (own > 1e-9 * self.pooled_sd), own, self.pooled_sd))

    def require_spread(self) -> None:
        if self.pooled_sd <= 1e-12 * np.abs(self.rows.y).max():
            raise InputError(
                "the outcome does not vary within any arm, so nothing shows its spread. If each arm has one "
                "row, give its mean, sd and n, or state the SD as in normal(sigma=5)."
            )

    @cached_property
    def medians(self) -> Array:
        return floats([np.median(rows.y) if len(rows) else 0 for rows in self.by_arm])

    @cached_property
    def typical_deviation(self) -> float:
        """The median distance of a continuous outcome from its arm's median, which outliers leave alone."""
        return float(np.median(np.abs(self.rows.y - self.medians[self.rows.arm])))

    def intracluster_correlation(self) -> float:
        """The analysis-of-variance estimate (B − W)/(B + (m − 1) W), or zero if that is negative.

        B and W are the mean squares between and within clusters, and m is the mean cluster size. It is for
        continuous and binary outcomes.
        """
        rows = self.rows
        values = rows.y if self.outcome == "continuous" else rows.y / rows.size
        squares = rows.squares.sum() if self.outcome == "continuous" else rows.y @ (1 - values)
        _, first, group = np.unique(rows.unit, return_index=True, return_inverse=True)
        sizes = np.bincount(group, rows.size)
        means = np.bincount(group, rows.size * values) / sizes
        within = (squares + rows.size @ (values - means[group]) ** 2) / (sizes.sum() - first.size)
        between = (
            sizes @ (means - self.averages[rows.arm[first]]) ** 2 / (first.size - np.unique(rows.arm).size)
        )
        return (
            float((between - within) / (between + (sizes.mean() - 1) * within)) if between > within else 0.0
        )


def log_constants(outcome: Outcome, y: Array, size: Array) -> Array:
    """The part of each row's log-likelihood that no parameter enters: log C(n, y), or log(eʸ/y!)."""
    if outcome == "binary":
        return binomial.log_constant(y, size)
    return poisson.log_constant(y, size) if outcome == "count" else np.zeros(y.shape)
