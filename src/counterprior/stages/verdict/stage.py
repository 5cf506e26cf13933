"""The last stage. It alone says whether the result survives and what to do next: the table `overall_verdict`."""

from collections.abc import Iterator, Sequence

from counterprior.analysis.sweep import Sweep
from counterprior.checks.verdict import Verdict
from counterprior.findings import Findings, Part, Status, wording
from counterprior.findings.findings import Reservation
from counterprior.findings.summary import Sentence, arrange
from counterprior.findings.tables.checks import TIPPING
from counterprior.findings.tables.verdict import OVERALL_VERDICT, Outcome
from counterprior.models.base import family_of
from counterprior.stages.checks import check_readings, repeats_another
from counterprior.stages.decision.stage import DECIDED
from counterprior.stages.verdict import checked, names
from counterprior.stages.verdict.claims import Claim, conclusions, overturned_probabilities
from counterprior.stages.verdict.doubts import Advises, fits_poorly, misfit, not_computed, withheld
from counterprior.stages.verdict.quantities import Quantities, main_quantities

_SUBJECTS = {"decision": "the decision", "conclusion": "the conclusion"}
_WORDED = (Verdict.SILENT, Verdict.PRIOR, Verdict.SHARED, Verdict.DATA)
_NO_EVIDENCE = "Next, look for evidence that bears on it; until then, report it as an assumption."


def give_verdict(sweep: Sweep, findings: Findings) -> None:
    main = main_quantities(sweep)
    claims = _claims(sweep, findings, main)
    quoted = list(overturned_probabilities(sweep, findings, main, claims))
    overturned = [name for claim in (*claims, *quoted) for name in claim.overturned]
    quantities = Quantities(sweep, findings, main, overturned)
    claims = claims or [_estimate(sweep, findings, quantities)]
    _Verdict(sweep, findings, [*claims, *quoted], quantities).give()


def _shared_doubts(sweep: Sweep, findings: Findings, main: Sequence[str]) -> list[Reservation]:
    readings = [row for row in check_readings(findings) if row["verdict"] == Verdict.SILENT]
    silent = {row["quantity"] for row in readings if sweep.primary.tag.items() <= row.items()}
    doubts = misfit(sweep, findings)
    if unseen := [name for name in main if name in silent]:
        reason = f"the data say nothing about {names.quantities(findings, unseen, len(main))}"
        doubts.append(Reservation(None, reason, _NO_EVIDENCE))
    return doubts


def _claims(sweep: Sweep, findings: Findings, main: Sequence[str]) -> list[Claim]:
    shared, decided = _shared_doubts(sweep, findings, main), findings.has_series(DECIDED)
    claims = list(conclusions(sweep, findings, main, decided=decided))
    for claim in claims:
        claim.doubts += shared
    if decided:
        from counterprior.stages.verdict.decision import judge_decision

        claims.insert(0, judge_decision(sweep, findings, findings.series(DECIDED), main, shared))
    cases = {(case.prior, case.likelihood): case for case in sweep.cases}
    for claim in claims:
        for row in findings.rows(TIPPING, statement=claim.statement, status=Status.TIPS):
            if case := cases.get((row["prior"], row["likelihood"])):
                claim.tips_on = list(dict.fromkeys([*claim.tips_on, row["dial"]]))
                # Turning a dial of the prior tries other priors; turning a price or a threshold does not.
                if row["dial"] not in sweep.dials or row["dial"] in sweep.dials_in(case):
                    claim.overturned = [*claim.overturned, *main]
    return claims


def _estimate(sweep: Sweep, findings: Findings, quantities: Quantities) -> Claim:
    """With nothing to conclude or decide, the claim is the estimate itself."""
    estimates, main = quantities.estimates, quantities.main
    computed = [(case.prior, case.likelihood) for case in estimates.cases]
    doubts = not_computed(sweep, computed) + withheld(sweep, findings, main)
    doubts += _shared_doubts(sweep, findings, main)
    moved = {by: [estimates.place[name] for name in quantities.moved(by)] for by in ("priors", "likelihoods")}
    dissent = []
    if sweep.primary in estimates.cases:
        for by, places in moved.items():
            varied = sweep.prior_cases if by == "priors" else sweep.likelihood_cases
            others = [case for case in varied[1:] if case in estimates.cases and places]
            apart = [c for c in others if estimates.between([sweep.primary, c]).noticeable[places].any()]
            # Two analyses on either side of the primary one may be far only from each other.
            dissent += [(case.prior, case.likelihood) for case in apart or others]
    subject = "The estimate" if len(main) == 1 else "The estimates"
    if dissent:
        sentence = (
            f"{subject} depend{'s' if len(main) == 1 else ''} on {names.cause(sweep, dissent)}, with a "
            f"noticeable change under {names.analyses(sweep, dissent)}."
        )
    else:
        sentence = f"The {names.all_analyses(sweep)} give much the same {subject[4:]}."
    return Claim("estimate", None, computed, dissent, sentence, doubts)


class _Verdict:
    def __init__(self, sweep: Sweep, findings: Findings, claims: list[Claim], quantities: Quantities) -> None:
        self.sweep, self.findings, self.claims, self.quantities = sweep, findings, claims, quantities
        self.main = quantities.main
        self.stated = len(sweep.community) * len(sweep.likelihoods)
        self.major = [claim for claim in claims if claim.dissent or not claim.minor]
        self.doubts = list(dict.fromkeys(doubt for claim in self.major for doubt in claim.doubts))
        failed = fits_poorly(sweep, findings)
        # Dissent from a likelihood that fits poorly weighs less, if the primary one is known to fit.
        self.poor = [
            name for name in failed if failed[name] and not failed.get(sweep.primary.likelihood, True)
        ]
        self.unvaried = self._unvaried()
        self.reassurance: str | None = None
        self.influential = [name for name in self.unvaried if self._may_matter(name)]

    def give(self) -> None:
        sweep, findings = self.sweep, self.findings
        self._add_table()
        self._say_survival()
        if sweep.primary.fit.accuracy.reliable:
            self._say_who_decides()
        conflict = checked.say_conflicts(sweep, findings, self.main, len(self.quantities.rows))
        checked.say_count(sweep, findings)
        for reservation in findings.reservations:
            if all(reservation.reason != doubt.reason for doubt in self.doubts):
                self._say_reason(reservation.reason)
        if rest := [name for name in self.unvaried if name not in self.influential]:
            findings.say(self._never_varied(rest), Part.DETAIL)
        self._conclude(next(self._advice(conflict)), Part.NEXT)
        if self.reassurance:
            self._reassure(self.reassurance)

    def _reassure(self, sentence: str) -> None:
        """It has a place in the summary only if everything that the result hangs on has one."""
        findings = self.findings
        offered = [*findings.sentences, Sentence(sentence, Part.HANGS_ON)]
        _, left_out = arrange(findings.opening, offered)
        crowded = any(each.part == Part.HANGS_ON and each.text in left_out for each in offered)
        findings.say(sentence, Part.DETAIL if crowded else Part.HANGS_ON)

    def _conclude(self, sentence: str, part: Part) -> None:
        self.findings.sentences.append(Sentence(sentence, part))

    def _unvaried(self) -> list[str]:
        """The parameters on which several priors all say the same."""
        first, *others = self.sweep.prior_cases
        if not others:
            return []
        return [
            name
            for name, text in first.definitions.items()
            if all(
                case.definitions.get(name) == text
                and not any(family_of(key) == name for key in case.definitions.keys() - first.definitions)
                for case in others
            )
        ]

    def _may_matter(self, parameter: str) -> bool:
        """Whether the checks find that its prior counts; without them, whether that prior was the user's."""
        if not self.sweep.spec.checks.run:
            return any(parameter in member.on for member in self.sweep.spec.priors.values())
        verdict = self.quantities.verdicts.get(parameter, Verdict.DATA)
        moved = self.quantities.rows.get(parameter, {})
        # A main quantity that other priors move is no sign that its own prior matters.
        return verdict != Verdict.DATA and not (moved["main"] and verdict == Verdict.SHARED)

    def _never_varied(self, parameters: Sequence[str]) -> str:
        listed = wording.listing([self._parameter(name) for name in parameters], most=3)
        several = len(parameters) > 1
        return f"The prior{'s' if several else ''} on {listed} {'were' if several else 'was'} never varied."

    def _parameter(self, name: str) -> str:
        return names.quantity(self.findings, name) if name in self.quantities.rows else name

    def _add_table(self) -> None:
        for claim in self.claims:
            reasons = [each.reason for each in claim.doubts]
            if self.stated == 1:
                reasons.append("there is only one analysis")
            row = {
                "about": claim.about,
                "statement": claim.statement,
                "verdict": claim.outcome.value,
                "dissenting": "; ".join(" / ".join(each) for each in claim.dissent) or None,
                "stated": self.stated,
                "computed": len(claim.computed),
                "tips_on": "; ".join(claim.tips_on) or None,
                "not_varied": "; ".join(self.unvaried) or None,
                "note": f"{names.capitalised(wording.listing(reasons))}." if reasons else None,
            }
            self.findings.add(OVERALL_VERDICT, [row])

    def _say_survival(self) -> None:
        """A caveat shares its sentence with the reassurance that it limits, so that they are never parted."""
        caveat = f" {self._never_varied(self.influential)}" if self.influential else ""
        if len(self.sweep.community) == 1:
            caveat = " No other prior was tried."
        explained: list[Reservation] = []
        excused: set[str] = set()
        for claim in self.claims:
            sentence = claim.sentence
            if claim.outcome == Outcome.NOT_ESTABLISHED:
                subject = _SUBJECTS.get(claim.about, "the result")
                reasons = wording.listing([each.reason for each in claim.doubts[:2]])
                if not claim.doubts:
                    sentence = (
                        f"Whether {subject} survives other priors is not established, as none was stated."
                    )
                    caveat = ""
                elif set(claim.doubts) <= set(explained):
                    sentence = f"Nor is it established that {subject} survives."
                else:
                    sentence = f"Whether {subject} survives is not established, because {reasons}."
                sentence = f"{claim.alone} {sentence}".strip()
                explained += claim.doubts[:2] if claim in self.major else []
            elif self._only_misfits_dissent(claim):
                poor = list(dict.fromkeys(likelihood for _, likelihood in claim.dissent))
                excuse = f" But {names.quoted(poor)} fit{'' if poor[1:] else 's'} the data poorly"
                agree = len(self.sweep.community) > 1 and not claim.doubts
                excuse += ", and the priors otherwise agree." if agree else "."
                sentence += "" if excuse in excused else excuse
                excused.add(excuse)
            if claim in self.major:
                self._conclude(sentence + caveat, Part.SURVIVES)
                caveat = ""
            elif claim.outcome == Outcome.SURVIVES:
                self.findings.say(sentence, Part.DETAIL)
        for doubt in self.doubts:
            if doubt not in explained:
                self._say_reason(doubt.reason, lead=True)

    def _say_reason(self, reason: str, *, lead: bool = False) -> None:
        """Once, though it may bear on several quantities, or open a sentence of the kind's own."""
        opening = names.capitalised(reason)
        if not any(each.text.startswith(opening) for each in self.findings.sentences):
            self.findings.say(f"{opening}.", Part.HANGS_ON, lead=lead)

    def _only_misfits_dissent(self, claim: Claim) -> bool:
        return bool(claim.dissent) and all(likelihood in self.poor for _, likelihood in claim.dissent)

    def _say_who_decides(self) -> None:
        """The gravest verdict on the main quantities is for the summary, and the rest are details."""
        sweep, findings, quantities = self.sweep, self.findings, self.quantities
        by_likelihood = quantities.moved("likelihoods")
        unshaken = not (self.doubts or by_likelihood or any(claim.dissent for claim in self.major))
        first = True
        for verdict in _WORDED:
            if not (own := quantities.having(verdict, self.main)):
                continue
            if verdict != Verdict.DATA or unshaken:
                sentence = quantities.who_decides(verdict, own, len(self.main))
                # A verdict of silence has already been given as a doubt.
                heard = first and verdict != Verdict.SILENT
                if heard and verdict == Verdict.DATA:
                    self.reassurance = sentence
                else:
                    findings.say(sentence, Part.HANGS_ON if heard else Part.DETAIL, lead=heard)
            if len(own) == 1:
                checked.say_figures(sweep, findings, own[0], verdict)
            first = False
        if moved := [
            name for name in quantities.moved("priors") if quantities.verdicts.get(name) not in _WORDED
        ]:
            findings.say(quantities.what_moves("priors", moved), Part.HANGS_ON, lead=True)
        if by_likelihood:
            fitting = len(sweep.likelihoods) - len(self.poor) > 1
            sentence = quantities.what_moves("likelihoods", by_likelihood)
            findings.say(sentence, Part.HANGS_ON if fitting else Part.DETAIL, lead=fitting)
        rest = [
            name for name, row in quantities.rows.items() if not (row["main"] or repeats_another(sweep, name))
        ]
        for verdict in Verdict.SILENT, Verdict.PRIOR:
            if own := quantities.having(verdict, rest):
                sentence = quantities.who_decides(verdict, own, len(quantities.rows))
                unseen = verdict == Verdict.SILENT and not all(map(self._is_scale, own))
                findings.say(sentence, Part.HANGS_ON if unseen else Part.DETAIL)

    def _is_scale(self, name: str) -> bool:
        evidence = self.sweep.evidence
        return name in evidence.parameters and bool(evidence.context(name).support[0] >= 0)

    def _advice(self, conflict: bool) -> Iterator[str]:
        """The most pressing first. None may advise changing a prior until a warning stops."""
        sweep, quantities = self.sweep, self.quantities
        yield from (doubt.advice for doubt in self.doubts if doubt.advice)
        if conflict:
            yield "Next, look for the cause of the conflict, and report the result with and without that prior."
        for claim in (claim for claim in self.major if claim.dissent):
            if claim.advice:
                yield claim.advice
            if self._only_misfits_dissent(claim):
                yield "Next, report the primary result, with the fit of each likelihood beside it."
            if all(likelihood != sweep.primary.likelihood for _, likelihood in claim.dissent):
                yield "Next, judge which likelihood describes the data best, and report the result under each."
            yield "Next, judge which prior outside evidence supports, and report the result under each."
        if isinstance(sweep.evidence, Advises):
            yield sweep.evidence.next_step(self.findings)
        if self.influential:
            yield f"Next, vary the prior on {self._parameter(self.influential[0])}."
        if quantities.having(Verdict.PRIOR, self.main):
            yield "Next, justify the prior from outside evidence, and show the result under others beside it."
        if len(sweep.community) == 1:
            yield "Next, compare other plausible priors."
        for dial in (dial for claim in self.major for dial in claim.tips_on if dial in sweep.dials):
            title = sweep.spec.dials[dial].title
            yield f"Next, justify the value given to {names.quoted([title]) if title else dial}."
        if quantities.moved("priors") or quantities.having(Verdict.SHARED, self.main):
            yield "Next, justify the primary prior from outside evidence, since it counts."
        if quantities.moved("likelihoods"):
            yield "Next, judge which likelihood describes the data best."
        if len(sweep.likelihoods) == 1:
            yield "Next, check the likelihood, which was not varied, and the data for bias."
        yield "Next, check the data for bias, which no change of prior or likelihood can reveal."
