"""Does each likelihood describe the data? Predictive checks, proportional odds, and influential rows."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from counterprior.analysis.case import Case
from counterprior.checks.predictive import predictive_checks
from counterprior.distributions import Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.kinds.regression.effects import interval_columns
from counterprior.kinds.regression.evidence import RegressionSweep
from counterprior.kinds.regression.features import TITLES, features, in_words
from counterprior.kinds.regression.tables import CUTS, INFLUENTIAL, PREDICTIVE
from counterprior.models.base import family_of
from counterprior.models.general.values import Rows
from counterprior.models.regression.families import Binomial
from counterprior.models.regression.model import RegressionModel
from counterprior.numerics.arrays import Array, floats

_DRAWS, _AT_ONCE = 512, 500_000
_MOST_CUTS = 12


def criticise(sweep: RegressionSweep, findings: Findings) -> None:
    for case in (case for case in sweep.likelihood_cases if case.fit.accuracy.reliable):
        simulate = partial(_simulate, case, np.random.default_rng(sweep.spec.seed))
        statistics = features(sweep.evidence.reading, _fitted(case))
        checks = predictive_checks(case.model.patients.y, simulate, statistics) if statistics else {}
        for name, check in checks.items():
            row = {"statistic": name, "title": TITLES[name], **vars(check), "flagged": check.flagged}
            findings.add(PREDICTIVE, [case.tag | row])
        if faults := [
            in_words(name, sweep.evidence.reading) for name, check in checks.items() if check.flagged
        ]:
            features_missed = wording.listing(faults[:2], joiner="or the")
            sentence = f'The likelihood "{case.likelihood}" cannot reproduce the {features_missed}.'
            findings.say(sentence, Part.HANGS_ON if case is sweep.primary else Part.DETAIL)
    if findings.rows(PREDICTIVE, **sweep.primary.tag, statistic="proportional", flagged=True):
        advice = "Next, report the effect at each division of the categories."
        findings.withhold(None, "the effect differs with where the categories are divided", advice)
    if findings.rows(PREDICTIVE):
        findings.describe_method(
            "Each likelihood was checked by comparing features of the data with their values in data sets simulated "
            "from its posterior, under the primary prior."
        )


def _simulate(case: Case[RegressionModel], rng: np.random.Generator, count: int) -> Array:
    return case.model.replicate(case.fit.draws(count, rng), rng)


def _fitted(case: Case[RegressionModel]) -> Array:
    """Each row's mean at the parameters' medians, in an average group."""
    model, patients = case.model, case.model.patients
    names = [name for name in case.fit.names if family_of(name) not in ("arm", "difference")]
    medians = {name: floats([case.fit[name].median]) for name in names}
    eta = patients.matrix @ floats([medians[name][0] for name in patients.names]) + medians.get(
        "intercept", 0
    )
    return floats(
        model.family.mean((eta + (0 if patients.offset is None else patients.offset))[None], medians)[0]
    )


def add_cuts(sweep: RegressionSweep, findings: Findings) -> None:
    """Under proportional odds, a binary model at each division of the categories has the same effect."""
    evidence, case = sweep.evidence, sweep.primary
    categories, link = evidence.reading.outcome.categories, evidence.family.link
    if not evidence.arms or not 2 < len(categories) <= _MOST_CUTS or link == "cloglog":
        return
    for place, category in enumerate(categories[:-1]):
        model = RegressionModel(
            replace(evidence.patients, y=floats(evidence.patients.y > place)), Binomial(link)
        )
        with suppress(InputError, NotAvailable):
            fit = model.fit(
                {**case.priors, "intercept": Normal(0, 5), **dict.fromkeys(evidence.effects, Normal(0, 2.5))}
            )
            for arm, name in zip(evidence.arms[1:], evidence.effects, strict=True):
                row = {"arm": arm, "above": category, "reliable": fit.accuracy.reliable}
                findings.add(CUTS, [case.tag | row | interval_columns(sweep, fit[name])])


def add_influence(sweep: RegressionSweep, findings: Findings) -> None:
    """To first order, leaving a row out moves a mean by minus its covariance with that row's log likelihood.

    That ranks the rows, and the first few are refitted without.
    """
    case, reading, conclusion = sweep.primary, sweep.evidence.reading, sweep.conclusion
    if not (case.fit.accuracy.reliable and sweep.spec.checks.run) or not reading.has_row_for_each:
        return
    rng, names, size = (
        np.random.default_rng(sweep.spec.seed),
        sweep.evidence.headline(case.fit),
        len(reading.lines),
    )
    draws, step = case.fit.draws(_DRAWS, rng), max(_AT_ONCE // size, 1)
    scores = floats([(draws[name] - draws[name].mean()) / draws[name].std() for name in names])
    chunks = (slice(start, start + step) for start in range(0, _DRAWS, step))
    moves = np.abs(sum(scores[:, each] @ case.model.pointwise(Rows(draws, each), rng) for each in chunks))
    rows: list[Row] = []
    for place in np.argsort(-moves.max(axis=0))[: 3 if size < 10_000 else 1]:
        name = names[int(moves[:, place].argmax())]
        with suppress(InputError, NotAvailable):
            fit = case.model.only(np.arange(size) != place).fit(case.priors)
            row: Row = {"quantity": name, "row": int(reading.lines[place]), "reliable": fit.accuracy.reliable}
            row["shift"] = (fit[name].mean - case.fit[name].mean) / case.fit[name].sd
            if conclusion:
                before, after = (sweep.probability(each, conclusion) for each in (case.fit, fit))
                changes = (before >= sweep.question.certainty) != (after >= sweep.question.certainty)
                row |= {"probability": after, "changes_conclusion": changes}
            rows.append(case.tag | row | interval_columns(sweep, fit[name]))
    findings.add(INFLUENTIAL, sorted(rows, key=lambda row: -abs(row["shift"])))
    for row in findings.rows(INFLUENTIAL, changes_conclusion=True, reliable=True)[:1]:
        findings.say(f"The conclusion changes without row {row['row']:,} of the table alone.", Part.HANGS_ON)
