"""The kind `survival`: times to an event, carried beyond the follow-up."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.survival import tables
from counterprior.kinds.survival.borrowed import weigh_outside
from counterprior.kinds.survival.curves import offer_curves
from counterprior.kinds.survival.evidence import SurvivalEvidence
from counterprior.kinds.survival.factors import with_factors
from counterprior.kinds.survival.families import compare_families
from counterprior.kinds.survival.keys import SurvivalKeys
from counterprior.kinds.survival.sections import sections

SURVIVAL = Kind(
    SurvivalKeys,
    SurvivalEvidence,
    stages=(compare_families, weigh_outside, offer_curves),
    tables=declared_in(tables),
    sections=sections,
    with_factors=with_factors,
)
