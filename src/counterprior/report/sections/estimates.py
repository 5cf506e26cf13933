"""The posterior under each prior and likelihood: estimates, probabilities and their figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType

from counterprior.findings import Findings, Row, monte_carlo, wording
from counterprior.findings.tables.checks import CHECKS
from counterprior.findings.tables.core import ANY_EVIDENCE, POSTERIOR, PROBABILITY
from counterprior.report.document import Block, Cell, Explorer, Figure, Paragraph, Place, Section, Table
from counterprior.report.format import (
    MISSING,
    case_name,
    distinct,
    grouped,
    level,
    marked,
    model_is_unknown,
    notes,
    shown_quantities,
    varying,
)
from counterprior.report.layout import PAGE_ROWS
from counterprior.report.tabulate import Derived, case_columns, tabulate

_FEW_ROWS = 36  # past this many, each prior gets a column instead of a row
_FEW_TERMINAL_ROWS = 9
_MAIN_CASES = 4
_FOREST_LINES = 42
_SHORT_FOREST = 16
_FEW_PANELS = 6
_MOST_PANELS = 12
_MOST_UNSORTED = 40


def sections(findings: Findings) -> Iterator[Section]:
    by_quantity = grouped(findings.rows(POSTERIOR), "quantity")
    names = _most_sensitive_first(findings, shown_quantities(findings))
    if not names:
        return
    columns = varying(by_quantity[names[0]])
    # A trial or a meta-analysis has a titled quantity that matters most; a network or a regression has many.
    focal = len(names) == 1 or ("[" not in names[0] and findings.label(names[0]).title != names[0])
    blocks: list[Block] = [
        Paragraph(f"The data were read as {words}.", "muted", terminal=True, place="first")
        for words in distinct(findings.rows(ANY_EVIDENCE), "read_as")
    ]
    others = [row for name in names[focal:] for row in by_quantity[name]]
    figures = _figures(findings, names[:1] if focal else names, by_quantity, columns)
    if focal:
        blocks += [_headline(findings, by_quantity[names[0]], columns), *figures]
        if others:
            fullest = next(_estimates(findings, others, columns, "Other quantities"))
            blocks.append(replace(fullest, terminal=False, place="appendix"))
        blocks += _prior_probabilities(findings)
    else:
        blocks += _estimates(findings, others, columns, _subject(findings, names))
        blocks += [_probabilities(findings, columns)] if findings.rows(PROBABILITY) else []
        blocks += figures
    yield Section("Results", list(map(_with_key, blocks)))
    if findings.has_series("explorer"):
        invitation = (
            "Move a slider, by mouse or with the arrow keys, to see what you would conclude under other "
            "assumptions. Choosing a prior for the answer that it gives is not an analysis."
        )
        yield Section("Try your own prior", [Paragraph(invitation), Explorer()])


def _most_sensitive_first(findings: Findings, names: list[str]) -> list[str]:
    """Of the many variables of someone's fit, those that were scaled lead: the named, then the most sensitive."""
    if len(names) <= _MOST_UNSORTED or not model_is_unknown(findings):
        return names
    leading = {name: place for place, name in enumerate(distinct(findings.rows("scaled"), "quantity"))}
    leaning = {
        row["quantity"]: row["value"] or 0
        for row in reversed(findings.rows(CHECKS, statistic="prior_sensitivity"))
    }
    return sorted(names, key=lambda name: (leading.get(name, len(leading)), -leaning.get(name, 0)))


def _subject(findings: Findings, names: Sequence[str]) -> str:
    """The measure that a family such as `effect[...]` shares, which its members' own titles leave out."""
    family = names[0].partition("[")[0]
    title = findings.label(family).title
    if family in (title, names[0]):
        return "Estimates"
    return title if all(name.startswith(family) for name in names) else f"{title}, and other quantities"


def _statement_title(row: Row) -> str:
    return str(row.get("title") or f"P({row['statement']})")


def _case(row: Row) -> tuple[str | None, str | None]:
    return row.get("prior"), row.get("likelihood")


def _chance(findings: Findings, row: Row | None) -> Cell:
    return marked(row, monte_carlo.chance(row, findings.provenance.get("certainty"))) if row else MISSING


def _estimate(findings: Findings, row: Row) -> Cell:
    return marked(row, monte_carlo.estimate(row, findings.headline_label(row["quantity"])))


def _with_key(block: Block) -> Block:
    """A table that prints a Monte Carlo error says what it is."""
    if isinstance(block, Table) and any(
        isinstance(c, Cell) and " ± " in c.text for row in block.rows for c in row
    ):
        return replace(block, note=f"{monte_carlo.KEY} {block.note}".strip())
    return block


def _key(statements: Sequence[Row]) -> str:
    """What each named probability is the probability of."""
    named = {
        row["title"]: row["statement"]
        for row in statements
        if row.get("title") not in (None, row["statement"])
    }
    return " ".join(f"{title}: {statement}." for title, statement in named.items())


def _headline(findings: Findings, rows: Sequence[Row], columns: Sequence[str]) -> Table:
    label = findings.headline_label(rows[0]["quantity"])
    chances = findings.rows(PROBABILITY)
    statements = grouped(chances, "statement", "title").values()

    def column(statement: Sequence[Row]) -> Derived:
        by_case = {_case(row): row for row in statement}
        return _statement_title(statement[0]), lambda row: _chance(findings, by_case.get(_case(row)))

    return tabulate(
        findings,
        POSTERIOR,
        *case_columns(columns[::-1]),  # the rows come by likelihood
        *_figure_columns(findings, label.title, label.scale == "identity" and len(statements) <= 2),
        *map(column, statements),
        rows=rows,
        caption=f"{label.title}: posterior median and {level(findings)} credible interval"
        f"{', and posterior probabilities' if chances else ''}.",
        note=f"{_key(chances)} {notes([*rows, *chances])}".strip(),
        terminal=True,
        place="first",
        groups=len(columns) - 1,
    )


def _estimates(
    findings: Findings, rows: Sequence[Row], columns: Sequence[str], subject: str
) -> Iterator[Table]:
    """The fullest table that is of a readable size, and then, if that is long, a short one."""
    cases = list(dict.fromkeys(case_name(row, columns) for row in rows))
    caption = f"{subject}: posterior median and {level(findings)} credible interval"
    if len(cases) == 1 or len(rows) <= _FEW_TERMINAL_ROWS:
        yield _long_table(findings, rows, columns if len(cases) > 1 else [], f"{caption}.", main=True)
        return

    # Every case counts in the main table: past a few, as a range.
    brief = _wide if len(cases) <= _MAIN_CASES else _ranges
    main = replace(brief(findings, rows, columns, caption), terminal=True, place="first")
    if len(rows) <= _FEW_ROWS:
        yield _long_table(findings, rows, columns, f"{caption}.", main=False)
    elif brief is _ranges and (len(cases) <= _MAIN_CASES + 2 or len(rows) <= PAGE_ROWS):
        yield _wide(findings, rows, columns, caption)
    yield main


def _wide(findings: Findings, rows: Sequence[Row], columns: Sequence[str], caption: str) -> Table:
    """A column for each prior and likelihood."""
    cases = list(dict.fromkeys(case_name(row, columns) for row in rows))
    by_quantity = list(grouped(rows, "quantity").items())
    lines: list[list[str | Cell]] = []
    for name, own in by_quantity[:PAGE_ROWS]:
        cells = {case_name(row, columns): row for row in own}
        estimates = (_estimate(findings, cells[case]) if case in cells else "" for case in cases)
        lines.append([findings.label(name).title, *estimates])
    return Table(
        f"{caption}, by {' and '.join(columns)}.",
        ["Quantity", *cases],
        lines,
        notes(rows),
        omitted=len(by_quantity) - len(lines),
        place="appendix",
    )


def _ranges(findings: Findings, rows: Sequence[Row], columns: Sequence[str], caption: str) -> Table:
    """The primary analysis, beside the range over all."""
    by_quantity = list(grouped(rows, "quantity").items())
    primary = case_name(rows[0], columns)
    lines: list[list[str | Cell]] = []
    for name, own in by_quantity[:PAGE_ROWS]:
        label = findings.label(name)
        sound = [row for row in own if row.get("reliable") is not False and row["median"] is not None]
        limits = [row[end] for row in sound for end in ("lower", "upper")]
        first = _estimate(findings, own[0]) if case_name(own[0], columns) == primary else MISSING
        lines.append(
            [
                label.title,
                first,
                wording.span([row["median"] for row in sound], label),
                wording.span(limits, label),
            ]
        )
    return Table(
        f'{caption} under "{primary}", and how far they move with the {" and ".join(columns)}.',
        ["Quantity", f"Median ({level(findings)} CrI)", "Range of medians", "Outermost limits"],
        lines,
        f"The ranges are over the reliable fits; the Excel and JSON results hold each. {notes(rows)}",
        omitted=len(by_quantity) - len(lines),
    )


def _figure_columns(findings: Findings, title: str, with_moments: bool) -> list[Derived]:
    """The median with its interval, and perhaps the mean and SD, each with any Monte Carlo error."""

    def moment(key: str, row: Row) -> Cell:
        # The moments of a logarithm would be mistaken for those of the ratio beside them.
        if (label := findings.label(row["quantity"])).scale != "identity":
            return Cell("")
        text = (
            wording.amount(row[key], label, within=(row["lower"], row["upper"]))
            if key == "mean"
            else wording.amount(row[key], label)
        )
        return marked(row, monte_carlo.with_error(text, row.get(f"{key}_error")))

    moments: list[Derived] = [("Mean", partial(moment, "mean")), ("SD", partial(moment, "sd"))]
    return [
        (f"{title} ({level(findings)} CrI)", partial(_estimate, findings)),
        *(moments if with_moments else []),
    ]


def _long_table(
    findings: Findings, rows: Sequence[Row], columns: Sequence[str], caption: str, main: bool
) -> Table:
    with_moments = any(findings.label(name).scale == "identity" for name in distinct(rows, "quantity"))
    shown: list[str | Derived] = [
        "quantity",
        *case_columns(columns),
        *_figure_columns(findings, "Median", with_moments),
    ]
    return tabulate(
        findings,
        POSTERIOR,
        *shown,
        rows=rows,
        caption=caption,
        terminal=main,
        place="first" if main else "appendix",
        groups=len(columns),
    )


def _probabilities(findings: Findings, columns: Sequence[str]) -> Table:
    rows = findings.rows(PROBABILITY)
    cases = list(dict.fromkeys(case_name(row, columns) for row in rows))
    lines: list[list[str | Cell]] = []
    for statement in grouped(rows, "statement", "title").values():
        by_case = {case_name(row, columns): row for row in statement}
        lines.append(
            [_statement_title(statement[0]), *(_chance(findings, by_case.get(case)) for case in cases)]
        )
    titles = ["Statement", *(cases if len(cases) > 1 else ["Probability"])]
    return Table(
        "Posterior probabilities.", titles, lines, f"{_key(rows)} {notes(rows)}".strip(), terminal=True
    )


def _prior_probabilities(findings: Findings) -> Iterator[Table]:
    rows = findings.rows(PROBABILITY)
    rows = [row for row in rows if row.get("likelihood") == rows[0].get("likelihood")]
    if all(row.get("prior_probability") is None for row in rows):
        return
    statements = grouped(rows, "statement", "title").values()
    by_prior = [{row["prior"]: row.get("prior_probability") for row in statement} for statement in statements]
    yield Table(
        "The same probabilities before the data: what each prior alone would say.",
        ["Prior", *(_statement_title(statement[0]) for statement in statements)],
        [
            [prior, *(marked({}, wording.percent(statement.get(prior))) for statement in by_prior)]
            for prior in distinct(rows, "prior")
        ],
        note=notes({"note": row.get("prior_note")} for row in rows),
        place="appendix",
    )


def _figures(
    findings: Findings, names: Sequence[str], by_quantity: dict[str, list[Row]], columns: Sequence[str]
) -> Iterator[Block]:
    family = [name for name in names if name.partition("[")[0] == names[0].partition("[")[0]]
    rows = [row for name in family for row in by_quantity[name]]
    # Comparisons of many treatments, and the variables of someone's fit, come with forests of their own.
    own_forest = (findings.has("treatments") and "[" in names[0]) or model_is_unknown(findings)
    forest = 1 < len(rows) <= _FOREST_LINES and not own_forest
    short = forest and len(rows) <= _SHORT_FOREST
    if findings.has_series("curves"):
        caption = "How the data update each prior: densities before and after."
        if findings.rows(POSTERIOR, reliable=False):
            caption += " A prior whose fit is unreliable is left out."
        priors = len(distinct(findings.rows(POSTERIOR), "prior"))
        if priors > _MOST_PANELS:
            caption += f" The first {_MOST_PANELS} priors are shown."
        aside = priors > _FEW_PANELS or findings.has("decision")
        place: Place = "first" if not short else "appendix" if aside else "body"
        yield Figure(
            "curves", caption, lambda: _drawings().update_curves(findings, _MOST_PANELS), place=place
        )
    if forest:
        caption = f"Posterior median and {level(findings)} credible interval, by {' and '.join(columns)}."
        place = "first" if short else "appendix"
        yield Figure("forest", caption, lambda: _drawings().case_forest(findings, rows, columns), place=place)
    if findings.has_series("threshold"):
        caption = (
            "Posterior probability against the threshold. Read upwards from the value that matters to you."
        )
        yield Figure("threshold", caption, lambda: _drawings().threshold_curves(findings), place="appendix")


def _drawings() -> ModuleType:
    from counterprior.report.figures import estimates

    return estimates
