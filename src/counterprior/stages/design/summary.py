"""What a design's operating characteristics come to, in sentences."""

from counterprior.analysis.ladder import NO_BORROWING
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.design import BOUNDARY, DESIGN, DESIGN_SCENARIOS, OPERATING_CHARACTERISTICS


def error_rate(chance: float | None) -> str:
    """Error rates and powers are compared to a tenth of a point, however large."""
    return wording.percent(chance) if chance is None or not 0.1 <= chance <= 0.9 else f"{100 * chance:.1f}%"


def null_label(scenario: Row, findings: Findings) -> Label:
    """That of the effect at which type I error is taken: a difference, or the design's own measure."""
    if scenario["null_link"] == scenario["link"]:
        return findings.label("design_effect")
    return Label("Difference", percent=findings.label("truth").percent)


def type1_sentence(scenario: Row, findings: Findings) -> str:
    """The type I error of the first design that borrows, at the centre and at its highest."""
    first, plain = _compared(findings)
    label = findings.label("truth")
    subject = f'Under "{first["prior"]}", the type I error is {error_rate(first["type1_error"])}'
    subject += f" ({error_rate(plain['type1_error'])} without borrowing)" if plain else ""
    if scenario["arms"] == 1:
        return f"{subject}, at a {label.title.lower()} of {wording.amount(scenario['null'], label)}."
    if scenario["null"] != 0:
        effect = null_label(scenario, findings)
        subject += f" at a true {effect.title.lower()} of {wording.amount(scenario['null'], effect)}"
        subject += " or at the other margin," if scenario["nulls"] > 1 else ","
    sentence = f"{subject} if the {label.title.lower()} is {wording.amount(scenario['centre'], label)}."
    if first["max_type1_error"] is None:
        return sentence
    truths = [row["truth"] for row in findings.rows(OPERATING_CHARACTERISTICS, prior=first["prior"])]
    at_end = first["max_type1_error_at"] in (min(truths), max(truths)) and len(truths) > 1
    return (
        f"{sentence} Over true values from {wording.interval(min(truths), max(truths), label)}, it is highest at "
        f"{wording.amount(first['max_type1_error_at'], label)}, where it reaches "
        f"{error_rate(first['max_type1_error'])}"
        + (" and may still be rising" if at_end else "")
        + (f" (without borrowing, at most {error_rate(plain['max_type1_error'])})." if plain else ".")
    )


def summarise_design(findings: Findings) -> None:
    first, plain = _compared(findings)
    scenario = findings.rows(DESIGN_SCENARIOS)[0]

    def beside(column: str) -> str:
        other = f" ({error_rate(plain[column])} without borrowing)" if plain else ""
        return error_rate(first[column]) + other

    if all(row["lowest"] is None for row in findings.rows(BOUNDARY, prior=first["prior"])):
        findings.say("No possible result meets all of the success criteria.", Part.WARNING)
    findings.say(scenario["finding"])
    if first["power"] is not None:
        label, target = findings.label("design_effect"), scenario["target"]
        effect = (
            "the stated treatment values"
            if target is None
            else f"a true {label.title.lower()} of {wording.amount(target, label)}"
        )
        lowest = first.get("min_power")
        falls = lowest is not None and lowest < first["power"] - 0.01
        findings.say(
            f"Power is {beside('power')} for {effect}"
            + (f"; with drift it falls as low as {error_rate(lowest)}." if falls else ".")
        )
    if first["probability_of_success"] is not None:
        findings.say(
            f"Averaged over the design priors, the probability of success is {beside('probability_of_success')}."
        )


def _compared(findings: Findings) -> tuple[Row, Row | None]:
    """The first design that borrows, and the one that does not."""
    rows = findings.rows(DESIGN)
    first = next((row for row in rows if row["prior"] != NO_BORROWING), rows[0])
    return first, next((row for row in rows if row["prior"] == NO_BORROWING and row is not first), None)
