"""The kind `draws`: someone's fitted model, by its posterior draws and what is known of its priors."""

from counterprior.commands.kind import Kind
from counterprior.kinds.draws.evidence import DrawsEvidence
from counterprior.kinds.draws.keys import DrawsKeys
from counterprior.kinds.draws.sections import sections

DRAWS = Kind(DrawsKeys, DrawsEvidence, sections=sections)
