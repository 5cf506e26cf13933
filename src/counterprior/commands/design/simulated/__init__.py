"""`counterprior design` for a file that lists `arms`: several arms and stages, by simulation."""

from counterprior.commands.design.simulated import tables
from counterprior.commands.design.simulated.run import simulate_design
from counterprior.commands.design.simulated.sections import sections
from counterprior.commands.kind import Program
from counterprior.findings.table import declared_in

SIMULATED_DESIGN = Program(simulate_design, declared_in(tables), sections)
