"""Which likelihoods deserve a place: posterior predictive checks, and residuals."""

from functools import partial
from typing import Any

import numpy as np

from counterprior.analysis.case import Case
from counterprior.checks.predictive import predictive_checks, residual_envelope
from counterprior.findings import Findings, Part, wording
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.kinds.arms.tables import PREDICTIVE
from counterprior.models.arms.features import TITLES, features
from counterprior.models.arms.model import ArmsModel
from counterprior.models.arms.observations import Observations
from counterprior.numerics.arrays import Array

_FAULTS = {
    "largest_residual": "the most extreme value",
    "kurtosis": "the weight of the tails",
    "skewness": "the skewness",
    "sd_ratio": "the difference in spread between arms",
    "dispersion": "the variation within arms",
    "no_events": "the share with no events",
}


def criticise(sweep: ArmsSweep, findings: Findings) -> None:
    data = sweep.evidence.data
    _warn_of_mismatches(sweep, findings)
    statistics = features(data)
    cases = [
        case for case in sweep.likelihood_cases if case.fit.accuracy.reliable and case.model.likelihood.exact
    ]
    if not statistics or not cases:
        return
    for case in cases:
        simulate = partial(_simulate, case, np.random.default_rng(sweep.spec.seed))
        for name, check in predictive_checks(data.modelled.y, simulate, statistics).items():
            row = {
                **case.tag,
                "statistic": name,
                "title": TITLES[name],
                **vars(check),
                "flagged": check.flagged,
            }
            findings.add(PREDICTIVE, [row])
    _say_faults(findings, cases, data)
    findings.defer(
        "residuals", lambda: {case.likelihood: _residuals(case, sweep.spec.seed) for case in cases}
    )
    findings.describe_method(
        "Each exact likelihood was checked by comparing features of the data with their values in data sets "
        "simulated from its posterior, under the primary prior."
    )


def _warn_of_mismatches(sweep: ArmsSweep, findings: Findings) -> None:
    """Warn of a prior that no likelihood uses, and of shared clusters that the primary one ignores."""
    evidence, data = sweep.evidence, sweep.evidence.data
    used = {case.model.likelihood.nuisance(data.outcome) for case in sweep.likelihood_cases}
    for name in sorted(evidence.with_priors & set(evidence.nuisances) - used):
        findings.warn(f"The prior on {name} was not used, since none of these likelihoods has {name}.")
    if data.share_in_shared_clusters and data.cluster_column and sweep.primary.model.likelihood.separable:
        findings.warn(
            "Some clusters appear in more than one arm, but the primary likelihood does not compare the arms "
            "within them. For that, use shared_clusters()."
        )


def _simulate(case: Case[ArmsModel], rng: np.random.Generator, count: int) -> Array:
    draws = case.fit.shared_draws
    chosen = rng.integers(len(draws[case.fit.names[0]]), size=count)
    return case.model.replicate({name: values[chosen] for name, values in draws.items()}, rng)


def _say_faults(findings: Findings, cases: list[Case[ArmsModel]], data: Observations) -> None:
    words = _FAULTS | ({"dispersion": "the variation between clusters"} if data.clustered else {})
    faults = {
        case.likelihood: [
            words[row["statistic"]] for row in findings.rows(PREDICTIVE, **case.tag, flagged=True)
        ]
        for case in cases
    }
    clauses = [
        f'"{name}" cannot reproduce {wording.listing(found[:2], joiner="or")}'
        for name, found in faults.items()
        if found
    ]
    if not clauses:
        return
    passing = [f'"{name}"' for name, found in faults.items() if not found]
    rest = f" No such fault shows in {wording.listing(passing)}." if passing else ""
    findings.say(f"The likelihood {'; '.join(clauses)}.{rest}", Part.HANGS_ON)


def _residuals(case: Case[ArmsModel], seed: int) -> dict[str, Any]:
    model, y = case.model, case.model.data.modelled.y
    simulated = _simulate(case, np.random.default_rng(seed), int(np.clip(4_000_000 // y.size, 40, 400)))
    observed, expected, lower, upper = residual_envelope(
        model.residuals(case.fit, y), model.residuals(case.fit, simulated)
    )
    return {"observed": observed, "expected": expected, "lower": lower, "upper": upper}
