"""The kind `arms`: a multi-arm trial, from its patients or clusters."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.arms import tables
from counterprior.kinds.arms.comparisons import compare_arms
from counterprior.kinds.arms.criticism import criticise
from counterprior.kinds.arms.evidence import ArmsEvidence
from counterprior.kinds.arms.influence import add_influence
from counterprior.kinds.arms.interims import add_interims
from counterprior.kinds.arms.keys import ArmsKeys
from counterprior.kinds.arms.missing import tip_missing
from counterprior.kinds.arms.predictive import predict_success
from counterprior.kinds.arms.sections import sections

ARMS = Kind(
    ArmsKeys,
    ArmsEvidence,
    stages=(add_interims, predict_success, add_influence, compare_arms, criticise, tip_missing),
    tables=declared_in(tables),
    sections=sections,
    also=("cost", "worth", "drop_below", "select_above", "keep"),
)
