"""Write the analysis file that repeats a result."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from counterprior.analysis.provenance import PYTHON_OBJECT, analysis_text, relative_path, renamed
from counterprior.analysis.schema import parse_toml
from counterprior.distributions.base import NO_FORMULA
from counterprior.errors import InputError
from counterprior.inputs.embedded import used_part
from counterprior.inputs.files import Files
from counterprior.inputs.patients.columns import read_factor
from counterprior.inputs.patients.headers import is_identifier
from counterprior.inputs.selection import without_exclusions
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.names import key
from counterprior.options import is_frame
from counterprior.report.files import check_file

_MOST_CATEGORIES = 12


def analysis_files(provenance: dict[str, Any], files: Files, path: Path) -> dict[Path, bytes]:
    """The analysis file, and beside it the used part of each table that has no file of its own.

    Paths in the file are relative to it, so they are rewritten for where it is saved.
    """
    path = check_file(path, (".toml",))
    text, records = provenance["analysis"], provenance.get("data", {})
    require_repeatable(text)
    sources = {files.short_names.get(name, name): source for name, source in files.used.items()}
    contents: dict[Path, bytes] = {}
    moved = {}
    for name, record in records.items():
        source = sources.get(name)
        if source and source.path:
            moved[name] = relative_path(source.path, path.parent)
            continue
        copies = [entry["text"] for entry in (record, *record.get("sheets", {}).values()) if "text" in entry]
        if source and not copies:
            copies = [_patients(table, text).to_csv() for table in source.tables.values()]
        if source and not copies:
            copies = [_whole(source.content)]
        if len(copies) > 1:
            raise InputError(f"this analysis reads several sheets of {name}. Save it from that workbook.")
        if copies:
            copy = path.with_name(f"{path.stem}-{Path(name).stem}.csv")
            if copy in contents:
                copy = copy.with_stem(f"{copy.stem}-{len(contents) + 1}")
            moved[name], contents[copy] = copy.name, copies[0].encode()
    if any(old != new for old, new in moved.items()):
        document = renamed(parse_toml(text, str(path)), moved, in_formulas=True)
        evidence = document.get("evidence", {})
        if "where" in evidence and evidence.get("data") in [copy.name for copy in contents]:
            # The copy lacks the rows that are excluded, and the IDs.
            kept = without_exclusions(evidence["where"]).items()
            evidence["where"] = {
                name: value for name, value in kept if not is_identifier(name.rstrip(" <>="))
            }
        text = analysis_text(document)
    return {path: text.encode(), **contents}


def _patients(table: Table, analysis: str) -> Table:
    """The columns that were used, with words only where they are categories or the analysis names them.

    An ID that it names, as (1 | patient) does, becomes a serial number.
    """
    words = re.findall(r"[^\W_]+", str(parse_toml(analysis, "the analysis").get("evidence", "")))
    phrases = {
        key("".join(words[start : start + size])) for start in range(len(words)) for size in range(1, 9)
    }
    named = {header for header in table.columns if key(header) in phrases}
    few = {header for header, cells in table.columns.items() if len(set(cells)) <= _MOST_CATEGORIES}
    ids = set(filter(is_identifier, table.columns))
    used = used_part(table, patients=True, keep=named | (few - ids))
    numbered = {
        header: [str(code + 1) if code >= 0 else "" for code in read_factor(used, header).codes]
        for header in ids & named & used.columns.keys()
    }
    return replace(used, columns={**used.columns, **numbered})


def _whole(content: Any) -> str:
    """A frame of simulations as CSV."""
    if isinstance(content, Mapping) and any(
        is_frame(each) or isinstance(each, Mapping) for each in content.values()
    ):
        raise InputError(
            "this analysis was given several frames, which one file cannot hold. Repeat it from Python."
        )
    return read_table(content).to_csv()


def require_repeatable(text: str) -> None:
    if PYTHON_OBJECT in text or NO_FORMULA in text:
        raise InputError(
            "this analysis was given Python objects, which a file cannot hold. Repeat it from Python."
        )
