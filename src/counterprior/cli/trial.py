"""counterprior trial"""

import re
from typing import Annotated, Any

from cyclopts import Parameter

import counterprior
from counterprior.cli.assumptions import Assumptions, options_of
from counterprior.cli.output import Output, deliver
from counterprior.errors import InputError, located


def trial(
    result: Annotated[
        str | None,
        Parameter(help='The result as printed: "HR 0.87 (95% CI 0.75-1.01)", or "44/124 vs 57/125".'),
    ] = None,
    *,
    measure: Annotated[
        str | None, Parameter(help="OR, RR, HR, IRR, RD, MD or SMD, unless the result names it.")
    ] = None,
    estimate: Annotated[float | None, Parameter(help="The estimate, as reported.")] = None,
    lower: Annotated[float | None, Parameter(help="Its lower limit.")] = None,
    upper: Annotated[float | None, Parameter(help="Its upper limit.")] = None,
    interval_level: Annotated[float | None, Parameter(help="The level of those limits, if not 0.95.")] = None,
    log_estimate: Annotated[float | None, Parameter(help="The log of a ratio, to go with --se.")] = None,
    se: Annotated[
        float | None, Parameter(help="The standard error of a difference or of a log ratio.")
    ] = None,
    n: Annotated[
        float | None, Parameter(help="Patients in the trial, so that priors are valued in patients.")
    ] = None,
    treatment: Annotated[
        str | None, Parameter(help='An arm: "44/124", "events=44, exposure=210" or "mean=5, sd=2, n=40".')
    ] = None,
    control: Annotated[
        str | None, Parameter(help="The control arm, in the same form; or its name in the pasted result.")
    ] = None,
    assumptions: Assumptions | None = None,
    output: Output | None = None,
) -> None:
    numbers = {
        "estimate": estimate,
        "lower": lower,
        "upper": upper,
        "interval_level": interval_level,
        "log_estimate": log_estimate,
        "se": se,
        "n": n,
    }
    arms: dict[str, Any] = {
        "treatment": _arm(treatment, "--treatment"),
        "control": control if result else _arm(control, "--control"),
    }
    deliver(
        output,
        lambda: counterprior.trial(result, measure=measure, **numbers, **arms, **options_of(assumptions)),
    )


def _arm(text: str | None, option: str) -> dict[str, float] | None:
    from counterprior.inputs.pasted import read_count

    if text is None:
        return None
    with located(option):
        if "=" not in text:
            return dict(zip(("events", "n"), read_count(text), strict=True))
        try:
            pairs = [part.split("=") for part in re.split(r"[,;\s]+(?=[a-z])", text.strip())]
            return {key.strip(): float(value) for key, value in pairs}
        except ValueError:
            raise InputError(f'cannot read "{text}". Write it as "mean=5, sd=2, n=40".') from None
