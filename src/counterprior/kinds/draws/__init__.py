"""Evidence that is someone's fitted model: its posterior draws, and what is known of its priors."""

from counterprior.kinds.draws.evidence import DrawsEvidence as load
from counterprior.kinds.draws.loading import InMemory

__all__ = ["InMemory", "load"]
