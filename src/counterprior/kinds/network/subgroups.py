"""The effects in each subgroup of a text covariate, and their differences."""

from collections.abc import Iterator

import numpy as np

from counterprior.findings import Findings, Part, Row, wording
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkCase, NetworkSweep, fit_of
from counterprior.kinds.network.results import summaries, trust
from counterprior.models.network.identification import Bound

_MOST_SAID = 3


def add_subgroups(sweep: NetworkSweep, findings: Findings) -> None:
    for covariate in sweep.evidence.design.trials.levels:
        for case in sweep.cases:
            findings.add(tables.SUBGROUPS, _rows(case, covariate, sweep.question.level))
        if len(sweep.evidence.design.others) == 1:
            _say(findings.rows(tables.SUBGROUPS, covariate=covariate, **sweep.primary.tag), findings)


def _rows(case: NetworkCase, covariate: str, level: float) -> Iterator[Row]:
    """Other covariates stay at the population's values. Each interaction is against the commonest subgroup."""
    model, fit = case.model, fit_of(case)
    design, names, levels = model.design, model.trials.treatments, model.trials.levels[covariate]
    effects = {each: design.effects_at(design.subgroup(covariate, each))[design.others] for each in levels}

    def summarised(rows: np.ndarray) -> list[Row]:
        return summaries(
            fit.posterior.linear(np.pad(rows, ((0, 0), (0, fit.catalogue.extra_dimensions + 1)))), level
        )

    for subgroup, rows in effects.items():
        gaps = rows - effects[levels[0]]
        interactions = summarised(gaps) if gaps.any() else [{}] * len(rows)
        for at, row, effect, gap in zip(design.others, rows, summarised(rows), interactions, strict=True):
            pair = {"treatment": names[at], "comparator": names[design.reference]}
            yield (
                case.tag
                | {"covariate": covariate, "subgroup": subgroup, **pair, **effect}
                | {f"interaction_{key}": value for key, value in gap.items()}
                | {"identified": model.identification.bound(row) is Bound.DATA}
                | trust(fit.accuracy)
            )


def _say(rows: list[Row], findings: Findings) -> None:
    if len(rows) > _MOST_SAID or not all(row["reliable"] and row["identified"] for row in rows):
        return
    label = findings.label("effect")
    effects = [
        f"{wording.estimate(row['median'], row['lower'], row['upper'], label)} for {row['subgroup']}"
        for row in rows
    ]
    differs = any(row["interaction_lower"] > 0 or row["interaction_upper"] < 0 for row in rows[1:])
    findings.say(
        f"By {rows[0]['covariate']}, the {label.title.lower()} is {wording.listing(effects)}; "
        f"{'an' if differs else 'no'} interaction is shown.",
        Part.FOUND,
    )
