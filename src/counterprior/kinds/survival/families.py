"""The stage that compares the families: their fit, their average, and what lies beyond the follow-up."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.effect_priors import cite_priors
from counterprior.analysis.question import texts_in
from counterprior.distributions import WeightedDraws
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.survival.defaults import POOR_FIT
from counterprior.kinds.survival.evidence import SurvivalSweep
from counterprior.kinds.survival.tables import (
    EXTRAPOLATION,
    FAMILY_FIT,
    HAZARD_RATIO,
    MISFIT,
    MODEL_AVERAGE,
    UNCERTAINTY,
)
from counterprior.models.base import family_of
from counterprior.models.general import GeneralFit
from counterprior.models.survival.model import SurvivalModel
from counterprior.models.survival.projection import arm_and_time, survival_name
from counterprior.numerics.arrays import floats
from counterprior.priors.language import parsed
from counterprior.stages.estimates import summary_columns

SurvivalCase = Case[SurvivalModel]

_AVERAGED = ("difference", "rmst", "life_years", "life_years_difference", "survival", "survival_difference")
_LOOSE_Q = 0.75  # a posterior SD that spans the Weibull and the log-normal
_PLATEAU = 0.5  # the chance of a Gompertz that never reaches zero, from which it is noted
_TSD_14 = "Latimer N. NICE DSU Technical Support Document 14. 2011."


def sampled(case: SurvivalCase) -> GeneralFit:
    assert isinstance(case.fit, GeneralFit)
    return case.fit


def compare_families(sweep: SurvivalSweep, findings: Findings) -> None:
    cite_priors(sweep, findings)
    findings.describe_method(
        f"Survival was averaged over the trial's patients, and the {sweep.evidence.gain} was the difference "
        f"in its mean to {sweep.evidence.clock.said(sweep.evidence.outlook.horizon)}. "
        "Families were weighted by their AIC, and proportional hazards were tested by the "
        "scaled Schoenfeld residuals of Cox's model.",
        _TSD_14,
    )
    weights = _add_fits(sweep, findings)
    if len(weights) > 1:
        findings.add(MODEL_AVERAGE, _averages(sweep, weights))
    findings.add(EXTRAPOLATION, (row for case in sweep.cases for row in _parts(case)))
    findings.add(UNCERTAINTY, _variances(sweep))
    _check_proportional(sweep, findings)
    _withhold_beyond(sweep, findings)
    if sweep.primary.fit.accuracy.reliable and len(sweep.evidence.patients.arms) == 2:
        _say_families(sweep, findings)
        _say_beyond(sweep, findings)
        _say_ratio(sweep, findings)


def _add_fits(sweep: SurvivalSweep, findings: Findings) -> dict[SurvivalCase, float]:
    """Akaike's weights, times the chance that each family gives to what is believed."""
    rows: dict[SurvivalCase, Row] = {}
    support, events = {}, sweep.evidence.patients.events.sum()
    for case in sweep.likelihood_cases:
        accuracy = case.fit.accuracy
        row = rows[case] = {"likelihood": case.likelihood, "reliable": accuracy.reliable}
        try:
            if not accuracy.reliable:
                raise NotAvailable(accuracy.note)
            score = case.model.score(sampled(case))
            support[case] = _log_belief(case) - score.aic / 2
        except NotAvailable as reason:
            row["note"] = f"{case.likelihood}: {reason} It has no weight."
            continue
        bic = score.parameters * np.log(events) - 2 * score.log_likelihood
        row |= {**vars(score), "aic": score.aic, "bic": bic, "note": _caution(case)}
    shares = np.exp(floats(list(support.values())) - max(support.values(), default=0))
    weights = dict(zip(support, (shares / shares.sum()).tolist(), strict=True))
    findings.add(FAMILY_FIT, (row | {"weight": weights.get(case)} for case, row in rows.items()))
    scores = {case: row["aic"] for case, row in rows.items() if "aic" in row}
    for case, aic in scores.items():
        excess = aic - min(scores.values())
        findings.add(MISFIT, [{**case.tag, "excess_aic": excess, "flagged": excess > POOR_FIT}])
    return weights


def _log_belief(case: SurvivalCase) -> float:
    if not (beliefs := {name: prior for name, prior in case.priors.items() if arm_and_time(name)}):
        return 0.0
    fit = case.model.fit({name: prior for name, prior in case.priors.items() if name not in beliefs})
    density = np.exp(sum(prior.log_pdf(fit.values[name]) for name, prior in beliefs.items()))
    return float(np.log(max(fit.weights @ np.nan_to_num(density, posinf=0), 1e-300)))


def _caution(case: SurvivalCase) -> str | None:
    fit, form = case.fit, case.model.form
    shapes = {name: [fit[each] for each in fit.names if family_of(each) == name] for name in ("shape", "q")}
    if any(each.sd > _LOOSE_Q for each in shapes["q"]):
        return f"{case.likelihood}: the data hardly determine q, so its prior sets the tail."
    falls = form.family == "gompertz" and any(each.cdf(0) > _PLATEAU for each in shapes["shape"])
    if falls and not case.model.projection.background:
        return f"{case.likelihood}: its curve never reaches zero, as if some patients lived for ever."
    if form.family == "piecewise":
        return (
            f"{case.likelihood}: the fit is at the posterior mean, with the effective number of parameters."
        )
    return None


def _averages(sweep: SurvivalSweep, weights: Mapping[SurvivalCase, float]) -> Iterator[Row]:
    fits = {sampled(case): weight for case, weight in weights.items() if weight > 1e-5}
    joint = np.concatenate([weight * fit.weights for fit, weight in fits.items()])
    for name in (name for name in sweep.evidence.reported(sweep.primary.fit) if family_of(name) in _AVERAGED):
        mixed = WeightedDraws(np.concatenate([fit.values[name] for fit in fits]), joint / joint.sum())
        chance = {"above_zero": mixed.sf(0)} if "difference" in family_of(name) else {}
        yield {"quantity": name, **summary_columns(mixed, sweep.question.level), **chance}


def _parts(case: SurvivalCase) -> Iterator[Row]:
    patients = case.model.patients
    for arm, name in list(enumerate(patients.arms))[1:]:
        within, beyond = (
            float(case.fit[patients.against_control(f"difference_{part}", arm)].mean)
            for part in ("within", "beyond")
        )
        beyond = beyond if case.model.study.outlook.horizon > patients.follow_up else 0.0
        row = {**case.tag, "arm": name, "gain": within + beyond, "within": within, "beyond": beyond}
        if within * beyond >= 0 and within + beyond:
            row["share_beyond"] = abs(beyond / (within + beyond))
        else:
            row["note"] = "Differences of opposite signs in the two periods have no shares."
        yield row | {"reliable": case.fit.accuracy.reliable}


def _variances(sweep: SurvivalSweep) -> Iterator[Row]:
    by_family = [
        [c for c in sweep.cases if c.likelihood == name and c.fit.accuracy.reliable]
        for name in sweep.likelihoods
    ]
    # A family that lacks a prior would pass that prior's pull off as its own.
    complete = [cases for cases in by_family if len(cases) == len(sweep.community)]
    for name in sweep.evidence.headline(sweep.primary.fit) if len(complete) > 1 else ():
        means = floats([[case.fit[name].mean for case in cases] for cases in complete])
        data = np.mean([[case.fit[name].sd ** 2 for case in cases] for cases in complete])
        parts = {"family": means.mean(axis=1).var(), "prior_choice": means.var(axis=1).mean(), "data": data}
        total = sum(parts.values())
        with np.errstate(invalid="ignore"):
            shares = {source: part / total for source, part in parts.items()}
        yield {"quantity": name, "sd": np.sqrt(total), **shares}


def _check_proportional(sweep: SurvivalSweep, findings: Findings) -> None:
    evidence, cox = sweep.evidence, sweep.evidence.cox
    for arm, estimate, se in zip(evidence.patients.arms[1:], cox.estimate, cox.se, strict=True):
        found = (
            {"log_hr": estimate, "se": se}
            if cox.bounded
            else {"note": "The data do not bound the hazard ratio."}
        )
        findings.add(HAZARD_RATIO, [{"arm": arm, "proportional_p": cox.proportional_p, **found}])
    if evidence.proportional:
        return
    reason = f"the hazards are not proportional (p {_p(cox.proportional_p)})"
    if sweep.primary.model.form.separate:
        findings.say(f"T{reason[1:]}, so each arm has its own curve.", Part.WARNING)
    else:
        findings.say(f"T{reason[1:]}, but the primary curves suppose one lasting effect.", Part.WARNING)
    for name in "effect", "ratio":
        findings.withhold(name, reason, "Next, judge the arms by curves of their own, and not by one ratio.")
    if not any(case.model.form.separate for case in sweep.cases):
        findings.withhold(
            None, "no family gave each arm its own curve", "Next, add families with separate=true."
        )


def _p(value: float | None) -> str:
    text = wording.probability(value)
    return text.replace("<", "< ") if text.startswith("<") else f"= {text}"


def _withhold_beyond(sweep: SurvivalSweep, findings: Findings) -> None:
    evidence = sweep.evidence
    end, arms = evidence.patients.follow_up, evidence.patients.arms
    names = ["difference", "difference_beyond", "rmst", "life_years", "life_years_difference"]
    names = names if evidence.extrapolates else []
    late = [time for time in evidence.outlook.times if time > end]
    names += [survival_name(arm, time) for arm in arms for time in late]
    names += [
        name for time in late for name in evidence.patients.comparisons("survival_difference", f"{time:.10g}")
    ]
    names += [name for name in _named(sweep) if (parts := arm_and_time(name)) and parts[1] > end]
    medians = findings.rows(POSTERIOR, **sweep.primary.tag)
    reason = f"no trial data test the curves beyond {evidence.clock.said(end)}"
    if any(family_of(row["quantity"]) == "median" and (row["median"] or np.inf) > end for row in medians):
        reason = (
            reason
            if names
            else f"a median time is extrapolated beyond the follow-up of {evidence.clock.said(end)}"
        )
        names += ["median", "median_difference"]
    study = evidence.study
    advice = (
        "Next, ask clinicians which of the curves are plausible at the horizon, and how long the effect lasts."
        if study.registry or evidence.beliefs
        else "Next, bring in a registry or experts' beliefs about long-term survival."
    )
    for name in dict.fromkeys(names):
        findings.withhold(name, reason, advice)


def _named(sweep: SurvivalSweep) -> Iterator[str]:
    for text in texts_in(sweep.spec.model_dump(include={"question", "quantities", "decision"})):
        with suppress(InputError):
            yield from parsed(text).names


def _say_beyond(sweep: SurvivalSweep, findings: Findings) -> None:
    evidence, row = sweep.evidence, findings.rows(EXTRAPOLATION, **sweep.primary.tag)[0]
    if not evidence.extrapolates:
        return
    where = f"beyond the follow-up of {evidence.clock.said(evidence.patients.follow_up)}"
    if (share := row.get("share_beyond")) is not None:
        sentence = f"Of the expected {evidence.gain if row['gain'] > 0 else evidence.loss}, {share:.0%} lies {where}."
    else:
        beyond, within = wording.number(row["beyond"]), wording.number(row["within"])
        sentence = f"The expected {evidence.gain} is {beyond} {where}, but {within} within it."
    findings.say(sentence, Part.HANGS_ON, lead=True)


def _say_families(sweep: SurvivalSweep, findings: Findings) -> None:
    rows = findings.rows(POSTERIOR, prior=sweep.primary.prior, quantity="difference", reliable=True)
    poor = [row["likelihood"] for row in findings.rows(MISFIT, flagged=True)]
    if sweep.primary.likelihood in poor:
        findings.say(
            f'The primary family, "{sweep.primary.likelihood}", fits far worse than another.', Part.WARNING
        )
    # A family too rigid for both a trial and a registry bends the effect to make up for it.
    kept = [row for row in rows if not (sweep.primary.model.registry and row["likelihood"] in poor)]
    if len(rows) > len(kept) == 1:
        findings.say(
            f'Only "{kept[0]["likelihood"]}" fits both the trial and the registry.', Part.HANGS_ON, lead=True
        )
    rows, which = kept, "families" if kept == rows else "families that fit"
    if len(rows) < 2:
        return
    low, high = (extreme(rows, key=lambda row: row["median"]) for extreme in (min, max))
    sentence = (
        f"Across {len(rows)} {which} the {sweep.evidence.gain} runs from "
        f"{wording.number(low['median'])} to {wording.number(high['median'])}"
    )
    for row in findings.rows(MODEL_AVERAGE, quantity="difference"):
        sentence += f"; weighted by fit, {wording.number(row['median'])}"
    findings.say(f"{sentence}.", Part.HANGS_ON, lead=True)
    for row in findings.rows(UNCERTAINTY):
        findings.say(
            f"Of the variance of the {sweep.evidence.gain}, {row['family'] or 0:.0%} comes from the choice of family, "
            f"{row['prior_choice'] or 0:.0%} from the choice of prior "
            f"and {row['data'] or 0:.0%} from the limits of the data.",
            Part.DETAIL,
        )


def _say_ratio(sweep: SurvivalSweep, findings: Findings) -> None:
    model = sweep.primary.model
    if model.form.separate:
        return
    row = findings.rows(POSTERIOR, **sweep.primary.tag, quantity="ratio")[0]
    values = row["median"], row["lower"], row["upper"]
    if model.hazard.proportional:
        noun = "ratio of the excess hazards" if model.projection.background else "hazard ratio"
    elif model.projection.background:  # which is not stretched, so that there is no one ratio of times
        noun = "acceleration factor"
    else:
        noun, values = "time ratio", (1 / row["median"], 1 / row["upper"], 1 / row["lower"])
    findings.say(f'Under the family "{sweep.primary.likelihood}", the {noun} is {wording.estimate(*values)}.')
