"""The kind `draws`: someone's fitted model, by its posterior draws and what is known of its priors."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.draws import tables
from counterprior.kinds.draws.evidence import DrawsEvidence
from counterprior.kinds.draws.keys import DrawsKeys
from counterprior.kinds.draws.scaling import add_scaling, keep_to_weights
from counterprior.kinds.draws.sections import sections

DRAWS = Kind(DrawsKeys, DrawsEvidence, (add_scaling, keep_to_weights), declared_in(tables), sections)
