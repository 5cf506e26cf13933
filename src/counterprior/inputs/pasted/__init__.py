"""A result as a journal printed it: an estimate with its uncertainty, or the counts in two arms."""

from counterprior.inputs.estimates import Estimate, estimate_from_interval, estimate_from_se
from counterprior.inputs.measures import read_measure
from counterprior.inputs.pasted.counts import Counts, read_count
from counterprior.inputs.pasted.loose_ends import favours_treatment
from counterprior.inputs.pasted.names import plainly_named
from counterprior.inputs.pasted.reading import read_result

__all__ = [
    "Counts",
    "Estimate",
    "estimate_from_interval",
    "estimate_from_se",
    "favours_treatment",
    "plainly_named",
    "read_count",
    "read_measure",
    "read_result",
]
