"""The answers to what the FDA's draft guidance on Bayesian methods asks about a prior that borrows."""

from counterprior.analysis.ladder import NO_BORROWING
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.borrowing import (
    BORROWING,
    BORROWING_DEGREES,
    HISTORICAL_STUDIES,
    PRIOR_ALONE,
)
from counterprior.findings.tables.checks import CHECKS, CONFLICT
from counterprior.findings.tables.core import MIXTURE_WEIGHTS, POSTERIOR, PRIORS
from counterprior.findings.tables.design import DESIGN, DESIGN_SCENARIOS, DESIGN_UNAVAILABLE
from counterprior.report.document import Cell, Paragraph, Section, Table
from counterprior.report.format import distinct, estimate_cell
from counterprior.report.sections.design import is_planned

_PREFACE = (
    'The FDA\'s draft guidance "Use of Bayesian Methodology in Clinical Trials of Drug and Biological Products" '
    "(January 2026, docket FDA-2025-D-3217) asks sponsors to justify a prior that borrows. This table gathers the "
    "figures that bear on that. It is not a claim of compliance: whether the earlier evidence is relevant, complete "
    "and chosen in advance is a judgement that no calculation makes."
)


def guidance(findings: Findings) -> Section:
    worth = findings.rows(BORROWING)[0]
    answers = {
        "Sources, and the prior that they induce": _source(findings, worth),
        "The estimate from the prior alone": _alone(findings, worth),
        "Effective sample size": _size(worth),
        "Results at several degrees of borrowing, and with none": _degrees(findings),
        "Conflict between prior and data": _conflict(findings, worth),
        "Operating characteristics": _operating(findings),
        "Software and seeds": _software(findings),
    }
    table = Table(
        f'The prior "{worth["prior"]}" on {worth["parameter"]}.',
        ["Topic", "What was found"],
        list(answers.items()),
    )
    return Section("For a regulator", [Paragraph(_PREFACE), table])


def _stated(findings: Findings, worth: Row) -> Row:
    return findings.rows(PRIORS, prior=worth["prior"], parameter=worth["parameter"])[0]


def _source(findings: Findings, worth: Row) -> Cell:
    prior = _stated(findings, worth)
    studies = findings.rows(HISTORICAL_STUDIES, parameter=worth["parameter"])
    listed = (
        f" The studies are listed above, from {wording.listing(distinct(studies, 'source'))}."
        if studies
        else ""
    )
    source = f"{prior['source'].rstrip('.')}." if prior["source"] else "No source is stated."
    return Cell(
        f"{source}{listed} The prior is {prior['definition']}.", "plain" if prior["source"] else "flag"
    )


def _alone(findings: Findings, worth: Row) -> Cell:
    name = worth["parameter"]
    text = f"{findings.label(name).title}: {estimate_cell(findings, _stated(findings, worth), name).text}."
    for row in findings.rows(PRIOR_ALONE, prior=worth["prior"], quantity=name):
        if row["probability"] is not None:
            text += f" Before the new data, the conclusion has a probability of {wording.percent(row['probability'])}."
    return Cell(text)


def _size(worth: Row) -> Cell:
    methods = {"ess_moment": "by moments", "ess_morita": "by Morita's method", "ess_elir": "by ELIR"}
    sizes = [
        f"{wording.number(worth[key], 2)} {how}" for key, how in methods.items() if worth[key] is not None
    ]
    if not sizes:
        return Cell(f"Not available. {worth['note']}", "muted")
    beside = f", beside the {worth['size_of']}'s {wording.number(worth['size'], 2)}" if worth["size"] else ""
    text = f"In {worth['ess_unit']}: {wording.listing(sizes)}{beside}."
    if worth["borrowed_max"] is not None:
        text += (
            f" In effect it lends {wording.number(worth['borrowed_mean'], 2)} on average and at most "
            f"{wording.number(worth['borrowed_max'], 2)}"
        )
        text += (
            "."
            if worth["borrowed"] is None
            else f"; with these data, {wording.number(worth['borrowed'], 2)}."
        )
    return Cell(text)


def _degrees(findings: Findings) -> Cell:
    if is_planned(findings):
        return Cell(
            f"The design is compared under {wording.listing(distinct(findings.rows(DESIGN), 'prior'), 8)}."
        )
    rows = findings.rows(BORROWING_DEGREES)
    if not rows:
        return Cell("Not available for an improper prior.", "muted")
    chosen = {
        "as stated": next(row for row in rows if row["stated"]),
        "with the informative part alone": rows[0],
        f"with the vague part alone, {rows[-1]['vague']}": rows[-1],
    }
    # A vague part is often centred on the earlier studies, and so still borrows a little.
    plain = {"prior": NO_BORROWING, "likelihood": rows[0]["likelihood"], "quantity": rows[0]["quantity"]}
    for row in findings.rows(POSTERIOR, **plain):
        chosen["with no borrowing"] = row
    if rows[0]["stated"]:
        del chosen["with the informative part alone"]
    results = "; ".join(f"{estimate_cell(findings, row).text} {how}" for how, row in chosen.items())
    return Cell(f"{findings.label(rows[0]['quantity']).title}: {results}.")


def _conflict(findings: Findings, worth: Row) -> Cell:
    if is_planned(findings):
        return Cell("There are no data yet. The operating characteristics show what drift would do.")
    tag = {"prior": worth["prior"], "likelihood": worth["likelihood"]}
    exact = findings.rows(CONFLICT, **tag, quantity=worth["parameter"])
    general = findings.rows(CHECKS, **tag, statistic="conflict_p", quantity=worth["parameter"])
    found = [*(row["conflict_p"] for row in exact), *(row["value"] for row in general)]
    if not found or found[0] is None:
        return Cell("No prior predictive check is available for this prior.", "muted")
    subject = findings.label(worth["parameter"]).title
    text = f"{subject}: the prior predictive p-value is {wording.probability(found[0])}."
    for row in findings.rows(MIXTURE_WEIGHTS, **tag, parameter=worth["parameter"], part="vague"):
        if row["prior_weight"] > 0:
            text += (
                " A vague part makes this check lenient, so read it with that part's weight, which the data moved from "
                f"{wording.given(100 * row['prior_weight'])}% to {wording.percent(row['posterior_weight'])}."
            )
    return Cell(text)


def _operating(findings: Findings) -> Cell:
    # Results stored by version 0.1 give the reason for no design as a note in the scenarios.
    scenario = next(iter(findings.rows(DESIGN_SCENARIOS) or findings.rows(DESIGN_UNAVAILABLE)), {})
    if "finding" in scenario:
        return Cell(scenario["finding"])
    return Cell(f"{scenario.get('note', 'Not computed.')} Use counterprior design.", "muted")


def _software(findings: Findings) -> Cell:
    versions = ", ".join(
        f"{name} {version}" for name, version in findings.provenance.get("versions", {}).items()
    )
    seed = (
        "No random numbers are used."
        if is_planned(findings)
        else f"Seed {findings.provenance.get('seed')}; priors from earlier arms use no random numbers."
    )
    return Cell(f"{versions}. {seed}")
