"""The kind `arms`: a multi-arm trial, from its patients or clusters."""

from counterprior.kinds.arms.evidence import ArmsEvidence as load

__all__ = ["load"]
