"""The sections of a report, in order. Each topic is a module here with a function `sections(findings)`."""

from collections.abc import Collection, Iterator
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
    "information": ("value_of_information", "sample_information"),
    "estimates": ("posterior",),
    "predictive": ("predictive_success",),
    "absolute": ("absolute",),
    "missing": ("missing",),
    OWN: (),
    "tipping": ("tipping",),
    "design": ("design",),
    "borrowing": ("borrowing", "historical_studies"),
    "checks": ("checks",),
    "prior_predictive": ("prior_predictive",),
    "assumptions": ("posterior", "design", "simulated_design"),
}


def sections_by_topic(findings: Findings, without: Collection[str] = ()) -> Iterator[tuple[str, Section]]:
    """Nothing is drawn, and no series is computed."""
    wanted = (topic for topic in TOPICS if topic not in without)
    topics = [topic for topic in wanted if topic == OWN or any(map(findings.has, TOPICS[topic]))]
    for topic in *topics, "provenance":
        sections = _own_sections if topic == OWN else import_module(f"{__name__}.{topic}").sections
        yield from ((topic, section) for section in sections(findings))


def _own_sections(findings: Findings) -> Iterator[Section]:
    if not (entry := (registry.KINDS | registry.PROGRAMS).get(findings.kind)):
        return
    if (owner := entry.load()).sections:
        yield from owner.sections(findings)
    for table in () if owner.sections else owner.tables:
        if table.name != "evidence" and findings.rows(table):
            yield Section(table.title, [tabulate(findings, table, terminal=True)])


def on_page(block: Block) -> bool:
    """False for the short form of a table, which only the terminal and the first page need."""
    return not isinstance(block, Table) or block.page


def build_sections(findings: Findings) -> list[Section]:
    """Every section that has something to show, before its blocks are sorted by place."""
    return [
        Section(section.title, blocks, section.place)
        for _, section in sections_by_topic(findings)
        if (blocks := list(filter(on_page, section.blocks)))
    ]
