"""What power-scaling found in the draws, in plain sentences."""

from collections.abc import Mapping, Sequence

from counterprior.checks.power_scaling import SENSITIVE, Diagnosis, diagnosis_of
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.findings import Offered
from counterprior.findings.monte_carlo import with_error
from counterprior.findings.tables.checks import CHECKS
from counterprior.kinds.draws.tables import SCALED, TRUSTED_POWERS
from counterprior.stages.checks import check_readings
from counterprior.stages.power_paths import SHOWN_POWERS

_MOST_NAMED = 3
_PLAIN = {
    Diagnosis.CONFLICT: "prior and data may conflict",
    Diagnosis.SENSITIVE: "it matters most",
    Diagnosis.WEAK_LIKELIHOOD: "the prior may outweigh the data",
}


def say_sensitivity(
    rows: Mapping[str, Mapping[str, Row]], ranked: Sequence[str], findings: Findings, *, alone: bool
) -> None:
    """`rows` holds each component's rows of the `checks` table, by quantity.

    Power-scaling is the finding if the prior is `alone`. Beside other priors, which say more, it is a detail.
    """
    part: Offered = Part.FOUND if alone else Part.DETAIL
    for component, own in rows.items():
        if not any(row["value"] is not None for row in own.values()):
            reason = next(iter(own.values()))["note"].removeprefix("Not available: ")
            findings.say(
                f"Sensitivity to the {component} is not available. {reason[:1].upper()}{reason[1:]}", part
            )
    prior = [row for name in ranked if (row := rows["prior"].get(name)) and row["value"] is not None]
    if not prior:
        return
    unknown = {
        row["quantity"]
        for row in check_readings(findings)
        if all(row[key] == prior[0][key] for key in ("prior", "likelihood"))
        and row.get("prior_known") is False
    }
    if unjudged := [row["quantity"] for row in prior if row["quantity"] in unknown]:
        findings.say(
            f"There is no verdict on {wording.listing(unjudged, _MOST_NAMED)}, whose own prior is not known. State a "
            "parameter's with --fitted-prior, or give draws from the prior.",
            Part.HANGS_ON,
        )
    # Other priors may be seen to move such a quantity, but it is not cleared by their failing to.
    if not (prior := [row for row in prior if row["flagged"] or row["quantity"] not in unknown]):
        return
    checked = wording.counted(len(prior), "quantity", "quantities")
    diagnoses: dict[Diagnosis, list[Row]] = {}
    for row in prior:
        if row["flagged"]:
            diagnoses.setdefault(diagnosis_of(rows["likelihood"].get(row["quantity"])), []).append(row)
    if not diagnoses:
        findings.say(
            f"Power-scaling finds no sensitivity to {'the' if alone else 'small changes of the primary'} prior in "
            f"{checked}: the largest is that of "
            f"{_named(prior[:1])}, below the threshold of {SENSITIVE}.",
            part,
        )
        return
    flagged = [row for row in prior if row["flagged"]]
    share = f" for {len(flagged):,} of {checked}" if len(prior) > 1 else ""
    extent = f"The prior matters{share} (sensitivity {SENSITIVE} or more)"
    # A check of the prior's place says more about conflict than power-scaling can, and has its own sentence.
    located = any(
        row["value"] is not None
        for row in findings.rows(
            CHECKS, statistic="conflict_p", prior=prior[0]["prior"], likelihood=prior[0]["likelihood"]
        )
    )
    if located or list(diagnoses) == [Diagnosis.SENSITIVE]:
        link = ", most for" if len(flagged) > 1 else ", namely" if share else " for"
        findings.say(f"{extent}{link} {_named(flagged)}.", part)
    else:
        findings.say(
            f"{extent}: {'; '.join(f'{_PLAIN[each]} for {_named(own)}' for each, own in diagnoses.items())}.",
            part,
        )


def _named(rows: Sequence[Row]) -> str:
    shown = [f"{row['quantity']} ({wording.number(row['value'], 2)})" for row in rows[: _MOST_NAMED + 1]]
    return wording.listing(shown + [""] * (len(rows) - len(shown)), _MOST_NAMED)


def say_probabilities(findings: Findings, names: Sequence[str]) -> None:
    """A distance says little about a 0/1 quantity, so give its probability under the scaled prior."""
    rows = [
        row
        for row in findings.rows(SCALED, component="prior", reliable=True)
        if row["probability_change"] is not None
    ]
    binary = [name for name in names if sum(row["quantity"] == name for row in rows) == len(SHOWN_POWERS)]
    for name in binary[:2]:
        weaker, stronger = (row for row in rows if row["quantity"] == name)
        first, last = (
            with_error(wording.percent(row["mean"]), row["mean_error"]) for row in (weaker, stronger)
        )
        findings.say(
            f"The probability of {name} = 1 goes from {first} to "
            f"{last} as the prior's power goes from {weaker['power']} to "
            f"{stronger['power']}.",
            Part.HANGS_ON,
        )


def say_powers(findings: Findings) -> None:
    narrow = [
        f"{row['lowest']:g} to {row['highest']:g} of the {row['component']}"
        for row in findings.rows(TRUSTED_POWERS)
        if findings.rows(SCALED, component=row["component"], reliable=False)
    ]
    if narrow:
        findings.say(
            f"Reweighting is reliable only for powers {wording.listing(narrow)}. Estimates at other powers are "
            "marked unreliable, and need a refit.",
            Part.HANGS_ON,
        )
