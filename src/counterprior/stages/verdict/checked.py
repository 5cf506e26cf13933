"""What the checks found, in sentences: conflicts, and the figures behind a verdict."""

from collections.abc import Sequence

from counterprior.analysis.sweep import Sweep
from counterprior.checks.miss_risk import HIGH_MISS_RISK
from counterprior.checks.verdict import PRIOR_OUTWEIGHS, Verdict
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.checks import CHECKS, CONFLICT, VERDICTS
from counterprior.stages.checks import OVERALL, repeats_another
from counterprior.stages.verdict import names

_UNSURPRISING, _SMALL_TAIL = 0.5, 0.1


def say_conflicts(sweep: Sweep, findings: Findings, main: Sequence[str], total: int) -> bool:
    """Name each prior that the data contradict, and return whether the primary one is among them."""
    by_prior: dict[str, list[str]] = {}
    for row in findings.rows(VERDICTS, likelihood=sweep.primary.likelihood, verdict=Verdict.CONFLICT):
        if not row["power_scaling_only"] and not repeats_another(sweep, row["quantity"]):
            by_prior.setdefault(row["prior"], []).append(row["quantity"])
    for prior, own in by_prior.items():
        tag, subject = {**sweep.primary.tag, "prior": prior}, names.quantities(findings, own, total)
        figures = _figures(findings, Verdict.CONFLICT, own[0], tag) if len(own) == 1 else ""
        aside = set(own).isdisjoint(main)
        if prior == sweep.primary.prior:
            under = f' under "{prior}"' if len(sweep.community) > 1 else ""
            sentence = f"For {subject}{under}, {Verdict.CONFLICT}{figures}."
            findings.say(sentence, Part.HANGS_ON if aside else Part.WARNING)
        else:
            sentence = f'The prior "{prior}" and the data disagree about {subject}{figures}.'
            findings.say(sentence, Part.DETAIL if aside else Part.HANGS_ON)
    return not set(by_prior.get(sweep.primary.prior, ())).isdisjoint(main)


def say_figures(sweep: Sweep, findings: Findings, name: str, verdict: Verdict) -> None:
    if figures := _figures(findings, verdict, name, sweep.primary.tag):
        subject = names.quantity(findings, name)
        findings.say(
            f'In the checks of {subject} under "{sweep.primary.prior}", {figures[2:-1]}.', Part.DETAIL
        )


def say_count(sweep: Sweep, findings: Findings) -> None:
    """Where one count is all the data, a reader can judge the prior by the chance that it gave that count."""
    primary = sweep.primary
    if len(primary.fit.names) == 1 and sweep.spec.priors:
        for row in findings.rows(CONFLICT, **primary.tag, count=True):
            # Under a uniform prior every count is as likely as any other, so a small tail would mislead.
            if row["conflict_p"] < _UNSURPRISING or min(row["p_at_least"], row["p_at_most"]) > _SMALL_TAIL:
                findings.say(f'Before the data, "{primary.prior}" gave {_tail(row)}.', Part.HANGS_ON)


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


def _figures(findings: Findings, verdict: Verdict, name: str, tag: dict[str, str]) -> str:
    """The one or two numbers that led to a verdict."""
    if verdict == Verdict.SILENT:
        return ""
    rows = [row for row in findings.rows(CHECKS, **tag) if row["quantity"] in (name, OVERALL)]
    found = {row["statistic"]: row["value"] for row in rows if row["value"] is not None}
    parts = []
    if verdict == Verdict.CONFLICT:
        shown = wording.probability(min(found.get("conflict_p", 1), found.get("overall_conflict_p", 1)))
        return f" (conflict p < {shown[1:]})" if shown.startswith("<") else f" (conflict p = {shown})"
    if 0 < found.get("contraction", 0) < {Verdict.DATA: 1, Verdict.PRIOR: PRIOR_OUTWEIGHS}.get(verdict, 0):
        only = "" if verdict == Verdict.DATA else "only "
        parts.append(f"the data remove {only}{wording.percent(found['contraction'])} of the prior's variance")
    if found.get("miss_risk", 0) > HIGH_MISS_RISK:
        parts.append(
            f"the miss risk is {wording.percent(found['miss_risk'])}, against 5% if the prior did not matter"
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
