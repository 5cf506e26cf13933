"""A table of experts' judgements, read as fitted priors and pooled into a community."""

from dataclasses import dataclass, replace

import numpy as np

from counterprior import limits
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.schema import Strict, validate
from counterprior.analysis.spec import PriorSpec
from counterprior.distributions import Distribution, Mixture
from counterprior.errors import InputError, located
from counterprior.inputs.table import Table, read_table
from counterprior.priors.context import Context
from counterprior.priors.elicitation import Fitted, Judgements
from counterprior.priors.experts import bounds, fit_in_context, on_analysis_scale, pool


class ExpertsSpec(Strict):
    data: str
    sheet: str | None = None
    family: str = "best"
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Expert:
    judgements: Judgements
    fit: Fitted
    prior: Distribution
    weight: float


def expert_community(
    evidence: Evidence,
    data: str,
    family: str = "best",
    lower: float | None = None,
    upper: float | None = None,
) -> dict[str, PriorSpec]:
    """The linear pool, which is the primary, then the logarithmic pool and each expert."""
    parameter = evidence.parameters[0]
    context = replace(evidence.context(parameter), files=evidence.files, warnings=evidence.warnings)
    spec = validate(ExpertsSpec, {"data": data, "family": family, "lower": lower, "upper": upper}, "experts")
    source = f"Elicited judgements in {data}"
    return {
        name: PriorSpec(on={parameter: prior}, source=source)
        for name, prior in with_pools(read_experts(spec, context)).items()
    }


def read_experts(spec: ExpertsSpec, context: Context) -> dict[str, Expert]:
    """Columns: `expert`; `probability` and `value`, or `from`, `to` and `chips`; and optionally `weight`."""
    table = read_table(context.files.locate(spec.data), sheet=spec.sheet)
    context.warnings.extend(table.notes)
    names = np.array(table.labels("expert") if table.has("expert") else ["Expert"] * len(table))
    limits.require_within(len(set(names)), limits.PRIORS, "experts")
    experts = {}
    for name in dict.fromkeys(names.tolist()):
        own, cautions = table.select(np.flatnonzero(names == name)), replace(context, warnings=[])
        with located(f'{table.source}, expert "{name}"'):
            judgements = _judgements(own, *bounds(context, spec.family, spec.lower, spec.upper))
            fit = fit_in_context(cautions, spec.family, judgements)
        context.warnings.extend(f"{name}: {warning}" for warning in cautions.warnings)
        experts[name] = Expert(judgements, fit, on_analysis_scale(context, fit), _weight(own, name))
    return experts


def _weight(rows: Table, expert: str) -> float:
    """An expert's weight, which may be given once or in every row."""
    if not rows.has("weight"):
        return 1.0
    values = rows.numbers("weight", allow_missing=True)
    weights = np.unique(values[~np.isnan(values)])
    if len(weights) != 1:
        found = " and ".join(f"{weight:g}" for weight in weights) or "missing"
        raise InputError(
            f'{rows.where(0, "weight")}: the weight of "{expert}" is {found}. Give each expert one.'
        )
    return float(weights[0])


def _judgements(table: Table, lower: float, upper: float) -> Judgements:
    if table.has("chips") and not np.isnan(table.numbers("chips", allow_missing=True)).all():
        starts, ends = table.numbers("from"), table.numbers("to")
        if (starts[1:] != ends[:-1]).any():
            raise InputError("each bin must start where the one before it ends. Give an empty bin 0 chips.")
        return Judgements.from_chips([starts[0], *ends], table.numbers("chips").tolist(), lower, upper)
    quantiles = dict(zip(table.numbers("probability").tolist(), table.numbers("value").tolist(), strict=True))
    if len(quantiles) < len(table):
        raise InputError("the same probability is given twice.")
    return Judgements.from_quantiles(quantiles, lower, upper)


def with_pools(experts: dict[str, Expert]) -> dict[str, Distribution]:
    priors = {name: expert.prior for name, expert in experts.items()}
    if len(experts) == 1:
        return priors
    members, weights = list(priors.values()), [expert.weight for expert in experts.values()]
    linear = pool(members, weights)
    assert isinstance(linear, Mixture)
    return {
        "Linear pool": Mixture(linear.weights, members, list(priors)),
        "Logarithmic pool": pool(members, weights, "log"),
        **priors,
    }
