"""Effects that a clinician reads, what missing outcomes could do to them, and what the priors say of R²."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from counterprior.analysis.question import NON_INFERIORITY
from counterprior.decision.sample import joint_sample
from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.absolute import ABSOLUTE
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.regression.description import MEANS, arm_names
from counterprior.kinds.regression.evidence import RegressionSweep
from counterprior.kinds.regression.tables import R_SQUARED
from counterprior.models.base import Draws
from counterprior.models.regression.families import Ordinal
from counterprior.numerics.arrays import Array, floats
from counterprior.stages.absolute import absolute_row, add_at_baseline_risk, number_needed
from counterprior.stages.missing import Measure, MissingOutcomes, add_missing


def interval_columns(sweep: RegressionSweep, distribution: Distribution, prefix: str = "") -> Row:
    level = sweep.question.level
    found = distribution.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
    return {f"{prefix}{name}": value for name, value in zip(("median", "lower", "upper"), found, strict=True)}


def add_absolute_effects(sweep: RegressionSweep, findings: Findings) -> None:
    evidence, form = sweep.evidence, sweep.evidence.reading.outcome.form
    pairs = {
        name: {} if name == "effect" else {"treatment": arm, "comparator": evidence.arms[0]}
        for name, arm in zip(evidence.effects, evidence.arms[1:], strict=True)
    }
    if sweep.question.baseline_risk is not None:
        add_at_baseline_risk(sweep, findings, evidence.measure, evidence.noun.lower(), pairs)
    elif form == "binary":
        for (name, pair), case in product(pairs.items(), sweep.cases):
            difference = case.fit[name.replace("effect", "difference", 1)]
            findings.add(ABSOLUTE, [absolute_row(sweep, case, difference, {**pair, "baseline_risk": None})])
    rows = {row["quantity"]: row for row in findings.rows(POSTERIOR, **sweep.primary.tag, reliable=True)}
    if len(evidence.arms) != 2 or not rows:
        return
    means = [
        f"{wording.amount(rows[f'arm[{arm}]']['median'], findings.label('arm'))} on {name}"
        for arm, name in zip(evidence.arms, arm_names(evidence.reading), strict=True)
    ]
    median, lower, upper = (rows["difference"][key] for key in ("median", "lower", "upper"))
    gap = ""
    if form == "binary":
        gap = f", a difference of {wording.estimate(100 * median, 100 * lower, 100 * upper)} points"
        if lower * upper > 0:
            gap += f": {number_needed(median, sweep)}"
    elif evidence.family.link != "identity":
        gap = f", a difference of {wording.estimate(median, lower, upper)}"
    findings.say(f"The {MEANS[form]} is {means[1]} and {means[0]}{gap}.")


def tip_missing(sweep: RegressionSweep, findings: Findings) -> None:
    """Patients who lack a covariate count as missing too, since the analysis sees nothing of them."""
    evidence, reading = sweep.evidence, sweep.evidence.reading
    lost, form, y = sum(reading.left_out.values()), reading.outcome.form, reading.outcome.y
    if not evidence.arms or not np.any(lost):
        return
    measures: dict[str, Measure] = {"binary": "odds ratio", "count": "rate ratio"}
    bounds, link = (-math.inf, math.inf), np.log if evidence.ratio else floats
    if isinstance(evidence.family, Ordinal):
        y, bounds = evidence.family.scores[y.astype(int)], tuple(evidence.family.scores[[0, -1]])
    if form in ("binary", "ordinal"):
        link = partial(_logit_between, *(bounds if form == "ordinal" else (0, 1)))
    means = np.bincount(reading.arms.codes, y) / reading.sizes
    counts = zip(evidence.arms, np.asarray(lost).tolist(), (lost + reading.sizes).tolist(), strict=True)
    missing = MissingOutcomes(
        {arm: (count, total) for arm, count, total in counts},
        measures.get(form, "rate ratio" if evidence.family.link == "log" else "difference"),
        sd=float(np.std(y - means[reading.arms.codes])) or 1,
        bounds=bounds,
        noun=reading.noun,
        claims=[text for title, text in evidence.statements().items() if title.startswith(NON_INFERIORITY)],
        restate=_restater(sweep, link),
    )
    add_missing(sweep, findings, missing)


def _logit_between(lowest: float, highest: float, mean: Array) -> Array:
    return floats(np.log(np.maximum(mean - lowest, 1e-300) / np.maximum(highest - mean, 1e-300)))


def _restater(sweep: RegressionSweep, link: Callable[[Array], Array]) -> Callable[[Draws, Draws], Draws]:
    """The effects that go with shifted means. A conditional effect is a steady multiple of the marginal one."""
    (control, *others), sample = (
        (f"arm[{arm}]" for arm in sweep.evidence.arms),
        joint_sample(sweep.primary.fit, {}, 0),
    )
    pairs, multiples = list(zip(sweep.evidence.effects, others, strict=True)), {}
    for effect, arm in pairs:
        marginal = link(sample.draws[arm]) - link(sample.draws[control])
        multiples[effect] = (
            sample.weights @ (sample.draws[effect] * marginal) / (sample.weights @ marginal**2)
        )

    def restate(draws: Draws, shifted: Draws) -> Draws:
        found, means = {}, {name: shifted.get(name, draws[name]) for name in (control, *others)}
        for effect, arm in pairs:
            change = link(means[arm]) - link(draws[arm]) - link(means[control]) + link(draws[control])
            found[effect], index = draws[effect] + multiples[effect] * change, effect.removeprefix("effect")
            found[f"difference{index}"] = means[arm] - means[control]
            found |= {f"ratio{index}": np.exp(found[effect])} if sweep.evidence.ratio else {}
        return found

    return restate


def add_r_squared(sweep: RegressionSweep, findings: Findings) -> None:
    for case in (case for case in sweep.prior_cases if "r2" in case.fit):
        row: Row = {**case.tag, "posterior": case.fit["r2"].median if case.fit.accuracy.reliable else None}
        try:
            (prior := case.prior_fit["r2"]).require_proper()
            row |= {**interval_columns(sweep, prior), "above_0.9": prior.sf(0.9), "note": None}
        except NotAvailable as reason:
            row |= dict.fromkeys(("median", "lower", "upper", "above_0.9")) | {"note": str(reason)}
        findings.add(R_SQUARED, [row])
