"""The chance of final success, seen from an interim."""

from collections.abc import Iterator

from counterprior.findings import Findings
from counterprior.findings.tables.predictive import PREDICTIVE_SUCCESS
from counterprior.report.document import Section
from counterprior.report.tabulate import tabulate


def sections(findings: Findings) -> Iterator[Section]:
    arms = ["arm"] if len({row["arm"] for row in findings.rows(PREDICTIVE_SUCCESS)}) > 1 else []
    table = tabulate(findings, PREDICTIVE_SUCCESS, *arms, "prior", "probability", terminal=True)
    yield Section("If the trial goes on", [table])
