"""The kind `trial`: two arms, known by a published result or by their summaries."""

from counterprior.kinds.trial.evidence import TrialEvidence

load = TrialEvidence
