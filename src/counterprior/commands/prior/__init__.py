"""`counterprior prior`: what a prior claims, before any data."""

from counterprior.commands.kind import Program
from counterprior.commands.prior.run import describe_priors
from counterprior.commands.prior.sections import sections

PRIOR = Program(describe_priors, sections=sections)
