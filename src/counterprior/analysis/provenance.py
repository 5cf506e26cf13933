"""What it takes to repeat an analysis: versions, seed, the analysis file and its data."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import tomli_w

from counterprior.analysis.schema import FORMAT, plain
from counterprior.distributions import Distribution
from counterprior.inputs.files import Files, Source
from counterprior.inputs.text import file_sha256
from counterprior.priors.language import Recipe
from counterprior.version import __version__

PYTHON_OBJECT = "<Python object>"
_EMBEDDED_BYTES = 2_000_000


def provenance(
    document: dict[str, Any], files: Files, text: str | None, seed: int, *, confidential: bool = False
) -> dict[str, Any]:
    """The cells used of tables of studies are embedded. Patients' data and draws get only a path and a hash."""
    analysis = _without_folders(document, files) if text is None else text
    data = {
        files.short_names.get(name, name): _record(source, confidential)
        for name, source in files.used.items()
    }
    hashed = "".join([analysis, *(record.get("sha256", "") for record in data.values())])
    return {
        "versions": {
            "counterprior": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "scipy": scipy.__version__,
        },
        "input_hash": _digest(hashed),
        "seed": seed,
        "analysis": analysis,
        "data": data,
    }


def analysis_text(document: dict[str, Any]) -> str:
    """The analysis file that does the same as these tables."""
    return tomli_w.dumps(_written({"format": FORMAT, **plain(document)}))


def relative_path(path: Path, folder: Path) -> str:
    """The way from a folder to a file, which names no folder above the two."""
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def renamed(value: Any, moved: Mapping[str, str], *, in_formulas: bool) -> Any:
    """The tables of an analysis file, with new names for its files and for wildcards that match them."""
    match value:
        case dict():
            return {key: renamed(item, moved, in_formulas=in_formulas) for key, item in value.items()}
        case list():
            return [renamed(item, moved, in_formulas=in_formulas) for item in value]
        case str() if value in moved:
            return moved[value]
        case str():
            pattern = Path(value)
            for old, new in moved.items():
                wild = (
                    {"*", "?"} & set(pattern.name) and pattern.suffix and pattern.parent == Path(old).parent
                )
                if wild and Path(old).match(pattern.name):
                    return Path(new).with_name(pattern.name).as_posix()
                if in_formulas:
                    value = value.replace(f"'{old}'", repr(new)).replace(f'"{old}"', repr(new))
    return value


def _without_folders(document: dict[str, Any], files: Files) -> str:
    """The analysis file, with absolute paths cut to the file's name where that leaves no doubt.

    A path in a formula stays, for the formula may be the name of a prior in every table.
    """
    tables = _written(plain(document))
    names = [Path(name).name for name in files.used]
    short = {name: Path(name).name for name in files.used if Path(name).is_absolute()}
    if len(set(names)) == len(names):
        remaining = str(renamed(tables, short, in_formulas=False))
        files.short_names = {name: new for name, new in short.items() if name not in remaining}
    return analysis_text(renamed(tables, files.short_names, in_formulas=False))


def _written(value: Any) -> Any:
    match value:
        case dict():
            return {
                str(key): _written(item)
                for key, item in value.items()
                if not (isinstance(item, dict) and not item)
            }
        case list():
            return [_written(item) for item in value]
        case np.ndarray() if value.size <= 10_000:
            return value.tolist()
        case Distribution() | Recipe():
            return repr(value)
    return value if isinstance(value, str | int | float) else PYTHON_OBJECT


def _record(source: Source, confidential: bool) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if source.tables:
        from counterprior.inputs.embedded import embed, holds_patients

        record["sha256"] = next(iter(source.tables.values())).digest
        if not confidential and not any(map(holds_patients, source.tables.values())):
            embedded = embed(source.tables)
            if len(json.dumps(embedded)) <= _EMBEDDED_BYTES:
                return record | embedded
    elif source.path and source.path.is_file():
        record["sha256"] = file_sha256(source.path)
    return record | ({"path": relative_path(source.path, Path())} if source.path else {})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
