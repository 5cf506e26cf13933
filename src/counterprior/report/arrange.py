"""Sort the blocks of all sections into a first page, a body and an appendix, and pick the terminal's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from counterprior.findings import Findings
from counterprior.report.document import Block, Bullets, Figure, Section, Table
from counterprior.report.sections import OWN, on_page, sections_by_topic

# Whose offers win. The other topics follow in the report's order.
_PRECEDENCE = ("agreement", "decision", "economics", "absolute", OWN)
_PRIORS = "assumptions"  # the topic whose table stands on the first page beside the main one
_DEFERRED = ("prior_predictive",)  # topics that offer the terminal nothing, and are costly to work out
_MOST_ROWS, _KEPT_ROWS = 16, 10  # outside the appendix


@dataclass(frozen=True)
class Report:
    first: Sequence[Block]  # what follows the summary on the first page
    body: Sequence[Section]
    appendix: Sequence[Section]

    @property
    def blocks(self) -> list[Block]:
        return [*self.first, *(block for each in (*self.body, *self.appendix) for block in each.blocks)]


def arrange(findings: Findings) -> Report:
    """A table too long for its place shows its first rows there, and stands whole in the appendix."""
    sections = list(sections_by_topic(findings))
    first = _first_page(sections)
    body = [Section("In more detail", [Bullets(findings.details)])] if findings.details else []
    appendix = []
    for _, section in sections:
        near: list[Block] = []
        far: list[Block] = []
        for block in filter(on_page, section.blocks):
            chosen = any(block is each for each in first)
            if not chosen and (block.place or section.place) == "appendix":
                far.append(block)
                continue
            short = _shortened(block)
            near += [] if chosen else [short]
            far += [] if short is block else [block]
        body += [Section(section.title, near)] if near else []
        appendix += [Section(section.title, far, "appendix")] if far else []
    return Report(list(map(_shortened, first)), body, appendix)


def terminal_offers(findings: Findings) -> list[Block]:
    """The blocks that are offered to the terminal, with the main table ahead of the others."""
    offers = [
        (topic != "agreement" and (block.place != "first" or topic == _PRIORS), block)
        for topic, block in _by_precedence(list(sections_by_topic(findings, _DEFERRED)))
        if block.terminal
    ]
    return [block for _, block in sorted(offers, key=lambda offer: offer[0])]


def _by_precedence(sections: Sequence[tuple[str, Section]]) -> list[tuple[str, Block]]:
    ranks = {topic: rank for rank, topic in enumerate(_PRECEDENCE)}
    return [
        (topic, block)
        for topic, section in sorted(sections, key=lambda pair: ranks.get(pair[0], len(ranks)))
        for block in section.blocks
    ]


def _first_page(sections: Sequence[tuple[str, Section]]) -> list[Block]:
    """Any prose that is offered, the priors, the main table and the main figure."""
    ranked = _by_precedence(sections)
    offers = [(topic, block) for topic, block in ranked if block.place == "first"]
    prose = [block for _, block in offers if not isinstance(block, Table | Figure)]
    priors = [block for topic, block in offers if topic == _PRIORS]
    tables = [block for topic, block in offers if isinstance(block, Table) and topic != _PRIORS]
    figures = [block for _, block in offers if isinstance(block, Figure)]
    return [*prose, *priors[:1], *tables[:1], *figures[:1]]


def _shortened(block: Block) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= _MOST_ROWS:
        return block
    # If it can be, the table is cut between two groups.
    starts = [
        row for row in range(_KEPT_ROWS // 2, _KEPT_ROWS + 1) if block.rows[row][0] != block.rows[row - 1][0]
    ]
    kept = max(starts, default=_KEPT_ROWS)
    rest = "appendix has" if block.page else "Excel and JSON results hold"
    note = f"{block.note} The first {kept} of {len(block.rows) + block.omitted:,} rows; the {rest} more."
    return replace(block, rows=block.rows[:kept], omitted=0, note=note.strip())
