"""The kind `linear`: normal observations of linear functions of named parameters."""

from counterprior.commands.kind import Kind
from counterprior.kinds.linear.evidence import EVIDENCE, LinearEvidence, LinearKeys

LINEAR = Kind(LinearKeys, LinearEvidence, tables=[EVIDENCE])
