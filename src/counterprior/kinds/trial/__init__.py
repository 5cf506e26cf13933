"""The kind `trial`: two arms, known by a published result or by their summaries."""

from counterprior.analysis.effect_priors import cite_priors
from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.trial import tables
from counterprior.kinds.trial.answers import add_absolute_effects, add_bayes_factors, add_replication
from counterprior.kinds.trial.cautions import caution
from counterprior.kinds.trial.credibility import challenge
from counterprior.kinds.trial.evidence import TrialEvidence
from counterprior.kinds.trial.interim import predict_success
from counterprior.kinds.trial.keys import TrialKeys
from counterprior.kinds.trial.sections import sections

_STAGES = (
    challenge,
    predict_success,
    add_absolute_effects,
    add_replication,
    add_bayes_factors,
    cite_priors,
    caution,
)

TRIAL = Kind(TrialKeys, TrialEvidence, _STAGES, declared_in(tables), sections)
