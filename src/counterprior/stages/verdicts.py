"""The checks in the summary: who decides the answer, and what to do next."""

from collections.abc import Iterator
from itertools import islice

from counterprior.analysis.sweep import Sweep
from counterprior.checks.miss_risk import HIGH_MISS_RISK
from counterprior.checks.verdict import PRIOR_OUTWEIGHS, Verdict
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.checks import CHECKS, CONFLICT, VERDICTS
from counterprior.stages.headline import in_sentence

_MOST_SENTENCES = 3
_MOST_NAMED = 3
_UNSURPRISING, _SMALL_TAIL = 0.5, 0.1

# None of these may advise changing a prior until a warning stops.
_ADVICE = {
    Verdict.SILENT: "Report it as an assumption, not a finding, or look for evidence that bears on it.",
    Verdict.CONFLICT: (
        "Look for the reason, such as another population, outcome or scale, and report the result both with "
        "and without that prior."
    ),
    Verdict.PRIOR: "Justify that prior from outside evidence, and show the result under others beside it.",
    Verdict.SHARED: "Report the result under more than one prior.",
    Verdict.DATA: "Next, check the likelihood and the data, which these checks do not test.",
}
_GRAVE = (Verdict.SILENT, Verdict.CONFLICT, Verdict.PRIOR)

Found = dict[str, list[str]]  # verdict: quantities


def say_verdicts(sweep: Sweep, findings: Findings) -> None:
    """The primary prior's verdicts, and the graver ones that other priors add. The rest is in the tables."""
    primary = sweep.primary
    by_prior: dict[str, Found] = {}
    for row in findings.rows(VERDICTS):
        # Power-scaling alone cannot tell the verdicts apart; an analysis of draws words it for itself.
        sound = not row["power_scaling_only"] or row["verdict"] == Verdict.SILENT
        if sound and row["likelihood"] == primary.likelihood and not repeats_another(sweep, row["quantity"]):
            by_prior.setdefault(row["prior"], {}).setdefault(row["verdict"], []).append(row["quantity"])
    own = by_prior.pop(primary.prior, {})
    for sentence in islice(_sentences(sweep, findings, own, by_prior), _MOST_SENTENCES):
        findings.say(sentence, Part.HANGS_ON)
    # Where one count is all the data, a reader can judge the prior by the chance that it gave that count.
    if len(primary.fit.names) == 1 and sweep.spec.priors:
        for row in findings.rows(CONFLICT, **primary.tag, count=True):
            # Under a uniform prior every count is as likely as any other, so a small tail would mislead.
            if row["conflict_p"] < _UNSURPRISING or min(row["p_at_least"], row["p_at_most"]) > _SMALL_TAIL:
                findings.say(f'Before the data, "{primary.prior}" gave {_tail(row)}.', Part.DETAIL)


def repeats_another(sweep: Sweep, name: str) -> bool:
    """A function of one quantity has that quantity's verdict, and need not be named beside it."""
    formula = sweep.quantities.get(name)
    return formula is not None and len(set(formula.names) - set(sweep.dials)) < 2


def _sentences(sweep: Sweep, findings: Findings, own: Found, others: dict[str, Found]) -> Iterator[str]:
    primary, checked = sweep.primary, sweep.evidence.checked(sweep.primary.fit)
    main = next(iter(checked), None)
    total = len(checked) + sum(not repeats_another(sweep, name) for name in sweep.quantities)
    said = [verdict for verdict in _GRAVE if verdict in own]
    mild = [verdict for verdict in (Verdict.SHARED, Verdict.DATA) if verdict in own]
    if len(said) < 2:
        said += mild[:1] if not said else [verdict for verdict in mild if main in own[verdict]]
    for verdict in sorted(said, key=lambda verdict: main not in own[verdict]):
        names = own[verdict]
        under = f' under "{primary.prior}"' if others else ""
        figures = _figures(findings, verdict, names[0], primary.tag) if len(names) == 1 else ""
        yield f"For {_named(findings, names, total)}{under}, {verdict}{figures}. {_ADVICE[verdict]}"
    for verdict in _GRAVE:
        known = set(own.get(verdict, ()))
        added = {
            prior: [n for n in found.get(verdict, ()) if n not in known] for prior, found in others.items()
        }
        if priors := [prior for prior in added if added[prior]]:
            names = list(dict.fromkeys(name for prior in priors for name in added[prior]))
            lone = len(priors) == len(names) == 1
            figures = (
                _figures(findings, verdict, names[0], {**primary.tag, "prior": priors[0]}) if lone else ""
            )
            under = wording.listing([f'"{prior}"' for prior in priors], _MOST_NAMED)
            # These priors are already shown beside another, and a default one is not the user's to justify.
            advised = bool(sweep.spec.priors) and verdict not in (*said, Verdict.PRIOR)
            advice = f" {_ADVICE[verdict]}" if advised else ""
            yield f"For {_named(findings, names, total)} under {under}, {verdict}{figures}.{advice}"


def _tail(row: Row) -> str:
    """The smaller prior predictive tail of a count."""
    side, chance = min(
        ("at least", row["p_at_least"]), ("at most", row["p_at_most"]), key=lambda tail: tail[1]
    )
    count = (
        f"{row['observed']:,.0f} of {row['n']:,.0f} patients having an event"
        if row["n"]
        else wording.counted(int(row["observed"]), "event")
    )
    event = "no events" if (side, row["observed"]) == ("at most", 0) else f"{side} {count}"
    return f"a probability of {wording.probability(chance)} to {event}"


def _named(findings: Findings, names: list[str], total: int) -> str:
    """A lone quantity reads as part of the sentence; several keep their titles."""
    titles = [findings.label(name).title for name in names[:_MOST_NAMED]]
    if len(names) == 1 and titles != names and " vs " not in titles[0]:
        return f"the {in_sentence(titles[0])}"
    if len(names) == total > 2:
        return f"all {total:,} quantities"
    if len(names) > _MOST_NAMED:
        return f"{len(names):,} of {total:,} quantities (among them {wording.listing(titles[:2])})"
    return wording.listing(titles)


def _figures(findings: Findings, verdict: Verdict, name: str, tag: dict[str, str]) -> str:
    """The one or two numbers that led to a verdict."""
    if verdict == Verdict.SILENT:
        return ""
    rows = [row for row in findings.rows(CHECKS) if row["quantity"] == name or "overall" in row["statistic"]]
    found = {r["statistic"]: r["value"] for r in rows if tag.items() <= r.items() and r["value"] is not None}
    parts = []
    if verdict == Verdict.CONFLICT:
        shown = wording.probability(min(found.get("conflict_p", 1), found.get("overall_conflict_p", 1)))
        parts.append(f"conflict p < {shown[1:]}" if shown.startswith("<") else f"conflict p = {shown}")
    elif 0 < found.get("contraction", 0) < {Verdict.DATA: 1, Verdict.PRIOR: PRIOR_OUTWEIGHS}.get(verdict, 0):
        only = "" if verdict == Verdict.DATA else "only "
        parts.append(f"the data remove {only}{wording.percent(found['contraction'])} of the prior's variance")
    if found.get("miss_risk", 0) > HIGH_MISS_RISK:
        parts.append(
            f"miss risk {wording.percent(found['miss_risk'])}, against 5% if the prior did not matter"
        )
    if found.get("outside_if_unbounded", 0) > HIGH_MISS_RISK:
        outside = wording.percent(found["outside_if_unbounded"])
        parts.append(f"without the prior's bound, {outside} would lie outside the 95% interval")
    if parts or verdict == Verdict.DATA:
        return f" ({'; '.join(parts)})" if parts else ""
    if verdict == Verdict.SHARED and found.get("outside_if_wider", 0) > HIGH_MISS_RISK:
        return (
            f" (much wider priors put {wording.percent(found['outside_if_wider'])} outside its 95% interval)"
        )
    prior, likelihood = found.get("prior_sensitivity", 0), found.get("likelihood_sensitivity", 0)
    if prior > likelihood > 0:
        return (
            f" (it is {wording.number(prior / likelihood, 2)} times as sensitive to the prior as to the data)"
        )
    return ""
