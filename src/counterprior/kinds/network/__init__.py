"""The kinds `meta` and `network`."""

from counterprior.kinds.network.evidence import NetworkEvidence as load

__all__ = ["load"]
