"""The kind `psa`: the draws of a finished probabilistic sensitivity analysis, from a model in Excel or R."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.psa import tables
from counterprior.kinds.psa.description import add_precision
from counterprior.kinds.psa.evidence import UNUSED_OPTIONS, PsaEvidence
from counterprior.kinds.psa.keys import PsaKeys
from counterprior.kinds.psa.sections import sections
from counterprior.kinds.psa.shifts import add_shifts
from counterprior.stages.assumptions import describe_assumptions
from counterprior.stages.checks import check
from counterprior.stages.estimates import estimate
from counterprior.stages.sliders import explore

PSA = Kind(
    PsaKeys,
    PsaEvidence,
    (add_precision, add_shifts),
    declared_in(tables),
    sections,
    also=(
        *("willingness_to_pay", "comparator", "effect_unit", "curves_to"),
        *("evppi", "evsi", "population", "horizon", "discount"),
    ),
    without=UNUSED_OPTIONS,
    skips=(describe_assumptions, estimate, check, explore),
)
