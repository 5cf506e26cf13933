"""Who decides each quantity: the tables `verdicts` and `movement`, and their sentences."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.checks.verdict import Verdict
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.checks import VERDICTS
from counterprior.findings.tables.verdict import MOVEMENT
from counterprior.models.base import family_of
from counterprior.priors.language import parsed
from counterprior.stages.checks import check_readings, repeats_another
from counterprior.stages.verdict import names
from counterprior.stages.verdict.doubts import not_computed, withheld
from counterprior.stages.verdict.movement import MOVED, Estimates


def main_quantities(sweep: Sweep) -> list[str]:
    """What the question is about. Any other quantity is a nuisance, unless it moves one of these."""
    evidence, fit = sweep.evidence, sweep.primary.fit
    checked = evidence.checked(fit)
    if not (own := list(evidence.headline(fit))):
        alike = [name for name in checked if family_of(name) == family_of(checked[0])]
        own = alike if evidence.comparison else list(checked)
    concluded = parsed(sweep.conclusion.text).names if sweep.conclusion else ()
    asked = [name for name in concluded if name in checked or name in sweep.quantities]
    if not asked and not evidence.comparison:
        asked = list(sweep.quantities)
    return list(
        dict.fromkeys([*own, *(name for name in asked if not (own and repeats_another(sweep, name)))])
    )


class Quantities:
    """Each quantity's one verdict: that of the checks, if the priors that were tried bear it out."""

    def __init__(
        self, sweep: Sweep, findings: Findings, main: Sequence[str], overturned: Collection[str]
    ) -> None:
        self.sweep, self.findings, self.main = sweep, findings, main
        every = list(dict.fromkeys([*main, *sweep.evidence.checked(sweep.primary.fit), *sweep.quantities]))
        self.estimates = Estimates(sweep, findings, every)
        self.rows = dict(zip(every, self._measured(set(overturned)), strict=True))
        self.verdicts: dict[str, Verdict] = {}  # of those whose checks were more than power-scaling
        self._add_tables()

    def _measured(self, overturned: set[str]) -> Iterator[Row]:
        priors, likelihoods = self.estimates.over_priors(), self.estimates.over_likelihoods()
        main, derived = set(self.main), self.sweep.quantities
        changed = overturned | {
            name
            for name in derived
            if repeats_another(self.sweep, name) and overturned.intersection(derived[name].names)
        }
        for name, by_priors, by_likelihoods in zip(
            self.estimates.names, priors.cells(), likelihoods.cells(), strict=True
        ):
            yield {
                "quantity": name,
                "verdict": None,
                "main": name in main,
                "conclusion_changes": name in changed,
                "prior_shift": by_priors[0],
                "prior_width_ratio": by_priors[1],
                "priors_move": by_priors[2],
                "likelihood_shift": by_likelihoods[0],
                "likelihood_width_ratio": by_likelihoods[1],
                "likelihoods_move": by_likelihoods[2],
                "note": None,
            }

    def _add_tables(self) -> None:
        sweep, findings = self.sweep, self.findings
        missing = not_computed(sweep, [(case.prior, case.likelihood) for case in self.estimates.cases])

        @cache
        def unearned(name: str) -> tuple[Verdict, str] | None:
            """What stands in the place of "the data decide", and why."""
            row = self.rows.get(name, {})
            if row.get("conclusion_changes"):
                return Verdict.SHARED, "The priors change its conclusion."
            if row.get("priors_move"):
                return Verdict.SHARED, "The priors move it, or its interval, noticeably."
            for doubt in missing + withheld(sweep, findings, [name]):
                return Verdict.UNKNOWN, f"{names.capitalised(doubt.reason)}."
            return None

        rows = []
        for reading in check_readings(findings):
            name, verdict, note = reading["quantity"], Verdict(reading["verdict"]), None
            if verdict == Verdict.DATA:
                verdict, note = unearned(name) or (verdict, None)
            rows.append(reading | {"verdict": verdict.value, "withdrawn": note is not None})
            if (reading["prior"], reading["likelihood"]) == (sweep.primary.prior, sweep.primary.likelihood):
                if name in self.rows:
                    self.rows[name] |= {"verdict": verdict.value, "note": note}
                # Power-scaling alone cannot tell the verdicts apart; an analysis of draws words it for itself.
                if verdict == Verdict.SILENT or not (
                    reading["power_scaling_only"] or verdict == Verdict.UNKNOWN
                ):
                    self.verdicts[name] = verdict
        findings.adopt(VERDICTS, rows)
        findings.adopt(MOVEMENT, [row.copy() for row in self.rows.values()])

    def having(self, verdict: Verdict | None, among: Sequence[str]) -> list[str]:
        return [name for name in among if self.verdicts.get(name) == verdict]

    def moved(self, by: str) -> list[str]:
        """The main quantities that the "priors" or the "likelihoods" move noticeably."""
        return [name for name in self.main if self.rows[name][f"{by}_move"]]

    def who_decides(self, verdict: Verdict, own: Sequence[str], total: int) -> str:
        start = f"For {names.quantities(self.findings, own, total)}, {verdict}"
        several = len({case.prior for case in self.estimates.cases}) > 1
        if verdict == Verdict.SILENT or not several:
            return f"{start}{', by the checks of this one prior' if verdict == Verdict.DATA else ''}."
        them, moved = "them" if own[1:] else "it", [name for name in own if self.rows[name]["priors_move"]]
        if verdict == Verdict.DATA:
            return f"{start}: no prior that was tried moves {them} noticeably."
        if len(own) == 1 and (spread := self.spread(own[0], "priors")):
            return f"{start}: {spread}."
        if not moved:
            return f"{start}, though the priors that were tried move {them} little."
        return f"{start}: the priors move {them if moved == own else f'{len(moved):,} of them'} noticeably."

    def what_moves(self, by: str, moved: Sequence[str]) -> str:
        start = f"The {by} move {names.quantities(self.findings, moved, len(self.main))} noticeably"
        spread = self.spread(moved[0], by) if len(moved) == 1 else ""
        return f"{start}: {spread}." if spread else f"{start}."

    def spread(self, name: str, by: str) -> str:
        """The range of its estimates; or its widest interval, where that is what moves."""
        sweep, estimates, place = self.sweep, self.estimates, self.estimates.place[name]
        varied = sweep.prior_cases if by == "priors" else sweep.likelihood_cases
        cases = [case for case in varied if case in estimates.summaries]
        cases = [case for case in cases if name in case.fit or name in sweep.quantities]
        movement, label = estimates.between(cases), self.findings.headline_label(name)
        if not movement.noticeable[place]:
            return ""
        own: dict[Case, list[float]] = {case: estimates.summaries[case][2:, place].tolist() for case in cases}
        medians = [median for median, _, _ in own.values()]
        if movement.shift[place] > MOVED:
            span = wording.span(medians, label)
            span = span if " to " in span else wording.interval(min(medians), max(medians), label)
            return (
                f"across {len(cases)} {by} the estimate runs from {span}"
                if min(medians) < max(medians)
                else ""
            )
        by_width = sorted(cases, key=lambda case: own[case][2] - own[case][1])
        widens = movement.width_ratio[place] ** 0.5 < _width(own[by_width[-1]]) / max(
            _width(own[cases[0]]), 1e-300
        )
        case = by_width[-1 if widens else 0]
        return (
            f'under "{case.prior if by == "priors" else case.likelihood}" its interval '
            f"{'widens' if widens else 'narrows'} to run from {wording.interval(own[case][1], own[case][2], label)}"
        )


def _width(estimate: Sequence[float]) -> float:
    return estimate[2] - estimate[1]
