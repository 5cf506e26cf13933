"""What must be settled before studies are pooled: options that would do nothing, and readings that matter."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from counterprior.analysis.spec import Spec
from counterprior.checks.distance import centre_and_spread
from counterprior.errors import Ambiguous, InputError
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.inputs.layouts.described import require_one_outcome
from counterprior.inputs.layouts.rows import OUTCOMES
from counterprior.inputs.layouts.side_by_side import require_events_or_means
from counterprior.inputs.layouts.spreads import unlike_spreads
from counterprior.kinds.network.adjusted import adjusted_evidence
from counterprior.kinds.network.evidence import NetworkEvidence, NetworkSweep
from counterprior.kinds.network.keys import NetworkKeys
from counterprior.models.base import family_of
from counterprior.models.network.design import MOST_STUDIED, NetworkDesign

_OFF_CENTRE = 0.02  # of a prior's spread
_AGAINST_REFERENCE = re.compile(r"\b(?:effect|ratio|predicted)\[(?:(?! vs )[^\]])+\]")


def load_network(keys: NetworkKeys, spec: Spec, files: Files) -> NetworkEvidence:
    """The evidence, once nothing about it is left to ask."""
    evidence = adjusted_evidence(keys, spec, files) or NetworkEvidence(keys, spec, files)
    for refusal in _idle_options(evidence):
        raise InputError(refusal)
    _confirm_arms(evidence)
    for dependent in _resting_on_reference(evidence):
        _require_reference(evidence.design, dependent)
    if crude := _crude_effect(evidence.design):
        evidence.comparison.confirm_direction(*crude)
    return evidence


def confirm_priors(sweep: NetworkSweep, findings: Findings) -> None:
    """A prior that expects an effect must say against what."""
    evidence = sweep.evidence
    if evidence.design.reference_reason != MOST_STUDIED or evidence.keys.components:
        return
    for case in sweep.prior_cases:
        for name, prior in case.priors.items():
            if family_of(name) == "effect" and prior.proper:
                centre, spread = centre_and_spread(prior)
                if abs(centre) > _OFF_CENTRE * spread:
                    _require_reference(evidence.design, f'The prior "{case.prior}"')


def _idle_options(evidence: NetworkEvidence) -> Iterator[str]:
    keys, question, trials = evidence.keys, evidence.question, evidence.main.trials
    if keys.components and evidence.pairwise:
        yield "components is for a network. Remove it, or analyse these studies with `network`."
    if keys.interactions != "shared" and (evidence.pairwise or not keys.covariates):
        yield f'interactions = "{keys.interactions}" varies the slopes within a network, and needs covariates.'
    as_contrasts = evidence.pairwise and trials.relative and not evidence.spec.likelihoods
    if keys.baseline_on == "first" and as_contrasts:
        yield "baseline_on places the prior of a study's baseline, but these data are analysed as contrasts."
    if question.target is not None and not evidence.pairwise:
        yield "target is for one comparison. In a network, give meaningful."
    if question.baseline_risk is None:
        return
    if evidence.measure in (None, "ratio"):
        yield "baseline_risk needs to know the measure. Set it to OR, RR, HR, IRR or RD."
    elif evidence.measure in ("MD", "SMD"):
        yield f"baseline_risk is for an effect on events, not a {evidence.noun}."


def _confirm_arms(evidence: NetworkEvidence) -> None:
    """Ask about rows that may count the same patients twice, and treatments that a network would merge."""
    if evidence.studies is None:
        return
    table = evidence.studies
    require_one_outcome(
        table, evidence.measure, [name for name in evidence.keys.covariates if table.has(name)]
    )
    if evidence.measure == "MD":
        evidence.warnings += unlike_spreads(table)
    if not (evidence.keys.measure or table.measure or evidence.spec.likelihoods):
        require_events_or_means(table)
    if table.merged and not evidence.pairwise:
        raise Ambiguous(
            f'{table.source}: what was each treatment under "{table.merged}" compared with?',
            {
                "a network of them": 'a column "comparator"',
                "all of them as one, against one control": "the command `meta`",
            },
        )
    values = np.column_stack(
        [table.numbers(name, allow_missing=True) for name in OUTCOMES if table.has(name)]
    )
    treatments = table.labels("treatment")
    rows_of: dict[str, list[int]] = {}
    for row, study in enumerate(table.labels("study")):
        rows_of.setdefault(study, []).append(row)
    for study, rows in rows_of.items():
        counts = Counter(treatments[row] for row in rows)
        if len(counts) == len(rows):
            continue
        copied = len({(treatments[row], values[row].tobytes()) for row in rows}) < len(rows)
        if copied or (len(counts) > 1 and min(counts.values()) > 1):
            found = "the same arm twice" if copied else "every treatment more than once"
            raise Ambiguous(
                f'{table.where(rows[0])}: study "{study}" has {found}. Are these the same patients?',
                {
                    "the same patients (a copy, or another outcome or visit)": "one row for each arm",
                    "other patients": "each stratum its own study name, or the arms as one",
                },
            )


def _resting_on_reference(evidence: NetworkEvidence) -> Iterator[str]:
    """What the user gave that means something else against another reference."""
    spec, keys = evidence.spec, evidence.keys
    for key in ("margin", "meaningful", "baseline_risk"):
        if getattr(spec.question, key) is not None:
            yield f"The value of {key}"
    if keys.covariates and keys.interactions == "shared":
        yield "A slope that all other treatments share"
    named = [] if keys.components else [name for member in spec.priors.values() for name in member.on]
    for text in (*evidence.formulas(), *named):
        if found := _AGAINST_REFERENCE.search(text):
            yield f"The meaning of {found[0]}"


def _require_reference(design: NetworkDesign, dependent: str) -> None:
    if design.reference_reason == MOST_STUDIED:
        names = [design.trials.treatments[index] for index in design.ranked[:4]]
        raise Ambiguous(
            f"Which treatment is the reference? None is plainly the control. {dependent} depends on it.",
            {f"effects against {name}": f'--reference "{name}"' for name in names},
        )


def _crude_effect(design: NetworkDesign) -> tuple[float, float] | None:
    """The inverse-variance mean of every direct comparison with the reference, and its standard error."""
    outcome, treatment = design.trials.outcome, design.trials.treatment
    pairs = [pair for pair in design.study_effects.values() if treatment[pair[0]] == design.reference]
    if not pairs:
        return None
    control, other = np.transpose(pairs)
    weights = 1 / (outcome.variance[control] + outcome.variance[other])
    effects = outcome.estimate[other] - outcome.estimate[control]
    return float(np.average(effects, weights=weights)), float(weights.sum() ** -0.5)
