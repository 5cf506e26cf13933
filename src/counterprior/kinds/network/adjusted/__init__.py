"""The networks that need the general engine, which is imported only once one is met."""

from typing import Any

from counterprior.analysis.spec import Spec
from counterprior.analysis.sweep import Sweep
from counterprior.commands.kind import Stage
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.kinds.network.evidence import NetworkEvidence
from counterprior.kinds.network.keys import NetworkKeys
from counterprior.models.network.model import NetworkModel


def adjusted_evidence(keys: NetworkKeys, spec: Spec, files: Files) -> NetworkEvidence | None:
    """The evidence, unless its model is linear in the effects."""
    linked = any("link" in each.model for each in spec.likelihoods.values())
    named = isinstance(keys.population, str) or "baseline_risk" in keys.covariates
    if not (linked or named or keys.categories or keys.patients):
        return None
    from counterprior.kinds.network.adjusted.evidence import AdjustedEvidence
    from counterprior.kinds.network.adjusted.outcomes import read_outcomes

    read = read_outcomes(keys, spec, files)
    return AdjustedEvidence(keys, spec, files, read) if read else None


def unless_adjusted(stage: Stage) -> Stage:
    """A stage that refits the linear model."""

    def guarded(sweep: Sweep[Any, Any], findings: Findings) -> None:
        if isinstance(sweep.primary.model, NetworkModel):
            stage(sweep, findings)

    return guarded


def add_adjustment(sweep: Sweep[Any, Any], findings: Findings) -> None:
    if not isinstance(sweep.primary.model, NetworkModel):
        from counterprior.kinds.network.adjusted.results import add_adjusted_results

        add_adjusted_results(sweep, findings)
