"""Results under every prior: the league table, ranks and deviance, with their plot data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.distributions import Distribution, Normal
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.inference.accuracy import Accuracy
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import (
    NetworkCase,
    NetworkEvidence,
    NetworkSweep,
    fit_of,
)
from counterprior.numerics.arrays import Array
from counterprior.stages.curves import density, plotting_grid
from counterprior.stages.estimates import SUMMARIES, summarise
from counterprior.stages.headline import in_sentence
from counterprior.stages.verdict.claims import OVERTURNING_SWING
from counterprior.stages.verdict.doubts import deviance_too_high
from counterprior.stages.verdict.names import analyses

_NAMED_TREATMENTS = 3


def trust(accuracy: Accuracy) -> Row:
    return {"reliable": accuracy.reliable, "note": accuracy.note}


def summaries(batch: Distribution, level: float) -> list[Row]:
    return [dict(zip(SUMMARIES, values, strict=True)) for values in summarise(batch, level).T.tolist()]


def add_results(sweep: NetworkSweep, findings: Findings) -> None:
    evidence = sweep.evidence
    for case in progress.track(sweep.cases, "Summarising"):
        if not evidence.pairwise:
            findings.add(tables.LEAGUE, _league(evidence, case))
            _add_ranks(case, findings, lowest_first=evidence.direction != "higher")
    findings.add(tables.STUDY_ESTIMATES, _own_estimates(sweep.primary, sweep.question.level))
    if sweep.primary.fit.accuracy.reliable:
        if not evidence.pairwise:
            _say_effects(sweep, findings)
        if evidence.design.specification.random:
            _say_heterogeneity(sweep, findings)
            findings.defer("tau", lambda: _tau_curves(sweep))
        _say_misfit(sweep.primary, findings)
    findings.provenance["better"] = evidence.direction


def _league(evidence: NetworkEvidence, case: NetworkCase) -> Iterator[Row]:
    labels, comparisons = evidence.main.trials.treatments, evidence.design.comparisons
    batch, marks = case.fit.marginals(list(comparisons)), evidence.marks()
    chances = {"p_below": batch.cdf(0.0)}
    if "Meaningful" in marks:
        beyond = batch.cdf if evidence.direction == "lower" else batch.sf
        chances["p_meaningful"] = beyond(marks["Meaningful"])
    scale, estimates = "log" if evidence.ratio else "identity", summaries(batch, evidence.question.level)
    for place, (name, (one, other)) in enumerate(comparisons.items()):
        row = case.tag | {
            "quantity": name,
            "treatment": labels[one],
            "comparator": labels[other],
            "scale": scale,
        }
        tails = {key: values[place] for key, values in chances.items()}
        yield row | estimates[place] | tails | trust(case.fit.accuracy)


def _add_ranks(case: NetworkCase, findings: Findings, lowest_first: bool) -> None:
    chances, labels = fit_of(case).rank_probabilities(lowest_first), case.model.trials.treatments
    means, shared = chances @ np.arange(1, len(labels) + 1), trust(case.fit.accuracy)
    for index in np.argsort(means, kind="stable"):
        row = case.tag | {"treatment": labels[index], "first": "lowest" if lowest_first else "highest"}
        sucra = (len(labels) - means[index]) / (len(labels) - 1)
        summary = {"p_first": chances[index, 0], "mean_rank": means[index], "sucra": sucra}
        findings.add(tables.RANKING, [row | summary | shared])
        ranks = enumerate(chances[index].tolist(), 1)
        findings.add(tables.RANKS, (row | {"rank": rank, "probability": p} | shared for rank, p in ranks))


def _own_estimates(case: NetworkCase, level: float) -> Iterator[Row]:
    """Each study's large-sample estimate."""
    model = case.model
    outcome, (one, other) = model.trials.outcome, np.transpose(list(model.design.study_effects.values()))
    errors = np.sqrt(outcome.variance[other] + outcome.variance[one])
    estimates = Normal(outcome.estimate[other] - outcome.estimate[one], errors)
    for name, summary in zip(model.design.study_effects, summaries(estimates, level), strict=True):
        yield {"quantity": name, **summary}


def _say_effects(sweep: NetworkSweep, findings: Findings) -> None:
    evidence, tag, label = sweep.evidence, sweep.primary.tag, findings.label("effect")
    reference = evidence.main.trials.treatments[evidence.design.reference]
    against = {row["treatment"]: row for row in findings.rows(tables.LEAGUE, comparator=reference, **tag)}
    loose = tables.unbounded_treatments(findings)
    ranking = findings.rows(tables.RANKING, **tag)
    shown = [against[row["treatment"]] for row in ranking if row["treatment"] in against.keys() - set(loose)]
    if shown:
        findings.say(
            f'Under the {"primary " if len(sweep.community) > 1 else ""}prior, "{sweep.primary.prior}", the '
            f"{in_sentence(label.title)} against {reference} "
            f"({wording.given(100 * sweep.question.level)}% credible interval) {_sides(sweep, shown, label)}."
        )
    if evidence.direction and not loose:
        first = max(ranking, key=lambda row: row["p_first"])
        name, chance = first["treatment"], wording.percent(first["p_first"])
        if tables.has_leader(findings, tag):
            findings.say(
                f"{name[:1].upper()}{name[1:]} is likeliest to be the most effective on this outcome ({chance})"
                f"{_where_it_falls(sweep, findings, first)}."
            )
        else:
            findings.say(f"No treatment has more than a {chance} chance of being the most effective.")


def _where_it_falls(sweep: NetworkSweep, findings: Findings, first: Row) -> str:
    rows = findings.rows(tables.RANKING, treatment=first["treatment"], reliable=True)
    if not (fallen := [row for row in rows if first["p_first"] - row["p_first"] > OVERTURNING_SWING]):
        return ""
    named = analyses(sweep, [(row["prior"], row["likelihood"]) for row in fallen])
    return (
        f", but that falls to {wording.percent(max(row['p_first'] for row in fallen))} or less under {named}"
    )


def _sides(sweep: NetworkSweep, rows: list[Row], label: Label) -> str:
    """The treatments that clearly differ from the reference, either way, and then the rest. `rows` are by rank."""
    certainty, direction = sweep.question.certainty, sweep.evidence.direction
    lower = [row for row in rows if row["p_below"] >= certainty]
    higher = [row for row in rows if row["p_below"] <= 1 - certainty]
    unclear = [row for row in rows if 1 - certainty < row["p_below"] < certainty]
    ahead, behind = (higher, lower) if direction == "higher" else (lower, higher)
    words = ("benefit", "harm") if direction else ("a decrease", "an increase")
    with_figures = _NAMED_TREATMENTS - bool(ahead and behind)

    def listed(own: list[Row], figures: int) -> str:
        named = [
            f"{row['treatment']} at {wording.estimate(row['median'], row['lower'], row['upper'], label)}"
            for row in own[:figures]
        ]
        rest = [row["treatment"] for row in own[figures:]]
        if len(rest) > _NAMED_TREATMENTS:
            rest = [f"{len(rest):,} {'others' if named else 'treatments'}"]
        return wording.listing([*named, *rest])

    clauses = [
        f"{word} for {listed(own, with_figures)}"
        for word, own in zip(words, (ahead, behind[::-1]), strict=True)
        if own
    ]
    if unclear:
        few = len(rows) <= _NAMED_TREATMENTS + (not clauses)
        clauses.append(f"no clear difference for {listed(unclear, len(unclear) if few else 0)}")
    return f"shows {'; '.join(clauses)}"


def _say_heterogeneity(sweep: NetworkSweep, findings: Findings) -> None:
    rows = findings.rows(POSTERIOR, quantity="tau", likelihood=sweep.primary.likelihood, reliable=True)
    first, medians = rows[0], [row["median"] for row in rows]
    spread = (
        f", and from {wording.number(min(medians), 2)} to {wording.number(max(medians), 2)} across the priors"
    )
    findings.say(
        f"The between-study SD, τ, is {wording.estimate(first['median'], first['lower'], first['upper'])}"
        f"{spread if rows[1:] else ''}.",
        Part.DETAIL,
    )
    for row in findings.rows(POSTERIOR, quantity="predicted", **sweep.primary.tag):
        label = findings.label("effect")
        findings.say(
            f"In a new study, the {in_sentence(label.title)}'s "
            f"{wording.given(100 * sweep.question.level)}% interval is "
            f"{wording.interval(row['lower'], row['upper'], label)}.",
            Part.HANGS_ON,
        )


def _say_misfit(case: NetworkCase, findings: Findings) -> None:
    deviance = fit_of(case).deviance
    if deviance_too_high(deviance.residual, deviance.points):
        advice = " The studies differ more than a common effect allows, so its intervals are too narrow."
        findings.say(
            f"The model fits poorly: its residual deviance is {deviance.residual:,.0f} on "
            f"{deviance.points:,} data points.{'' if 'tau' in case.fit else advice}",
            Part.WARNING,
        )


def _tau_curves(sweep: NetworkSweep) -> dict[str, Any]:
    cases = [case for case in sweep.prior_cases if case.fit.accuracy.reliable]
    x = plotting_grid([case.fit["tau"] for case in cases], {"": 0.0}, margin=0.1)
    x = x[x > 0]
    priors = {case.prior: case.prior_fit["tau"] for case in cases}
    return {
        "x": x,
        "priors": {name: prior.pdf(x) if prior.proper else None for name, prior in priors.items()},
        "posteriors": {case.prior: _density_from_zero(case.fit["tau"], x) for case in cases},
    }


def _density_from_zero(tau: Distribution, x: Array) -> Array:
    """Smoothing would spill some of the draws below zero, so that part is folded back."""
    return density(tau, x) + density(tau, -x[::-1])[::-1]
