"""`counterprior calibrate`: from a calibration file, or an analysis file, to its findings."""

from counterprior.commands.calibrate import tables
from counterprior.commands.calibrate.run import calibrate
from counterprior.commands.calibrate.sections import sections
from counterprior.commands.kind import Program
from counterprior.findings.table import declared_in

CALIBRATE = Program(calibrate, declared_in(tables), sections=sections)
