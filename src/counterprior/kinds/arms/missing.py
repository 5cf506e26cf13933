"""What the patients with no outcome could do to a multi-arm trial's answer."""

import numpy as np

from counterprior.findings import Findings
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.stages.missing import Measure, MissingOutcomes, add_missing

_MEASURES: dict[str, Measure] = {"binary": "odds ratio", "count": "rate ratio", "continuous": "difference"}


def tip_missing(sweep: ArmsSweep, findings: Findings) -> None:
    """A missing row of a table of clusters is taken to be as large as the others of its arm."""
    data = sweep.evidence.data
    if not any(data.missing):
        return
    seen = np.bincount(data.rows.arm, minlength=len(data.arms)).tolist()
    counts = {arm: (lost, lost + kept) for arm, lost, kept in zip(data.arms, data.missing, seen, strict=True)}
    lost = MissingOutcomes(
        counts,
        _MEASURES[data.outcome],
        sd=data.pooled_sd or 1,
        noun="patients" if np.all(data.rows.patients == 1) else "rows",
        claims=list(sweep.evidence.statements().values()),
    )
    add_missing(sweep, findings, lost)
