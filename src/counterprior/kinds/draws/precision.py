"""The Monte Carlo error of probabilities. Under weights, a tail probability may rest on a handful of draws."""

from typing import cast

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, wording
from counterprior.formulas import Formula
from counterprior.models import derived
from counterprior.models.draws.fit import DrawsFit


def add_probability_errors(sweep: Sweep, findings: Findings) -> None:
    """Give `tipping` an `error` column, and warn where chance alone could turn a verdict."""
    cases, conclusion = {case.prior: case for case in sweep.cases}, sweep.conclusion
    certainty = sweep.question.certainty
    for row in findings.rows("probability"):
        judged = conclusion and row.get("error") and row["statement"] == conclusion.text
        if judged and abs(row["probability"] - certainty) < 2 * row["error"]:
            findings.warn(
                f'Under "{row["prior"]}", the probability that {row["statement"]} is within Monte Carlo error '
                f"({_points(row['error'])}) of {wording.given(100 * certainty)}%. More draws could change the verdict."
            )
    for row in findings.rows("tipping", statement=conclusion.text) if conclusion else ():
        if conclusion and row["value"] is not None:
            row["error"] = _error(sweep.refit(cases[row["prior"]], {row["dial"]: row["value"]}), conclusion)
            if (row["error"] or 0) > min(certainty, 1 - certainty) / 3:
                doubt = f"is rough: the probability there has a Monte Carlo error of {_points(row['error'])}."
                row["note"] += f" This value {doubt}"
                findings.warn(f"The tipping point of {row['dial']} {doubt} Confirm it with a refit.")


def _error(case: Case, statement: Formula) -> float | None:
    return cast("DrawsFit", case.fit).probability_error(derived.quantity(case.fit, statement, case.dials))


def _points(error: float) -> str:
    return f"± {wording.number(100 * error, 2)} percentage points"
