"""What a design's operating characteristics come to, in sentences."""

import numpy as np

from counterprior.analysis.ladder import NO_BORROWING
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.borrowing import BORROWING
from counterprior.findings.tables.design import (
    BOUNDARY,
    DESIGN,
    DESIGN_SCENARIOS,
    LOOK_BOUNDARIES,
    LOOKS,
    OPERATING_CHARACTERISTICS,
    SOLVED,
)
from counterprior.stages.borrowing.worth import worth_sentence

# Type I errors that differ by less than this share of the highest are the same, but for numerical error.
_CONSTANT = 1e-4
USUAL_ERROR = 0.05  # the highest type I or family-wise error that passes without remark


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
    return f"{_type1_at_centre(scenario, findings)} {highest_type1(findings)}".strip()


def _type1_at_centre(scenario: Row, findings: Findings) -> str:
    first, plain = compared_designs(findings)
    label = findings.label("truth")
    subject = f'Under "{first["prior"]}", the type I error is {error_rate(first["type1_error"])}'
    subject += f" ({error_rate(plain['type1_error'])} without borrowing)" if plain else ""
    if scenario["arms"] == 1:
        return f"{subject}, at a {label.title.lower()} of {wording.amount(scenario['null'], label)}."
    if scenario["null"] != 0:
        effect = null_label(scenario, findings)
        subject += f" at a true {effect.title.lower()} of {wording.amount(scenario['null'], effect)}"
        subject += " or at the other margin," if scenario["nulls"] > 1 else ","
    return f"{subject} if the {label.title.lower()} is {wording.amount(scenario['centre'], label)}."


def _truths(findings: Findings, design: Row) -> list[float]:
    return [row["truth"] for row in findings.rows(OPERATING_CHARACTERISTICS, prior=design["prior"])]


def rises_at_the_end(findings: Findings) -> bool:
    """Whether the type I error is highest at an end of the true values that were tried."""
    first, _ = compared_designs(findings)
    truths = _truths(findings, first)
    return len(truths) > 1 and first.get("max_type1_error_at") in (min(truths), max(truths))


def highest_type1(findings: Findings) -> str:
    """Empty for a design with no drift."""
    first, plain = compared_designs(findings)
    if first.get("max_type1_error") is None:
        return ""
    label, truths = findings.label("truth"), _truths(findings, first)
    start = f"Over true values from {wording.interval(min(truths), max(truths), label)}, the type I error"
    end = f" (without borrowing, at most {error_rate(plain['max_type1_error'])})." if plain else "."
    highest, rows = first["max_type1_error"], findings.rows(OPERATING_CHARACTERISTICS, prior=first["prior"])
    errors = [row["type1_error"] for row in (first, *rows) if row["type1_error"] is not None]
    if highest - min(errors) <= _CONSTANT * highest:
        return f"{start} stays at {error_rate(highest)}{end}"
    where = f"the true value is {wording.amount(first['max_type1_error_at'], label)}"
    rising = ", and may still be rising" if rises_at_the_end(findings) else ""
    return f"{start} reaches {error_rate(highest)} when {where}{rising}{end}"


def _stated_effect(design: Row, centre: float, findings: Findings) -> str:
    """The true values at which power is taken, where the treatment arm's were stated one by one."""
    rows = [
        row
        for row in findings.rows(OPERATING_CHARACTERISTICS, prior=design["prior"])
        if row["treatment"] is not None
    ]
    truths, treatments = zip(*sorted((row["truth"], row["treatment"]) for row in rows), strict=True)
    treatment, control = (
        wording.amount(value, findings.label("truth"))
        for value in (float(np.interp(centre, truths, treatments)), centre)
    )
    return f"true values of {treatment} on treatment and {control} on control"


def summarise_design(findings: Findings) -> None:
    first, plain = compared_designs(findings)
    scenario = findings.rows(DESIGN_SCENARIOS)[0]

    def beside(column: str) -> str:
        other = f" ({error_rate(plain[column])} without borrowing)" if plain else ""
        return error_rate(first[column]) + other

    boundaries = findings.rows(LOOK_BOUNDARIES, prior=first["prior"]) or findings.rows(
        BOUNDARY, prior=first["prior"]
    )
    if all(row["lowest"] is None for row in boundaries):
        findings.say("No possible result meets all of the success criteria.", Part.WARNING)
    findings.say(_type1_at_centre(scenario, findings))
    if first["power"] is not None:
        label, target = findings.label("design_effect"), scenario["target"]
        effect = (
            _stated_effect(first, scenario["centre"], findings)
            if target is None
            else f"a true {label.title.lower()} of {wording.amount(target, label)}"
        )
        lowest = first.get("min_power")
        falls = lowest is not None and lowest < first["power"] - 0.01
        findings.say(
            f"Power is {beside('power')} for {effect}"
            + (f"; with drift it falls as low as {error_rate(lowest)}." if falls else ".")
        )
    if len(findings.rows(LOOKS, prior=first["prior"])) > 1:
        _summarise_looks(first, scenario, findings)
    for row in findings.rows(BORROWING, prior=first["prior"]):
        findings.say(worth_sentence(row), Part.HANGS_ON)
    if first["probability_of_success"] is not None:
        findings.say(
            f"Averaged over the design priors, the probability of success is {beside('probability_of_success')}."
        )


def _summarise_looks(design: Row, scenario: Row, findings: Findings) -> None:
    if (ignored := design.get("type1_error_nonbinding")) is not None:
        whose = "the stated design's" if findings.rows(SOLVED) else "the"
        findings.say(f"If stops for futility are overruled, {whose} type I error is {error_rate(ignored)}.")
    if design["expected_n_null"] is not None:
        most = findings.rows(LOOKS, prior=design["prior"])[-1]["n"]
        at_target = design["expected_n"] and f" and {wording.number(design['expected_n'])} at the target"
        findings.say(
            f"Of at most {wording.given(most)} {scenario['size_unit']}, it needs on average "
            f"{wording.number(design['expected_n_null'])} at the null{at_target or ''}."
        )


def compared_designs(findings: Findings) -> tuple[Row, Row | None]:
    """The first design that borrows, and the one that does not."""
    rows = findings.rows(DESIGN)
    first = next((row for row in rows if row["prior"] != NO_BORROWING), rows[0])
    return first, next((row for row in rows if row["prior"] == NO_BORROWING and row is not first), None)
