"""Which comparisons and ranks change with the prior, and what the priors themselves call for."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from counterprior.checks.distance import centre_and_spread
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkCase, NetworkSweep, fit_of
from counterprior.models.base import family_of
from counterprior.priors.heterogeneity import SOURCES
from counterprior.stages.verdict.movement import MOVED

_MOVED_RANK = 0.5
_CLEAR_RANK_GAP = 0.1  # in mean rank: below it, two treatments are tied


def compare_priors(sweep: NetworkSweep, findings: Findings) -> None:
    _comment_on_priors(sweep, findings)
    if sweep.evidence.pairwise:
        return
    cases = [case for case in sweep.prior_cases if case.fit.accuracy.reliable]
    if len(cases) > 1 and cases[0] is sweep.primary:
        _compare_comparisons(sweep, cases, findings)
        _compare_ranks(cases, findings)


def compare_references(sweep: NetworkSweep, findings: Findings) -> None:
    if sweep.evidence.pairwise:
        return
    for case in (case for case in sweep.prior_cases if case.fit.accuracy.reliable):
        findings.add(tables.REFERENCE_CHOICE, _other_references(case))
    if moved := findings.rows(tables.REFERENCE_CHOICE, flagged=True):
        worst = max(moved, key=lambda row: row["shift"])
        priors = wording.listing(
            [f'"{name}"' for name in dict.fromkeys(row["prior"] for row in moved)], most=3
        )
        findings.say(
            f"The choice of reference treatment matters under {priors}, since the prior "
            "sits on effects against it: with "
            f"{worst['reference']} as the reference, {findings.label(worst['quantity']).title} moves by "
            f"{wording.number(worst['shift'], 2)} posterior SDs.",
            Part.HANGS_ON,
        )


def _comment_on_priors(sweep: NetworkSweep, findings: Findings) -> None:
    evidence, informative = sweep.evidence, []
    for case in sweep.prior_cases:
        effects = {
            name: prior
            for name, prior in case.priors.items()
            if family_of(name) in ("effect", "component") and prior.proper
        }
        ours = case.prior in evidence.comparison.margin_priors() and case.prior not in sweep.spec.priors
        if not ours and any(
            centre_and_spread(each)[1] < 2 * evidence.defaults.unit for each in effects.values()
        ):
            informative.append(f'"{case.prior}"')
        for name, prior in effects.items():
            if prior.support[0] >= 0:
                findings.warn(
                    f'The prior "{case.prior}" allows {name} only one sign. If it was meant for the '
                    "heterogeneity, put it on tau."
                )
        for recipe, source in SOURCES.items():
            if f"{recipe}(" in case.definitions.get("tau", ""):
                findings.describe_method(
                    f"A prior on the between-study SD came from the table of {recipe.capitalize()} and others.",
                    source,
                )
    if informative:
        findings.warn(
            f"{wording.listing(informative)} put{'' if informative[1:] else 's'} an informative "
            "prior on a relative effect. NICE "
            "wants a special justification for that: give its source, and show the results without it."
        )
    if all(case.model.trials.relative for case in sweep.cases) and any(
        "baseline" in member.on for member in sweep.spec.priors.values()
    ):
        findings.warn(
            "The prior on baseline was not used: studies that give contrasts have no baselines, so none was applied."
        )


def _compare_comparisons(sweep: NetworkSweep, cases: list[NetworkCase], findings: Findings) -> None:
    certainty, names = sweep.question.certainty, [case.prior for case in cases]
    by_case = [findings.rows(tables.LEAGUE, **case.tag) for case in cases]
    rows = []
    for same in zip(*by_case, strict=True):
        chances, medians, lowers, uppers = (
            np.array([row[key] for row in same]) for key in ("p_below", "median", "lower", "upper")
        )
        clear = (chances >= certainty).astype(int) - (chances <= 1 - certainty)
        widths = np.maximum(uppers - lowers, 1e-300)
        spread = same[0]["sd"] if np.isfinite(same[0]["sd"]) else widths[0] / 4
        row = {"likelihood": cases[0].likelihood, "quantity": same[0]["quantity"]}
        row |= {
            "conclusion_changes": len(set(clear)) > 1,
            "clear_under": "; ".join(compress(names, clear)) or None,
        }
        row |= {"shift": np.ptp(medians) / max(spread, 1e-300), "width_ratio": widths.max() / widths.min()}
        rows.append(row)
    findings.add(tables.PRIOR_DEPENDENCE, rows)


def _compare_ranks(cases: list[NetworkCase], findings: Findings) -> None:
    """Two treatments change places only if the priors put them clearly in opposite orders."""
    labels = cases[0].model.trials.treatments
    by_case = [
        {row["treatment"]: row["mean_rank"] for row in findings.rows(tables.RANKING, **case.tag)}
        for case in cases
    ]
    ranks = np.array([[means[label] for label in labels] for means in by_case])
    gaps = ranks[:, :, None] - ranks[:, None, :]
    swaps = (gaps.max(axis=0) > 0) & (gaps.min(axis=0) < 0) & (np.ptp(gaps, axis=0) > _CLEAR_RANK_GAP)
    if not swaps.any():
        most = int(np.ptp(ranks, axis=0).argmax())
        if np.ptp(ranks[:, most]) < _MOVED_RANK:
            findings.say(
                "The order of the treatments is the same under every prior, apart from near ties.",
                Part.DETAIL,
            )
        else:
            span = f"{ranks[:, most].min():.1f} to {ranks[:, most].max():.1f}"
            findings.say(
                f"The ranks depend on the prior: the mean rank of {labels[most]} runs from {span}.",
                Part.HANGS_ON,
            )
        return
    leaders = list(dict.fromkeys(ranks.argmin(axis=1).tolist()))
    first = (
        f"the first is {wording.listing([labels[index] for index in leaders], joiner='or')}"
        if leaders[1:]
        else f"{labels[leaders[0]]} is always first"
    )
    if not any(tables.has_leader(findings, case.tag) for case in cases):
        first = "no treatment leads"
    movers = [labels[index] for index in np.argsort(ranks[0]) if swaps[index].any()]
    findings.say(
        f"The ranks of {wording.listing(movers, most=4)} change with the prior; {first}.", Part.HANGS_ON
    )


def _other_references(case: NetworkCase) -> Iterator[Row]:
    """Refit against two other references: the next most studied treatment, and the most extreme."""
    model, fit = case.model, fit_of(case)
    design, priors = model.design, set(fit.posterior.assumed.effects)
    if design.covariate_of or design.specification.components or len(design.others) < 2 or len(priors) > 1:
        return
    if (
        not (prior := priors.pop()).proper
        or "effect" not in case.priors
        or abs(prior.median) > 1e-6 * centre_and_spread(prior)[1]
    ):
        return
    names = list(design.comparisons)
    centre, spread = centre_and_spread(fit.marginals(names))
    sizes = np.hypot(centre, spread)[: len(design.others)]
    # The prior's whole pull on any comparison is about this many SDs.
    if len(sizes) * sizes.max() * spread.max() / centre_and_spread(prior)[1] ** 2 < MOVED / 2:
        return
    labels = model.trials.treatments
    in_full = [f"effect[{labels[one]} vs {labels[other]}]" for one, other in design.comparisons.values()]
    for index in dict.fromkeys([design.ranked[1], design.others[int(sizes.argmax())]]):
        try:
            refit = model.against(index).fit(
                {name: each for name, each in case.priors.items() if not name.startswith("effect[")}
            )
        except (InputError, NotAvailable):
            continue
        if refit.accuracy.reliable:
            moved, widths = centre_and_spread(refit.marginals(in_full))
            shifts = np.maximum(np.abs(moved - centre), np.abs(widths - spread)) / spread
            row = {**case.tag, "reference": labels[index], "quantity": names[shifts.argmax()]}
            yield row | {"shift": shifts.max(), "flagged": shifts.max() > MOVED}
