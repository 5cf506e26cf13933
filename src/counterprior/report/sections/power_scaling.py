"""The figures of power-scaling, which any model can have."""

from collections.abc import Iterator
from types import ModuleType

from counterprior.findings import Findings
from counterprior.report.document import Figure


def scaling_figures(findings: Findings) -> Iterator[Figure]:
    """Each costs a built-in model several refits, so only a report of draws holds them."""
    if findings.has_series("scaled_distributions"):
        rest = "as the prior or the likelihood is scaled. Powers that reweighting cannot reach are left out."
        yield Figure(
            "scaled-densities",
            f"Posterior densities {rest}",
            lambda: _drawings().distributions(findings, "density"),
        )
        yield Figure(
            "scaled-cdfs",
            f"Posterior distribution functions {rest}",
            lambda: _drawings().distributions(findings, "cdf"),
        )
    if findings.has_series("power_paths"):
        yield Figure(
            "power",
            "Posterior mean and credible interval against the power, over the powers that can be trusted. "
            "Lines that slope in opposite directions show prior and data pulling apart.",
            lambda: _drawings().power_paths(findings),
            place="body",
        )


def _drawings() -> ModuleType:
    from counterprior.report.figures import power_scaling

    return power_scaling
