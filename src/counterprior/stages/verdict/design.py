"""A design's verdict: whether its control of the type I error survives borrowing and drift."""

from counterprior.findings import Findings, Part
from counterprior.findings.summary import Sentence
from counterprior.findings.tables.design import SOLVED
from counterprior.stages.design.summary import USUAL_ERROR, compared_designs, highest_type1, rises_at_the_end

_RAISED = 0.005  # the rise in type I error that counts


def give_design_verdict(findings: Findings) -> None:
    first, plain = compared_designs(findings)
    column = "type1_error" if first.get("max_type1_error") is None else "max_type1_error"
    verdict, advice = "", "Next, check that the design holds for every plausible true value."
    raised = False
    if plain and first[column] is not None and plain[column] is not None:
        if raised := first[column] > plain[column] + _RAISED:
            verdict = "Borrowing raises the type I error."
            advice = "Next, agree how high a type I error is acceptable, or borrow less."
        elif rises_at_the_end(findings):
            verdict = "Whether borrowing raises the type I error is not established."
            advice = "Next, widen the range of true values."
        else:
            verdict = "Borrowing adds at most half a point to the type I error, over the values tried."
    own = first["type1_error"]
    if own is not None and round(own, 3) > USUAL_ERROR and not findings.rows(SOLVED) and not raised:
        advice = f"Next, justify a type I error above {100 * USUAL_ERROR:g}%, or [solve] for a lower one."
    if sentence := f"{verdict} {highest_type1(findings)}".strip():
        findings.sentences.append(Sentence(sentence, Part.SURVIVES))
    findings.sentences.append(Sentence(advice, Part.NEXT))
