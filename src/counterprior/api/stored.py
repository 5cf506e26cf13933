"""Read a stored result, and compare it with a fresh one."""

import json
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from counterprior import limits
from counterprior.analysis.schema import validate
from counterprior.errors import InputError, located
from counterprior.findings import RESULT_FORMAT, Findings, Part, Row, wording
from counterprior.findings.tables.core import AGREEMENT
from counterprior.inputs.text import read_bytes

_INFINITIES = {"Inf": math.inf, "-Inf": -math.inf}
_NAMING_COLUMNS = (
    "prior",
    "likelihood",
    "parameter",
    "quantity",
    "statement",
    "statistic",
    "dial",
    "action",
    "rule",
)
_TOLERANCE = 1e-6
_MOST_DIFFERENCES = 1000


class _Stored(BaseModel):
    format: int
    title: str
    kind: str
    summary: list[str]
    details: list[str] = []
    warnings: list[str]
    methods: list[str]
    references: list[str]
    provenance: dict[str, Any]
    tables: dict[str, list[dict[str, Any]]]


def read_stored(path: Path) -> Findings:
    text = read_bytes(path, limits.RESULT_BYTES).decode("utf-8-sig", errors="replace")
    with located(str(path)):
        document = _json(text) if path.suffix.lower() == ".json" else _embedded(text)
        if not isinstance(document, dict) or document.get("format") != RESULT_FORMAT:
            raise InputError(f"this is not a counterprior result of format {RESULT_FORMAT}.")
        stored = validate(_Stored, document)
    findings = Findings(
        stored.title, stored.kind, stored.warnings, stored.provenance, {}, stored.methods, stored.references
    )
    findings.stored = stored.model_dump(include={"summary", "details"}, exclude_unset=True)
    for name, rows in document["tables"].items():
        findings.tables[name] = [{key: _number(value) for key, value in row.items()} for row in rows]
    return findings


def compare(stored: Findings, fresh: Findings, cause: str | None = None) -> None:
    """Add to `fresh` whether every stored figure was found again, and an `agreement` table of those that were not.

    `cause` is a sentence that may explain a difference.
    """
    figures = [
        figure
        for name, rows in stored.tables.items()
        if name != AGREEMENT.name
        for figure in _paired(name, rows, fresh.tables.get(name, []))
    ]
    compared = len(figures)
    differences = [figure for figure in figures if not _agree(figure["stored"], figure["repeated"])]
    fresh.provenance["agrees"] = not differences
    if not differences:
        fresh.say(
            f"The analysis was repeated, and all {compared:,} stored figures still agree.",
            Part.WARNING,
            lead=True,
        )
        return
    fresh.add(AGREEMENT, differences[:_MOST_DIFFERENCES])
    tables = wording.listing(list(dict.fromkeys(row["table"] for row in differences)))
    sentence = (
        f"The analysis was repeated, and {len(differences):,} of {compared:,} "
        f"stored figures no longer agree, in the tables {tables}."
    )
    fresh.say(f"{sentence} {cause}" if cause else sentence, Part.WARNING, lead=True)


def _paired(table: str, stored: list[Row], fresh: list[Row]) -> Iterator[Row]:
    """Each stored number beside its repeat. Rows are matched by what they are about, and then in order."""
    waiting: dict[str, deque[Row]] = defaultdict(deque)
    for row in fresh:
        waiting[_about(row)].append(row)
    for number, row in enumerate(stored, 1):
        about = _about(row)
        repeat = waiting[about].popleft() if waiting[about] else {}
        for column, before in row.items():
            if isinstance(before, int | float) or isinstance(repeat.get(column), int | float):
                yield {
                    "table": table,
                    "row": number,
                    "about": about,
                    "column": column,
                    "stored": before,
                    "repeated": repeat.get(column),
                }


def _about(row: Row) -> str:
    return ", ".join(row[key] for key in _NAMING_COLUMNS if isinstance(row.get(key), str))


def _agree(before: Any, after: Any) -> bool:
    numbers = isinstance(before, int | float) and isinstance(after, int | float)
    return numbers and math.isclose(before, after, rel_tol=_TOLERANCE, abs_tol=1e-9)


def _number(value: Any) -> Any:
    return _INFINITIES.get(value, value) if isinstance(value, str) else value


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON: {error}.") from None


def _embedded(text: str) -> Any:
    from counterprior.report.html import embedded_result

    return embedded_result(text)
