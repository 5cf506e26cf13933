"""Analyse a multi-arm trial from its patients or clusters."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from counterprior.api.options import Options, data_name, run_analysis
from counterprior.api.result import Result
from counterprior.inputs.files import Files


def arms(
    data: Any,
    *,
    outcome: Literal["continuous", "binary", "count"] | None = None,
    control: str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    cumulative: bool | None = None,
    event: float | str | None = None,
    missing: Sequence[float | str] | float | str | None = None,
    ignore: Sequence[str] | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Ask whether the best arm stays best under other likelihoods and priors.

    `data` is a file or a data frame with `arm`, and `y`, `events` and `n`, or `events` and `exposure`; it may
    have `cluster` and `stage`. With `better`, the arms are the actions and each one's mean is its utility.
    `cumulative` says whether a row holds the totals up to its stage, and not that stage's own. `event` is
    the value of a two-valued outcome that counts, and `missing` the codes for a missing one. With `margin`, a
    difference from the control, the question is non-inferiority.
    `ignore` names columns that have no bearing on the analysis.
    `decision` takes the keys of an analysis file's `[decision]`.

    >>> clinics = {"arm": ["A", "A", "B", "B"], "events": [3, 4, 9, 7], "n": [20, 20, 20, 20]}
    >>> arms(clinics, control="A", better="higher").table("decision_verdict").winner.item()
    'B'
    """
    files = Files()
    evidence = {"kind": "arms", "data": data_name(data, files), "outcome": outcome, "control": control}
    codes = (
        [missing] if isinstance(missing, str | int | float) else None if missing is None else list(missing)
    )
    reading = {"columns": columns, "sheet": sheet, "cumulative": cumulative, "event": event, "missing": codes}
    ignored = [ignore] if isinstance(ignore, str) else None if ignore is None else list(ignore)
    return run_analysis({**evidence, **reading, "ignore": ignored}, options, files)
