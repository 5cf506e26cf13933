"""Which analysis and subgroup each row of a RevMan export is in.

RevMan Web says so in every row. RevMan 5 numbers them there, and names them in rows of headings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from counterprior.inputs.tabular.cells import Cell, text_of
from counterprior.inputs.tabular.names import key

_WEB = ("analysisgroup", "analysisnumber", "analysisname", "subgroup")
_VERSION_5 = ("comparisonnumber", "outcomenumber", "subgroupnumber", "name")
_ONLY_IN_HEADINGS = ("datatype", "df", "q")


@dataclass(frozen=True)
class Outline:
    """`analysis` and `subgroup` have an entry for every row, such as "1.2 Stroke" and "1 Adults"."""

    studies: list[int]
    analysis: list[str]
    subgroup: list[str]
    headings: Mapping[int, list[int]]  # the rows that name a study's analysis and subgroup
    headers: list[str]  # of the columns that say all this
    names: tuple[str, list[str]] | None = None  # RevMan 5's column of studies, and its entries

    def part(self, name: str) -> tuple[str, list[str]] | None:
        """The entries that `where` means by a name, if it is no plain column."""
        if key(name) in ("analysis", "outcome"):
            return "analysis", self.analysis
        if key(name) == "study":
            return self.names
        return ("subgroup", self.subgroup) if key(name) == "subgroup" and self.headings else None

    def with_headings(self, studies: Sequence[int]) -> list[int]:
        return sorted({*studies, *(heading for row in studies for heading in self.headings.get(row, ()))})


def outline_of(columns: Mapping[str, Sequence[Cell]]) -> Outline | None:
    """None for a table that is not RevMan's."""
    headers = {key(header): header for header in columns}
    web = {"givmean", "givse"} <= headers.keys()
    if not web and not {"name", "datatype", "outcomenumber"} <= headers.keys():
        return None
    rows = range(len(next(iter(columns.values()))))

    def texts(name: str) -> list[str]:
        found = [text_of(cell) for cell in columns[headers[name]]] if name in headers else [""] * len(rows)
        return [text.removesuffix(".0") for text in found] if name.endswith(("number", "sgroup")) else found

    def analysis(group: str, number: str, name: str) -> str:
        return f"{group}.{number} {name}".strip(". ")

    if web:
        *parts, subgroups = map(texts, _WEB)
        used = [headers[name] for name in _WEB[:3] if name in headers]
        return Outline(list(rows), list(map(analysis, *parts)), subgroups, {}, used)
    groups, numbers, subgroups, names = map(texts, _VERSION_5)
    marked = [any(marks) for marks in zip(*map(texts, _ONLY_IN_HEADINGS), strict=True)]
    places = [(groups[row], numbers[row], subgroups[row].lstrip("0")) for row in rows]
    heading = {places[row]: row for row in reversed(rows) if marked[row]}
    named = {place: names[row] for place, row in heading.items()}
    studies = [row for row in rows if numbers[row] not in ("0", "") and not marked[row]]
    return Outline(
        studies,
        [analysis(group, number, named.get((group, number, ""), "")) for group, number, _ in places],
        [f"{place[2]} {named.get(place, '')}".strip() if place[2] else "" for place in places],
        {
            row: [heading[place] for place in ((*places[row][:2], ""), places[row]) if place in heading]
            for row in studies
        },
        [headers[name] for name in (*_VERSION_5, *_ONLY_IN_HEADINGS) if name in headers],
        (headers["name"], names),
    )
