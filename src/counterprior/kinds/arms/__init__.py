"""The kind `arms`: a multi-arm trial, from its patients or clusters."""

from counterprior.commands.kind import Kind
from counterprior.kinds.arms.evidence import ArmsEvidence
from counterprior.kinds.arms.keys import ArmsKeys
from counterprior.kinds.arms.sections import sections

ARMS = Kind(
    ArmsKeys, ArmsEvidence, sections=sections, also=("cost", "worth", "drop_below", "select_above", "keep")
)
