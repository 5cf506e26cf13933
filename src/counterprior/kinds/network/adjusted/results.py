"""What only an adjusted network has to say: its method, what its interactions rest on, and its marginal effects."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.absolute import ABSOLUTE
from counterprior.kinds.network import tables
from counterprior.kinds.network.adjusted.evidence import AdjustedEvidence
from counterprior.kinds.network.results import summaries, trust
from counterprior.models.adjusted.cells import LOG
from counterprior.models.adjusted.covariates import Described
from counterprior.models.adjusted.fit import AdjustedFit
from counterprior.models.adjusted.likelihood import RESOLUTIONS
from counterprior.models.adjusted.model import AdjustedModel
from counterprior.models.adjusted.quantities import risk_names
from counterprior.models.adjusted.reading import BASELINE_RISK
from counterprior.models.base import family_of
from counterprior.models.network.consistency import splittable
from counterprior.models.network.identification import Bound, null_space
from counterprior.stages.absolute import absolute_row

AdjustedSweep = Sweep[AdjustedEvidence, AdjustedModel]
PHILLIPPO = (
    "Phillippo DM and others (2020). Multilevel network meta-regression for population-adjusted treatment "
    "comparisons. Journal of the Royal Statistical Society A 183:1189."
)
TSD_3 = (
    "Dias S and others (2011). NICE DSU Technical Support Document 3, on heterogeneity and meta-regression."
)
PATIENTS, MEANS, PRIOR = "patients", "study means alone", "the prior alone"
_MOST_SAID = 3


def add_adjusted_results(sweep: AdjustedSweep, findings: Findings) -> None:
    evidence = sweep.evidence
    _describe_method(evidence, findings)
    _add_interactions(evidence, findings)
    _warn_of_extrapolation(evidence, findings)
    described = any(isinstance(each, Described) for each in evidence.arms.spreads)
    for case in sweep.cases:
        fit = cast(AdjustedFit, case.fit)
        points = RESOLUTIONS[fit.level].points if described else None
        findings.add(tables.INTEGRATION, [case.tag | {"points": points, "error": fit.integration_error}])
    if evidence.target is not None:
        for case in sweep.cases:
            findings.add(tables.MARGINAL, _marginal(case, sweep.question.level))
            findings.add(ABSOLUTE, _differences(sweep, case))
        _say_marginal(sweep, findings)
    if evidence.keys.consistency != "none" and splittable(evidence.main):
        findings.say(
            "Direct evidence was not checked against indirect: this model has no node-splits.",
            Part.WARNING,
        )


def _describe_method(evidence: AdjustedEvidence, findings: Findings) -> None:
    arms, read = evidence.arms, evidence.read
    if arms.thresholds:
        counted = "including" if read.cumulative else "without"
        findings.describe_method(
            f"The outcome had a {read.link.name} link, with cutpoints for {wording.listing(arms.thresholds)} "
            "and each treatment's effect the same in all studies and at all thresholds. A positive effect means "
            "higher categories."
        )
        if read.published:
            findings.say(
                f"Each category's count was read as {counted} the patients in higher ones.", Part.DETAIL
            )
    if any(isinstance(each, Described) for each in arms.spreads):
        shapes = wording.listing([f"{name} ({margin.value})" for name, margin in arms.margins.items()])
        findings.describe_method(
            f"Each published arm was averaged over its distribution of {shapes}, joined by a Gaussian copula with the "
            "patients' correlations. Effects are conditional: those of a patient with the population's covariates.",
            PHILLIPPO,
        )
    if evidence.on_baseline:
        findings.describe_method(
            "Effects were regressed on each study's true baseline, not its observed one.", TSD_3
        )
        trials = evidence.design.trials
        level = (trials.treatment == evidence.design.reference) & (trials.outcome.open_side != 0)
        if names := [f'"{trials.studies[each]}"' for each in np.unique(trials.study[level])]:
            findings.warn(
                f"Nobody (or everybody) on the reference had an event in {wording.listing(names, most=3)}, so only "
                "the prior on baseline bounds its true baseline. A vague one draws the slope towards −1."
            )


def _add_interactions(evidence: AdjustedEvidence, findings: Findings) -> None:
    design, identification = evidence.design, evidence.main.identification
    within = design.within.rows
    sizes = np.linalg.norm(within, axis=0)
    unseen = null_space(within / np.where(sizes > 0, sizes, 1)) if within.any() else np.eye(len(sizes))
    rests: dict[str, str] = {}
    for place, name in enumerate(design.parameters):
        if family_of(name) == "slope":
            bounded = identification.bound(np.eye(len(sizes))[place]) is Bound.DATA
            rests[name] = PRIOR if not bounded else MEANS if np.abs(unseen[place]).max() > 1e-6 else PATIENTS
    findings.add(tables.INTERACTIONS, ({"quantity": name, "rests_on": on} for name, on in rests.items()))
    names = [name for name, on in rests.items() if on == MEANS and design.covariate_of[name] != BASELINE_RISK]
    if names:
        findings.say(
            f"No patients' data inform {wording.listing(names, most=4)}: only differences between studies' means do, "
            "and those may be confounded.",
            Part.WARNING,
        )


def _warn_of_extrapolation(evidence: AdjustedEvidence, findings: Findings) -> None:
    arms = evidence.arms
    own = np.flatnonzero(~arms.published).tolist()
    for column, name in enumerate(arms.margins) if len(own) else ():
        means = arms.trials.covariates[name]
        values = np.concatenate([means[arm] + arms.spreads[arm].at(0).departures[:, column] for arm in own])
        if np.ptp(values) and ((means < values.min() - 1e-9) | (means > values.max() + 1e-9)).any():
            findings.warn(
                f'A published mean of "{name}" lies outside all the patients\' values, so the adjustment extrapolates. '
                "Check that both tables use the same units."
            )


def _marginal(case: Case[AdjustedModel], level: float) -> Iterator[Row]:
    model, design = case.model, case.model.design
    for at in design.reference, *design.others:
        treatment = design.trials.treatments[at]
        row = case.tag | {"study": design.trials.studies[model.target or 0], "treatment": treatment}
        effect = (
            {}
            if at == design.reference
            else summaries(case.fit.marginals([design.name("marginal", at)]), level)[0]
        )
        risks = summaries(case.fit.marginals(risk_names(model.likelihood, treatment)), level)
        for outcome, risk in zip([*model.data.thresholds] or [""], risks, strict=True):
            limits = {"risk": risk["median"], "risk_lower": risk["lower"], "risk_upper": risk["upper"]}
            yield row | {"outcome": outcome or None} | limits | effect | trust(case.fit.accuracy)
            effect = {}


def _differences(sweep: AdjustedSweep, case: Case[AdjustedModel]) -> Iterator[Row]:
    design, data = case.model.design, case.model.data
    if data.thresholds or data.link is LOG:
        return
    reference = design.trials.treatments[design.reference]
    control, level = f"risk[{reference}]", sweep.question.level
    limits = case.fit[control].quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
    setting = dict(zip(("baseline_risk", "baseline_lower", "baseline_upper"), limits, strict=True))
    for treatment in (design.trials.treatments[at] for at in design.others):
        difference = case.fit.derive(
            lambda draws: np.subtract(*draws.values()), [f"risk[{treatment}]", control]
        )
        yield absolute_row(
            sweep, case, difference, {"treatment": treatment, "comparator": reference} | setting
        )


def _say_marginal(sweep: AdjustedSweep, findings: Findings) -> None:
    arms, loose = sweep.evidence.arms, tables.unbounded_treatments(findings)
    outcome = arms.thresholds[0] if arms.thresholds else None
    rows = findings.rows(tables.MARGINAL, **sweep.primary.tag, reliable=True)
    rows = [row for row in rows if row["outcome"] == outcome and row["treatment"] not in loose]
    if len(rows) < 2:
        return
    noun, scale, unit = ("rate", 1, "") if arms.link is LOG else ("risk", 100, "%")
    noun = f"chance of {outcome} or above" if outcome else noun

    def said(row: Row) -> str:
        numbers = (wording.number(scale * row[key]) + unit for key in ("risk", "risk_lower", "risk_upper"))
        return "{} ({} to {})".format(*numbers) + f" on {row['treatment']}"

    others = [said(row) for row in sorted(rows[1:], key=lambda row: row["risk"])]
    listed = "; ".join(others) if len(others) <= _MOST_SAID else f"from {others[0]} to {others[-1]}"
    findings.say(f"Among the patients of {rows[0]['study']}, the {noun} is {said(rows[0])}; {listed}.")
