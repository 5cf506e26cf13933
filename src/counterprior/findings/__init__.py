"""What an analysis found: sentences, declared tables and plot data. Reports read nothing else."""

from counterprior.findings.findings import RESULT_FORMAT, Findings, Label, Row, Scale
from counterprior.findings.summary import Part
from counterprior.findings.table import Status, Table

__all__ = ["RESULT_FORMAT", "Findings", "Label", "Part", "Row", "Scale", "Status", "Table"]
