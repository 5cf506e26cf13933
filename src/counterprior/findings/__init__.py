"""What an analysis found: sentences, declared tables and plot data. Reports read nothing else."""

from counterprior.findings.findings import RESULT_FORMAT, Findings, Label, Rank, Row, Scale
from counterprior.findings.table import Status, Table

__all__ = ["RESULT_FORMAT", "Findings", "Label", "Rank", "Row", "Scale", "Status", "Table"]
