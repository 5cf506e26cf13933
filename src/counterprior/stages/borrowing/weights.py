"""The table `mixture_weights`: how the data moved the weights of each mixture prior."""

from collections.abc import Sequence

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Mixture
from counterprior.findings import Findings
from counterprior.findings.tables.core import MIXTURE_WEIGHTS
from counterprior.numerics.arrays import Array, floats
from counterprior.stages.assumptions import updated_mixture

_MOST_PARTS_SHOWN = 4


def add_exact_weights(sweep: Sweep, borrowing: Sequence[tuple[Case, str]], findings: Findings) -> None:
    """Add the weights of every mixture whose posterior keeps its parts."""
    stand_ins = {(case.prior, name) for case, name in borrowing if _is_stand_in(case, name)}
    for case in sweep.cases:
        for name, prior in case.priors.items():
            shown = (case.prior, name) not in stand_ins
            if shown and isinstance(prior, Mixture) and (posterior := updated_mixture(case, name)):
                add_weights(case, name, prior, floats(posterior.weights), findings)


def add_weights(case: Case, parameter: str, prior: Mixture, after: Array, findings: Findings) -> None:
    for name, part, before, weight in zip(prior.names, prior.parts, prior.weights, after, strict=True):
        row = {**case.tag, "parameter": parameter, "part": name, "distribution": format(part)}
        findings.add(MIXTURE_WEIGHTS, [row | {"prior_weight": before, "posterior_weight": weight}])


def _is_stand_in(case: Case, parameter: str) -> bool:
    """Whether a prior has many fitted parts, which mean nothing one by one, unlike parts that the user chose."""
    prior, definition = case.priors[parameter], case.definitions[parameter]
    chosen = "mixture" in definition or "parts" in definition
    return isinstance(prior, Mixture) and len(prior.parts) > _MOST_PARTS_SHOWN and not chosen
