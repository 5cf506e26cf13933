"""The kind `regression`: a trial from its patients, with covariates and sites."""

from counterprior.analysis.effect_priors import cite_priors
from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.regression import tables
from counterprior.kinds.regression.criticism import add_cuts, add_influence, criticise
from counterprior.kinds.regression.effects import add_absolute_effects, add_r_squared, tip_missing
from counterprior.kinds.regression.evidence import RegressionEvidence
from counterprior.kinds.regression.factors import with_factors
from counterprior.kinds.regression.interactions import add_interactions
from counterprior.kinds.regression.keys import RegressionKeys
from counterprior.kinds.regression.sections import sections
from counterprior.kinds.regression.subgroups import add_subgroups

_STAGES = (
    add_absolute_effects,
    tip_missing,
    add_interactions,
    add_subgroups,
    criticise,
    add_cuts,
    add_influence,
    add_r_squared,
    cite_priors,
)

REGRESSION = Kind(
    RegressionKeys,
    RegressionEvidence,
    _STAGES,
    declared_in(tables),
    sections,
    also=("cost", "worth"),
    with_factors=with_factors,
)
