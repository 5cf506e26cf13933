"""The arrays that a regression is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from counterprior.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Groups:
    """One grouping factor. `index` is each row's group, as any whole numbers.

    With a `slope` column, as given and not centred, each group also has its own slope on it. If that column
    depends on the arm, `slope_under[ARM]` is the column had everyone had that arm.
    """

    name: str
    index: Array
    slope_name: str | None = None
    slope: Array | None = None
    slope_under: Mapping[str, Array] = field(default_factory=dict)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The SD of the intercepts; and with a slope, its SD and their correlation."""
        more = () if self.slope is None else (f"sd[{self.name}: {self.slope_name}]", f"cor[{self.name}]")
        return (f"sd[{self.name}]", *more)

    def only(self, rows: Array) -> "Groups":
        under = {arm: column[rows] for arm, column in self.slope_under.items()}
        slope = None if self.slope is None else self.slope[rows]
        return replace(self, index=self.index[rows], slope=slope, slope_under=under)


@dataclass(frozen=True, eq=False)
class Patients:
    """A row for each patient, visit or set of like patients, with nothing missing.

    - `y` is a number, a count, the events among `trials` (1 unless given), or an ordinal category from 0 up.
    - `matrix` has a centred column for each coefficient in `names`, and none for the intercept.
    - `offset` is added to the linear predictor.
    - `under[ARM]` is `matrix` had everyone had that arm. The control comes first.
    - `shrunk` maps coefficients to the name of their shared SD, such as {"subgroup[sex = male]": "sd[subgroups]"}.
      They are Normal(0, that SD), which is then a parameter and needs a prior.
    """

    y: Array
    names: Sequence[str]
    matrix: Array
    under: Mapping[str, Array] = field(default_factory=dict)
    trials: Array | None = None
    offset: Array | None = None
    groups: Groups | None = None
    shrunk: Mapping[str, str] = field(default_factory=dict)

    @property
    def sizes(self) -> Array:
        return np.ones(len(self.y)) if self.trials is None else self.trials

    def only(self, rows: Array) -> "Patients":
        """Some of the rows, by mask or position. The columns keep their centres."""
        return replace(
            self,
            y=self.y[rows],
            matrix=self.matrix[rows],
            under={arm: matrix[rows] for arm, matrix in self.under.items()},
            trials=None if self.trials is None else self.trials[rows],
            offset=None if self.offset is None else self.offset[rows],
            groups=self.groups and self.groups.only(rows),
        )

    def distinct(self) -> tuple["Patients", Array]:
        """The rows that differ, in the order of their groups, and how often each occurs."""
        groups = (
            (self.groups.index, self.groups.slope, *self.groups.slope_under.values()) if self.groups else ()
        )
        parts = (*groups, self.y, self.trials, self.offset, self.matrix, *self.under.values())
        table = np.column_stack([part for part in parts if part is not None])
        order = np.lexsort(table.T[::-1])
        firsts = np.flatnonzero(np.append(True, np.diff(table[order], axis=0).any(axis=1)))
        return self.only(order[firsts]), np.diff(firsts, append=len(order)).astype(float)
