"""`counterprior design`: how a planned trial behaves, with and without borrowing."""

from counterprior.commands.design.run import assess_design
from counterprior.commands.kind import Program

DESIGN = Program(assess_design)
