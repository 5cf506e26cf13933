"""`counterprior calibrate`: from a calibration file, or an analysis file, to its findings."""

from counterprior.commands.calibrate.run import calibrate
from counterprior.commands.calibrate.sections import sections
from counterprior.commands.kind import Program

CALIBRATE = Program(calibrate, sections=sections)
