"""The kind `own-model`: named parameters and a log likelihood, written in Python."""

from counterprior.commands.kind import Kind
from counterprior.kinds.own_model.evidence import EVIDENCE, OwnEvidence, OwnKeys

OWN_MODEL = Kind(OwnKeys, OwnEvidence, tables=[EVIDENCE])
