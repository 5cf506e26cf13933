"""The findings of one analysis, as its stages gather them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np

from counterprior.findings.summary import Part, Sentence, arrange
from counterprior.findings.table import Table
from counterprior.findings.tables.core import QUANTITIES

RESULT_FORMAT = 1

_PLAIN = frozenset([str, bool, int, type(None)])

Row = dict[str, Any]
Scale = Literal["identity", "log", "logit"]
Offered = Literal[Part.WARNING, Part.FOUND, Part.HANGS_ON, Part.DETAIL]


@dataclass(frozen=True)
class Reservation:
    """Why no reassurance can be given about a quantity, or about any if `quantity` is None."""

    quantity: str | None
    reason: str
    advice: str = ""


@dataclass(frozen=True)
class Label:
    """How a quantity is shown. Tables hold it on `scale`; reports undo a log or logit."""

    title: str
    scale: Scale | Literal["reduction"] = "identity"  # a log ratio that is shown as 1 − ratio
    percent: bool = False  # a proportion, shown times 100
    shown: bool = True  # False for a quantity that only repeats another, as a ratio does its log

    @property
    def analysis_scale(self) -> Scale:
        return "log" if self.scale == "reduction" else self.scale


def printed_as(quantity: str) -> str:
    """The name of a second label for a quantity, under which the summary and the first page show it."""
    return f"{quantity}, as printed"


@dataclass
class Findings:
    """Filled in by the stages of an analysis. `kind` is the kind of evidence, or the command."""

    title: str
    kind: str
    warnings: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    _tables: dict[str, list[Row]] = field(default_factory=dict)
    # What was in fact run, as sentences for the methods paragraph, and the works that they cite.
    methods: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    opening: str = ""  # what is set against what, and which way is better
    reservations: list[Reservation] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    # A stored result's `summary`, and its `details` if it has them, which are never arranged again.
    stored: dict[str, list[str]] | None = None
    _series: dict[str, Callable[[], Any]] = field(default_factory=dict)
    _waiting: dict[str, Callable[[], list[Row]]] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, list[Row]]:
        """Every table that has rows, the deferred ones included."""
        for name in list(self._waiting):
            self._complete(name)
        return self._tables

    def has(self, name: str) -> bool:
        """Whether there is such a table. No other that is deferred is worked out."""
        self._complete(name)
        return name in self._tables

    def _complete(self, name: str) -> None:
        if compute := self._waiting.get(name):
            self._tables[name] = compute()
            del self._waiting[name]
            if not self._tables[name]:
                del self._tables[name]

    @property
    def summary(self) -> list[str]:
        """At most 150 words: a warning, what was found, whether it survives, what it hangs on, and what next."""
        return self._text()["summary"]

    @property
    def details(self) -> list[str]:
        """The sentences that are not in the summary."""
        return self._text().get("details", [])

    def _text(self) -> dict[str, list[str]]:
        if self.stored is not None:
            return self.stored
        summary, details = arrange(self.opening, self.sentences)
        return {"summary": summary, "details": details}

    def say(self, sentence: str, part: Offered = Part.FOUND, *, lead: bool = False) -> None:
        """Offer a sentence for the summary; `lead` puts it ahead of the others in its part.

        One that does not fit goes to the details, so each must stand alone. Only the verdict stage says whether
        the result survives, or what to do next.
        """
        self.sentences.append(Sentence(sentence, part, lead))

    def withhold(self, quantity: str | None, reason: str, advice: str = "") -> None:
        """Keep the verdict from reassuring about a quantity and all that is made of it, or about any if None.

        `reason` is a clause, such as "survival at 20 years lies beyond the follow-up". `advice` is a sentence
        that says what would settle it.
        """
        self.reservations.append(Reservation(quantity, reason, advice))

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def describe_method(self, sentence: str, *references: str) -> None:
        if sentence not in self.methods:
            self.methods.append(sentence)
        self.references.extend(work for work in references if work not in self.references)

    def add(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        """Append rows. NumPy scalars become Python's, and NaN becomes None: not available."""
        plain = [
            {key: cell if type(cell) in _PLAIN else _plain(cell) for key, cell in row.items()} for row in rows
        ]
        table.require_declared(set().union(*plain))
        self.adopt(table, plain)

    def defer_table(self, table: Table, rows: Callable[[], Iterable[Mapping[str, Any]]]) -> None:
        """Offer a whole table on which no sentence rests. It is worked out when it is first read or stored."""

        def compute() -> list[Row]:
            apart = Findings(self.title, self.kind)
            apart.add(table, rows())
            return apart.rows(table)

        self._tables[table.name], self._waiting[table.name] = [], compute

    def adopt(self, table: Table, rows: list[Row]) -> None:
        """Append many rows without copying them. They hold Python's own values, in the first row's columns."""
        if not rows:
            return
        table.require_declared(rows[0])
        for row in rows if "status" in table.columns else ():
            if "status" not in row:
                row["status"] = table.status_of(row)
        self._tables.setdefault(table.name, []).extend(rows)

    def rows(self, table: Table | str, **equal: Any) -> list[Row]:
        """The rows of a table, if there is one, whose columns have the given values."""
        name = table if isinstance(table, str) else table.name
        rows = list(self._tables[name]) if self.has(name) else []
        for key, value in equal.items():
            rows = [row for row in rows if row.get(key) == value]
        return rows

    def label(self, quantity: str) -> Label:
        """The label in the `quantities` table, or else the quantity's own name."""
        found = self._labels(len(self._tables.get(QUANTITIES.name, []))).get(quantity)
        return found or Label(quantity)

    def headline_label(self, quantity: str) -> Label:
        """The label for the summary and the first page."""
        printed = self.label(printed_as(quantity))
        return self.label(quantity) if printed.title == printed_as(quantity) else printed

    def add_labels(self, labels: Mapping[str, Label]) -> None:
        self.add(QUANTITIES, ({"quantity": name, **vars(label)} for name, label in labels.items()))

    def defer(self, name: str, compute: Callable[[], Any]) -> None:
        """Offer data that is not stored, such as a plot's. It is computed once, and only if it is asked for."""
        self._series[name] = cache(compute)

    def has_series(self, name: str) -> bool:
        return name in self._series

    def series(self, name: str) -> Any:
        return self._series[name]()

    def as_json(self) -> dict[str, Any]:
        """The stored result, with infinities spelt out since JSON has none."""
        tables = {name: [_spell_infinities(row) for row in rows] for name, rows in self.tables.items()}
        return {
            "format": RESULT_FORMAT,
            "title": self.title,
            "kind": self.kind,
            **self._text(),
            "warnings": self.warnings,
            "methods": self.methods,
            "references": self.references,
            "provenance": self.provenance,
            "tables": tables,
        }

    def __post_init__(self) -> None:
        # Keyed by the table's length, so that labels added later are seen.
        self._labels: Callable[[int], dict[str, Label]] = cache(
            lambda _: {
                row["quantity"]: Label(row["title"], row["scale"], row["percent"], row["shown"])
                for row in self.rows(QUANTITIES)
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.item()
    return None if isinstance(value, float) and math.isnan(value) else value


def _spell_infinities(row: Row) -> Row:
    return {
        key: ("Inf" if value > 0 else "-Inf") if isinstance(value, float) and math.isinf(value) else value
        for key, value in row.items()
    }
