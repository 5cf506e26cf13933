"""The sections of a report, in order. Each topic is a module here with a function `sections(findings)`."""

from collections.abc import Iterator
from importlib import import_module

from counterprior import registry
from counterprior.findings import Findings
from counterprior.report.document import Block, Section, Table
from counterprior.report.tabulate import tabulate

OWN = "the kind's own"
# A topic is imported only when the findings hold one of its tables.
TOPICS: dict[str, tuple[str, ...]] = {
    "agreement": ("agreement",),
    "decision": ("decision",),
    "economics": ("economics",),
    "estimates": ("posterior",),
    "absolute": ("absolute",),
    "missing": ("missing",),
    OWN: (),
    "checks": ("checks",),
    "tipping": ("tipping",),
    "design": ("design",),
    "borrowing": ("borrowing", "historical_studies"),
    "prior_predictive": ("prior_predictive",),
    "assumptions": ("posterior", "design"),
}


def _all_sections(findings: Findings) -> Iterator[Section]:
    """Nothing is drawn, and no series is computed."""
    for topic, triggers in TOPICS.items():
        if topic == OWN:
            yield from _own_sections(findings)
        elif findings.tables.keys() & triggers:
            yield from import_module(f"{__name__}.{topic}").sections(findings)
    yield from import_module(f"{__name__}.provenance").sections(findings)


def _own_sections(findings: Findings) -> Iterator[Section]:
    if not (entry := (registry.KINDS | registry.PROGRAMS).get(findings.kind)):
        return
    if (owner := entry.load()).sections:
        yield from owner.sections(findings)
    for table in () if owner.sections else owner.tables:
        if table.name != "evidence" and findings.rows(table):
            yield Section(table.title, [tabulate(findings, table, terminal=True)])


def build_sections(findings: Findings) -> list[Section]:
    """The sections of a saved report."""
    return [
        Section(section.title, blocks)
        for section in _all_sections(findings)
        if (blocks := [block for block in section.blocks if not isinstance(block, Table) or block.page])
    ]


def terminal_blocks(findings: Findings) -> list[Block]:
    return [block for section in _all_sections(findings) for block in section.blocks if block.terminal]
