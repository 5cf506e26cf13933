"""The sections of a report, in order. Each topic is a module here with a function `sections(findings)`."""

from importlib import import_module

from counterprior.findings import Findings
from counterprior.report.document import Block, Section, Table

# A topic is imported only when the findings hold one of its tables, or are of one of its kinds.
TOPICS: dict[str, tuple[str, ...]] = {
    "agreement": ("agreement",),
    "decision": ("decision",),
    "economics": ("economics",),
    "estimates": ("posterior",),
    "trial": ("absolute", "bayes_factors", "replication"),
    "network": ("meta", "network"),
    "arms": ("arms",),
    "draws": ("draws",),
    "checks": ("checks",),
    "tipping": ("tipping", "credibility"),
    "design": ("design",),
    "borrowing": ("borrowing", "historical_studies"),
    "calibration": ("calibration",),
    "prior": ("prior",),
    "prior_predictive": ("prior_predictive",),
    "assumptions": ("posterior", "design"),
}


def _all_sections(findings: Findings) -> list[Section]:
    """Nothing is drawn, and no series is computed."""
    present = {findings.kind, *findings.tables}
    topics = [topic for topic, triggers in TOPICS.items() if present.intersection(triggers)]
    return [
        section
        for topic in [*topics, "provenance"]
        for section in import_module(f"{__name__}.{topic}").sections(findings)
    ]


def build_sections(findings: Findings) -> list[Section]:
    """The sections of a saved report."""
    return [
        Section(section.title, blocks)
        for section in _all_sections(findings)
        if (blocks := [block for block in section.blocks if not isinstance(block, Table) or block.page])
    ]


def terminal_blocks(findings: Findings) -> list[Block]:
    return [block for section in _all_sections(findings) for block in section.blocks if block.terminal]
