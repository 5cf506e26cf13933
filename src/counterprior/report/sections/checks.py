"""Does the prior drive the answer, and is it in the wrong place?"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

from counterprior.checks.verdict import Verdict
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.checks import CHECKS, CONFLICT, POWER_SCALING, VERDICTS
from counterprior.report.document import Block, Cell, Figure, Paragraph, Section, Table
from counterprior.report.format import (
    MISSING,
    case_cells,
    case_name,
    case_titles,
    distinct,
    grouped,
    model_is_unknown,
    notes,
    varying,
)
from counterprior.report.tabulate import Derived, case_columns, tabulate

_MOST_ROWS = 60  # past this many, only the gravest case of the gravest quantities is shown
_MOST_DRAWN = 24
_MOST_TERMS = 6
_FEW_ROWS = 8  # in the body; in the appendix, a longer table loses the rows in which nothing was found

_MAIN = {
    "contraction": "Contraction",
    "prior_sensitivity": "Prior sensitivity",
    "conflict_p": "Conflict p",
    "miss_risk": "Miss risk",
}
_FURTHER = {
    "likelihood_sensitivity": "Likelihood sensitivity",
    "hellinger2": "H² from the prior",
    "refit_shift": "Refit shift (SDs)",
    "outside_if_wider": "Outside, if 8 times as wide",
    "composite": "Rules firing, of 4",
}
_PREAMBLE = (
    "Influence checks ask how much the prior weighs. Location checks (conflict p and miss risk) ask whether it sits in "
    "the wrong place, which it can while weighing little. No check can see a wrong prior where the data say nothing, "
    "and none shows that an analysis is right."
)
_MAIN_KEY = (
    "* Flagged. Contraction is the share of the prior's variance that the data remove (flagged under 20%). Prior "
    "sensitivity is by power-scaling (from 0.05). Conflict p is the prior's chance of data this surprising (under "
    "0.05). Miss risk is a score for the 95% interval missing: 5% if the prior does not matter (above 12.5%)."
)
_FURTHER_KEY = (
    "* Flagged. Likelihood sensitivity is flagged under 0.05 if the prior's is not. H² is flagged when the prior alone "
    "gives much the same answer. Refit shift compares priors half and twice as wide; it is flagged above 0.25, as it "
    "is in many sound analyses. Outside is the chance of lying outside the 95% interval under far wider priors "
    "(flagged above 12.5%). Two or more of the four influence rules are flagged."
)
_GRAVITY = {verdict.value: place for place, verdict in enumerate(Verdict)}
_GRAVE = {Verdict.SILENT.value, Verdict.CONFLICT.value, Verdict.PRIOR.value}

Rows = list[list[str | Cell]]
Entry = tuple[Row, dict[str, Row]]


def sections(findings: Findings) -> Iterator[Section]:
    verdicts = findings.rows(VERDICTS)
    # An analysis of draws has a table of its own for power-scaling.
    if model_is_unknown(findings):
        verdicts = [row for row in verdicts if not row["power_scaling_only"]]
    entries = _entries(findings, verdicts)
    cases = varying(findings.rows(VERDICTS))
    blocks: list[Block] = [*_found(findings, entries, cases, verdicts), Paragraph(_PREAMBLE)]
    if cut := len(entries) < len(verdicts):
        blocks.append(
            Paragraph(
                f"Of {len(verdicts):,} results, the gravest for each of the {len(entries)} quantities that need "
                "most attention is shown. The Excel and JSON results hold all."
            )
        )
    if not entries:
        blocks = [
            Paragraph(
                f"Only power-scaling could be run. {notes(findings.rows('checks', statistic='contraction'))}",
                place="body",
            )
        ]
    else:
        blocks.append(_table(findings, entries, cases, _MAIN, "Who decides the answer.", _MAIN_KEY, _VERDICT))
    drawn = entries[:_MOST_DRAWN]
    if len(drawn) > 1 and any(_value(checks, "miss_risk") is not None for _, checks in drawn):
        several = len(distinct((row for row, _ in drawn), "quantity")) > 1
        points = [
            (
                findings.label(row["quantity"]).title
                if cut
                else (f"{findings.label(row['quantity']).title}, " if several else "")
                + case_name(row, cases),
                _value(checks, "contraction"),
                _value(checks, "miss_risk"),
            )
            for row, checks in drawn
        ]
        caption = "Influence and location. Points past a grey line, drawn as diamonds, are flagged."
        if len(drawn) < len(entries):
            caption += f" The first {len(drawn)} of {len(entries)} results are drawn."
        blocks.append(Figure("checks", caption, lambda: _figures().influence_and_location(points)))
    if entries:
        blocks.append(_table(findings, entries, cases, _FURTHER, "Further influence checks.", _FURTHER_KEY))
    shown = {(row["quantity"], *case_cells(row, cases)) for row, _ in entries} if cut else None
    blocks += [*_each_alone(findings, cases, shown), *_conflict(findings, cases), *_overall(findings, cases)]
    yield Section("Does the prior drive the answer?", blocks, "appendix")


def _figures() -> Any:
    from counterprior.report.figures import checks

    return checks


def _entries(findings: Findings, verdicts: Sequence[Row]) -> list[Entry]:
    """Each verdict with its checks, quantity by quantity. With many quantities the gravest come first."""
    order = dict.fromkeys((row["quantity"] for row in verdicts), (len(_GRAVITY), 0.0))
    if len(order) > 8:
        leaning = {
            row["quantity"]: row["value"] or 0
            for row in reversed(findings.rows(CHECKS, statistic="prior_sensitivity"))
        }
        for row in verdicts:
            name = row["quantity"]
            order[name] = min(order[name], (_GRAVITY[row["verdict"]], -leaning.get(name, 0)))
    places = {name: place for place, name in enumerate(sorted(order, key=order.__getitem__))}
    kept = sorted(verdicts, key=lambda row: places[row["quantity"]])
    if len(kept) > _MOST_ROWS and len(order) > 8:
        gravest = list(grouped(kept, "quantity").values())[:_MOST_DRAWN]
        kept = [min(own, key=lambda row: _GRAVITY[row["verdict"]]) for own in gravest]
    entries: dict[tuple[str, ...], Entry] = {
        (r["quantity"], r["prior"], r["likelihood"]): (r, {}) for r in kept
    }
    for row in findings.rows(CHECKS):
        if entry := entries.get((row["quantity"], row["prior"], row["likelihood"])):
            entry[1][row["statistic"]] = row
    return list(entries.values())


def _value(checks: dict[str, Row], statistic: str) -> Any:
    return checks.get(statistic, {}).get("value")


def _cell(row: Row | None, statistic: str, column: str = "value") -> Cell:
    if row is None or (value := row[column]) is None:
        return MISSING
    if statistic.endswith("_p"):
        text = wording.probability(value, 0.05)
    elif statistic in ("contraction", "miss_risk", "outside_if_wider"):
        text = wording.percent(value) if value >= 0 else f"{100 * round(value, 2) + 0:.0f}%"
    else:
        places = 0 if statistic == "composite" else 3 if "sensitivity" in statistic else 2
        text = f"{value:.{places}f}"
    return Cell(f"{text}*", "flag") if row["flagged"] else Cell(text)


def _verdict(row: Row) -> Cell:
    text = row["verdict"]
    return (
        MISSING if text == Verdict.UNKNOWN else Cell(text.capitalize(), "flag" if text in _GRAVE else "plain")
    )


_VERDICT: Derived = ("Verdict", _verdict)


def _with_checks(entries: Sequence[Entry], statistics: dict[str, str]) -> tuple[list[Row], list[Derived]]:
    """Each verdict's row with its checks by statistic, and a column for each of `statistics`."""

    def column(name: str) -> Derived:
        return statistics[name], lambda row: _cell(row.get(name), name)

    return [row | checks for row, checks in entries], list(map(column, statistics))


def _table(
    findings: Findings,
    entries: Sequence[Entry],
    cases: Sequence[str],
    statistics: dict[str, str],
    caption: str,
    key: str,
    *leading: Derived,
) -> Table | Paragraph:
    rows, columns = _with_checks(entries, statistics)
    missing = [row[name] for row in rows for name in statistics if name in row and row[name]["value"] is None]
    note = f"{key} Not available: {notes(missing)}".strip() if missing else key
    shown: list[str | Derived] = ["quantity", *case_columns(cases), *leading, *columns]
    table = tabulate(findings, VERDICTS, *shown, rows=rows, caption=caption, note=note, groups=1)
    return _collapsed(table, {place for place, row in enumerate(rows) if leading and not _found_nothing(row)})


def _found_nothing(verdict: Row) -> bool:
    return bool(verdict["verdict"] == Verdict.DATA or verdict.get("withdrawn"))


def _collapsed(table: Table, notable: Container[int] = ()) -> Table | Paragraph:
    """A long table without its rows in which every check was run and none is flagged, unless they are `notable`."""
    kept = [
        row
        for place, row in enumerate(table.rows)
        if place in notable or any(isinstance(c, Cell) and c.tone != "plain" for c in row)
    ]
    if len(table.rows) <= _FEW_ROWS or not (clear := len(table.rows) - len(kept)):
        return table
    which = wording.counted(clear, "further row") if kept else f"any of the {clear} rows"
    line = f"Nothing was flagged in {which}, which the Excel and JSON results hold."
    return (
        replace(table, rows=kept, note=f"{line} {table.note}")
        if kept
        else Paragraph(f"{table.caption} {line}")
    )


def _found(
    findings: Findings, entries: Sequence[Entry], cases: Sequence[str], verdicts: Sequence[Row]
) -> Iterator[Block]:
    """For the body: the gravest results, and one line for those that found nothing."""
    clear = sum(map(_found_nothing, verdicts))
    notable = [entry for entry in entries if not _found_nothing(entry[0])]
    line = (
        f"The checks found no undue influence and no conflict in {clear:,} of {wording.counted(len(verdicts), 'case')}."
        if clear
        else ""
    )
    if not notable:
        yield Paragraph(f"{line} A prior that passes them can still move the result.", place="body")
        return
    gravest = sorted(range(len(notable)), key=lambda place: _GRAVITY[notable[place][0]["verdict"]])
    notable = [notable[place] for place in sorted(gravest[:_FEW_ROWS])]
    known = {name: sum(_value(checks, name) is not None for _, checks in notable) for name in _MAIN}
    shown = {name: title for name, title in _MAIN.items() if 2 * known[name] >= len(notable)}
    if len(shown) == len(_MAIN):
        del shown["prior_sensitivity"]
    rows, columns = _with_checks(notable, shown)
    titled: list[str | Derived] = ["quantity", *case_columns(cases), _VERDICT, *columns]
    total = len(verdicts) - clear
    among = f": the gravest {len(notable)} of {total:,}" if total > len(notable) else ""
    unknown = any(row["verdict"] == Verdict.UNKNOWN for row in verdicts)
    caption = f"Checks of the prior that found something{' or could not be run' if unknown else ''}{among}."
    note = f"* Flagged; the appendix explains each check. {line}"
    yield tabulate(
        findings,
        VERDICTS,
        *titled,
        rows=rows,
        caption=caption,
        note=note,
        groups=1,
        place="body",
    )


def _each_alone(
    findings: Findings, cases: Sequence[str], shown: set[tuple[str, ...]] | None
) -> Iterator[Block]:
    for component in "prior", "likelihood":
        found = findings.rows(POWER_SCALING, component=component)
        if shown and not model_is_unknown(findings):
            found = [row for row in found if (row["quantity"], *case_cells(row, cases)) in shown]
        if not found:
            continue
        strongest: dict[str, float] = {}
        grid: dict[tuple[str, ...], dict[str, Row]] = {}
        for row in found:
            strongest[row["term"]] = max(strongest.get(row["term"], 0), row["sensitivity"] or 0)
            grid.setdefault((row["quantity"], *case_cells(row, cases)), {})[row["term"]] = row
        kept = sorted(strongest, key=lambda term: -strongest[term])[:_MOST_TERMS]
        terms = [term for term in strongest if term in kept]
        places = {name: place for place, name in enumerate(distinct(found, "quantity"))}
        rows: Rows = [
            [
                findings.label(key[0]).title,
                *key[1:],
                *(
                    _cell(by_term[term], "sensitivity", "sensitivity") if term in by_term else ""
                    for term in terms
                ),
            ]
            for key, by_term in sorted(grid.items(), key=lambda item: places[item[0][0]])
        ]
        cut = f" The {len(terms)} that matter most are shown." if len(strongest) > len(terms) else ""
        term = "prior" if component == "prior" else "part of the likelihood"
        caption = f"Sensitivity to each {term} alone, by power-scaling."
        note = f"* From 0.05.{cut} {notes(found)}".strip()
        yield _collapsed(Table(caption, ["Quantity", *case_titles(cases), *terms], rows, note, groups=1))


def _conflict(findings: Findings, cases: Sequence[str]) -> Iterator[Table]:
    found = findings.rows(CONFLICT)
    places = {name: place for place, name in enumerate(dict.fromkeys(row["quantity"] for row in found))}
    titles = Counter(title for title, _ in {(row["title"], row["quantity"]) for row in found})

    def title(row: Row) -> str:
        """With its quantity, where several share the title."""
        quantity = f": {findings.label(row['quantity']).title}" if titles[row["title"]] > 1 else ""
        return f"{row['title'].capitalize()}{quantity}"

    def observed(row: Row) -> str:
        if not row["count"]:
            return wording.amount(row["observed"], findings.label(row["quantity"]))
        return wording.given(row["observed"]) + (f" of {wording.given(row['n'])}" if row["n"] else "")

    if rows := sorted(found, key=lambda row: (row["title"], places[row["quantity"]])):
        shown = ("Statistic", title), *case_columns(cases), ("Observed", observed)
        note = (
            "Conflict p is the probability of any result that the prior finds no more likely than the one observed. "
            "It is 1 for the likeliest result, and for any count under a uniform prior."
        )
        yield tabulate(
            findings,
            CONFLICT,
            *shown,
            "p_at_least",
            "p_at_most",
            "conflict_p",
            rows=rows,
            note=note,
            groups=1,
        )


def _overall(findings: Findings, cases: Sequence[str]) -> Iterator[Table]:
    pairs = zip(
        *(findings.rows(CHECKS, statistic=name) for name in ("overall_conflict_p", "box_p")), strict=True
    )
    rows: Rows = [
        [*case_cells(row, cases), _cell(row, "overall_p"), _cell(box, "box_p")]
        for row, box in pairs
        if row["value"] != box["value"] or (row["value"] is not None and not findings.rows(CONFLICT))
    ]
    if rows:
        columns = [*case_titles(cases), "Evans and Moshonov's p", "Box's p"]
        note = "* Under 0.05. Box's p is also small when the observations conflict with each other."
        yield Table("Conflict of all the priors together with the data.", columns, rows, note)
