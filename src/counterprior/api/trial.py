"""Re-analyse one two-arm trial."""

from collections.abc import Mapping
from typing import Unpack

from counterprior.api.options import Options, run_analysis
from counterprior.api.result import Result


def trial(
    result: str | None = None,
    *,
    measure: str | None = None,
    estimate: float | None = None,
    lower: float | None = None,
    upper: float | None = None,
    interval_level: float | None = None,
    log_estimate: float | None = None,
    se: float | None = None,
    n: float | None = None,
    treatment: Mapping[str, float] | None = None,
    control: Mapping[str, float] | str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Re-analyse a trial under a community of priors.

    Give `result` as a journal prints it; or `measure` with an estimate and its limits or SE; or two arms,
    each as `{events, n}`, `{events, exposure}` or `{mean, sd, n}`. Beside `result`, `control` is the name
    of an arm in it. `n`, the trial's size, lets priors be valued in patients.
    """
    numbers = {
        "estimate": estimate,
        "lower": lower,
        "upper": upper,
        "level": interval_level,
        "log_estimate": log_estimate,
        "se": se,
        "n": n,
    }
    arms = {"treatment": treatment, "control": control}
    return run_analysis({"kind": "trial", "result": result, "measure": measure, **numbers, **arms}, options)
