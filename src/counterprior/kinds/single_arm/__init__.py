"""The kind `single-arm`: one proportion, rate or mean."""

from counterprior.commands.kind import Kind
from counterprior.kinds.single_arm.evidence import EVIDENCE, SingleArmEvidence, SingleArmKeys, caution

SINGLE_ARM = Kind(SingleArmKeys, SingleArmEvidence, [caution], [EVIDENCE])
