"""The ready communities that read a table, for `community=`, where the table is a data frame."""

from typing import Any

from counterprior.options import Data, Where
from counterprior.priors.language import PriorLike, Recipe, written_call


def ladder(
    source: Data | PriorLike,
    on: str | None = None,
    *,
    discount: float | None = None,
    bias: float | None = None,
    vague: PriorLike | None = None,
    vague_weight: float | None = None,
    mean: PriorLike | None = None,
    tau: PriorLike | None = None,
    arm: str | None = None,
    columns: dict[str, str] | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    where: Where | None = None,
) -> Recipe:
    """One `source` of evidence, trusted from not at all to completely: earlier studies, or one result as a prior.

    `on` is the parameter that borrows. `discount` is the power prior's share, 0.5 unless given. `bias` is the SD
    of the source's bias on the link scale. `vague` and `vague_weight` are as in `priors.robust`; `mean`, `tau`,
    `arm`, `columns`, `sheet`, `measure` and `where` as in `priors.historical`.
    """
    named: dict[str, Any] = {"on": on, "discount": discount, "bias": bias, "vague": vague}
    named |= {"vague_weight": vague_weight, "mean": mean, "tau": tau, "arm": arm, "columns": columns}
    return written_call("ladder", [source], named | {"sheet": sheet, "measure": measure, "where": where})


def experts(
    data: Data, family: str | None = None, lower: float | None = None, upper: float | None = None
) -> Recipe:
    """The pools of the experts whose judgements are in `data`, and each expert.

    `family` is fitted to each, the best unless given. `lower` and `upper` bound the quantity.
    """
    return written_call("experts", [data], {"family": family, "lower": lower, "upper": upper})
