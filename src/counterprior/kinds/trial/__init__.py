"""The kind `trial`: two arms, known by a published result or by their summaries."""

from counterprior.commands.kind import Kind
from counterprior.kinds.trial.credibility import challenge
from counterprior.kinds.trial.evidence import TrialEvidence
from counterprior.kinds.trial.keys import TrialKeys
from counterprior.kinds.trial.sections import sections

TRIAL = Kind(TrialKeys, TrialEvidence, stages=[challenge], sections=sections)
