"""The table `precision`: what each analysis changed, and whether the sheet has enough rows for it."""

import math

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.decision import DECISION
from counterprior.kinds.psa.evidence import PsaEvidence
from counterprior.kinds.psa.model import SheetModel
from counterprior.kinds.psa.tables import PRECISION

PsaSweep = Sweep[PsaEvidence, SheetModel]

CLEAR_LEAD = 3  # Monte Carlo errors
_MOST_WORTH_RUNNING = 1_000_000
_REFERENCE = (
    "Vehtari A, Simpson D, Gelman A, Yao Y, Gabry J. Journal of Machine Learning Research 2024;25(72)."
)


def add_precision(sweep: PsaSweep, findings: Findings) -> None:
    findings.add(PRECISION, (_row(sweep, case, findings) for case in sweep.cases))
    primary, *others = findings.rows(PRECISION)
    count = sweep.primary.model.saved.count
    if primary["enough"]:
        findings.say(
            f"The {count:,} simulations are enough to rank the strategies: the lead of "
            f"{wording.number(primary['margin'])} has a Monte Carlo error of "
            f"{wording.number(primary['margin_error'], 2)}.",
            Part.DETAIL,
        )
    for row in (primary, *others):
        if row["enough"] is False:
            under = "" if row is primary else f' under "{row["prior"]}"'
            advice = (
                f"Next, run the model for about {wording.rough(row['rows_needed'])} simulations."
                if row["rows_needed"] and row["rows_needed"] <= max(_MOST_WORTH_RUNNING, 10 * count)
                else "Next, choose between the two on grounds that this analysis leaves out."
            )
            findings.withhold(
                None, f"{count:,} simulations are too few to separate the two best strategies{under}", advice
            )
    for row in others:
        if not row["reliable"]:
            findings.say(f'There is no reliable result under "{row["prior"]}". {row["note"]}', Part.DETAIL)
    _warn_of_companions(sweep, findings)
    if others:
        findings.describe_method(
            "Other distributions for inputs were tried by Pareto-smoothed importance sampling of the simulations.",
            _REFERENCE,
        )


def _row(sweep: PsaSweep, case: Case[SheetModel], findings: Findings) -> Row:
    accuracy, member = case.fit.accuracy, sweep.community[case.prior]
    changes = "; ".join(f"{name} ~ {text}" for name, text in case.definitions.items())
    decided = findings.rows(DECISION, **case.tag)[0]
    row = {**case.tag, "changes": changes or None, "source": member.source, "pareto_k": accuracy.pareto_k}
    row |= {key: decided[key] for key in ("margin", "margin_error", "p_best_error", "reliable", "note")}
    if not decided["reliable"] or not accuracy.error:
        return row | dict.fromkeys(("effective_rows", "rows_needed", "enough"))
    lead, error, count = decided["margin"], decided["margin_error"], case.model.saved.count
    needed = math.ceil(count * (CLEAR_LEAD * error / lead) ** 2) if lead else None
    return row | {
        "effective_rows": round(accuracy.error**-2),
        "rows_needed": needed,
        "enough": lead >= CLEAR_LEAD * error,
    }


def _warn_of_companions(sweep: PsaSweep, findings: Findings) -> None:
    """Reweighting one input carries along those that were drawn with it."""
    model = sweep.primary.model
    for name in dict.fromkeys(name for case in sweep.cases[1:] for name in case.priors):
        if others := [
            f'"{each}"' for each in sweep.evidence.inputs if each != name and model.correlated(name, each)
        ]:
            findings.warn(
                f'"{name}" is correlated with {wording.listing(others, 4)}, so another distribution for it moves '
                f"{'that' if len(others) == 1 else 'those'} too."
            )
