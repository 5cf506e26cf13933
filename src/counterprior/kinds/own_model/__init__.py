"""The kind `own-model`: named parameters and a log likelihood, written in Python."""

from counterprior.commands.kind import Kind
from counterprior.kinds.own_model.evidence import EVIDENCE, OwnEvidence, OwnKeys
from counterprior.kinds.own_model.peaks import say_peaks

OWN_MODEL = Kind(OwnKeys, OwnEvidence, (say_peaks,), tables=[EVIDENCE])
