"""What a trial's question and priors leave open."""

from counterprior.analysis.arm import uncertain_sd_likelihood
from counterprior.analysis.sweep import Sweep
from counterprior.errors import Ambiguous
from counterprior.findings import Findings, Part, wording
from counterprior.kinds.trial.evidence import TrialSweep
from counterprior.kinds.trial.reading import Reading
from counterprior.priors.language import parsed
from counterprior.stages.rare_events import say_flat_prior_pull

# A baseline within this share of the control arm's risk gives much the same difference.
_ALIKE = 0.1
_RISK_ON_TREATMENT = {
    "OR": "expit(logit({0}) + effect)",
    "RR": "{0} * ratio",
    "HR": "1 - (1 - {0}) ** ratio",
    "IRR": "1 - (1 - {0}) ** ratio",
}


def caution(sweep: TrialSweep, findings: Findings) -> None:
    evidence, spec = sweep.evidence, sweep.spec
    if evidence.direction is None:
        findings.say(
            'To call one direction a benefit, set "better", or "meaningful" for the smallest effect that matters.',
            Part.HANGS_ON,
        )
    if not (spec.priors or "Flat" in sweep.community or evidence.reading.bounded):
        findings.warn(
            "The flat prior is left out: with an empty cell, the data alone do not bound the ratio."
        )
    _check_baseline_risk(evidence.reading, sweep, findings)
    # Priors on the arms' own means need the normal likelihood, however few the patients.
    if (
        not spec.likelihoods
        and uncertain_sd_likelihood(evidence.reading.arms or ()).keys() - sweep.likelihoods
    ):
        findings.warn(
            "With priors on the arms the SDs are taken as known, so with so few patients the intervals are too narrow."
        )
    say_flat_prior_pull(sweep, findings, {name: arm.observed for name, arm in evidence.arms.items()})


def _check_baseline_risk(reading: Reading, sweep: Sweep, findings: Findings) -> None:
    if (baseline := sweep.question.known_baseline_risk) is None or not reading.ratio:
        return
    if reading.measure == "ratio":
        findings.warn(
            "For absolute effects the ratio was treated as a risk ratio. If it is another kind, set the measure."
        )
    fit = sweep.primary.fit
    if "control" in fit and _uses_difference(sweep) and abs(fit["control"].median / baseline - 1) > _ALIKE:
        stated = wording.given(baseline)
        at_baseline = f"({_RISK_ON_TREATMENT[reading.measure].format(stated)} - {stated})"
        raise Ambiguous(
            'Whose is the "difference" in your formulas? The control arm\'s risk is not baseline_risk.',
            {
                "the trial's own patients": '"(treatment - control)" in its place',
                f"patients at a risk of {stated}": f'"{at_baseline}" in its place',
            },
        )


def _uses_difference(sweep: Sweep) -> bool:
    question, utilities = sweep.question, sweep.spec.decision and sweep.spec.decision.utility
    texts = [
        *question.probabilities,
        question.conclusion,
        *sweep.spec.quantities.values(),
        *(utilities.values() if isinstance(utilities, dict) else ()),
    ]
    return any("difference" in parsed(text).names for text in texts if isinstance(text, str))
