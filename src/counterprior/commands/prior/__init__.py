"""`counterprior prior`: what a prior claims, before any data."""

from counterprior.commands.kind import Program
from counterprior.commands.prior import tables
from counterprior.commands.prior.run import describe_priors
from counterprior.commands.prior.sections import sections
from counterprior.findings.table import declared_in

PRIOR = Program(describe_priors, declared_in(tables), sections=sections)
