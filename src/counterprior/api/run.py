"""Run an analysis file, or repeat the analysis that a report holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from counterprior import registry
from counterprior.analysis.schema import parse_toml, read_toml
from counterprior.api.objects import as_stated
from counterprior.api.result import Place, Result
from counterprior.commands.run import analyse
from counterprior.errors import InputError, located
from counterprior.inputs.files import Files
from counterprior.inputs.text import file_sha256
from counterprior.options import Option, publish
from counterprior.version import __version__

_OTHER_FILES = {"design": "design", "experts": "prior", "inputs": "prior", "regression": "prior"}
_SOURCE = Option("An analysis (.toml); or a report (.html, .json) to repeat and compare.", positional=True)


@publish
def run(source: Annotated[Place | Mapping[str, Any], _SOURCE]) -> Result:
    """Run an analysis file, or the same tables as a dictionary.

    Given a report (.html) or a result (.json), repeat its analysis and say whether the figures still agree.
    """
    if isinstance(source, Mapping):
        files = Files()
        return run_document(as_stated(_with_objects(source), files), files)
    path = Path(source)
    if path.suffix.lower() in (".html", ".htm", ".json"):
        return _repeat(path)
    if path.suffix.lower() in (".docx", ".xlsx", ".csv"):
        raise InputError(f"{path}: run takes an analysis file (.toml), or a report saved as .html or .json.")
    document, text = read_toml(path)
    with located(str(path)):
        if "evidence" not in document and (tables := document.keys() & _OTHER_FILES.keys()):
            raise InputError(f'this file is for the command "{_OTHER_FILES[min(tables)]}", not "run".')
        return run_document(document, Files.beside(path), text)


def run_document(document: dict[str, Any], files: Files, text: str | None = None, kind: str = "") -> Result:
    """Run an analysis file's tables, or those of the program whose results are of this `kind`."""
    if kind in registry.PROGRAMS:
        return Result(registry.PROGRAMS[kind].load().run(document, files, text), files=files)
    sweep, findings = analyse(document, files, text)
    return Result(findings, sweep)


def _with_objects(document: Mapping[str, Any]) -> Mapping[str, Any]:
    """The tables, where [evidence] may hold objects in place of its files, as the kind's function may."""
    if not isinstance(evidence := document.get("evidence"), Mapping):
        return document
    keys = registry.kind_named(evidence.get("kind")).keys
    if "objects" not in keys.model_fields:
        return document
    return {**document, "evidence": keys.from_arguments(dict(evidence))}


def _repeat(path: Path) -> Result:
    from counterprior.api.saving import require_repeatable
    from counterprior.api.stored import compare, read_stored

    stored, files = read_stored(path), Files.beside(path)
    text, data = stored.provenance.get("analysis"), stored.provenance.get("data", {})
    before = stored.provenance.get("versions")
    before = before if isinstance(before, dict) else {}
    version = before.get("counterprior", __version__)
    other_version = (
        f"It was made with counterprior {version}, and this is {__version__}, whose defaults and checks may "
        "differ: see the changelog."
        if version != __version__
        else None
    )
    with located(str(path)):
        if not isinstance(text, str) or not isinstance(data, dict):
            raise InputError("it holds no analysis to repeat.")
        require_repeatable(text)
        files.stand_ins = {name: _recover(name, record, path.parent) for name, record in data.items()}
        try:
            result = run_document(parse_toml(text, "its analysis"), files, text, stored.kind)
        except InputError as error:
            if not other_version:
                raise
            raise InputError(
                f"its analysis cannot be repeated as it stands. {other_version}\n{error}\n"
                f"To settle this, write out its analysis file with counterprior.load({str(path)!r})"
                ".save_analysis('analysis.toml') in Python, add the key of that name, and run that file."
            ) from None
    result.files = files
    for name, record in data.items():
        found = result.provenance["data"].get(name, {})
        if isinstance(files.stand_ins[name], Path) and record.get("sha256") != found.get("sha256"):
            result.findings.warn(f"{name} has changed since the report was made.")
    now = result.provenance["versions"]
    if before and before != now:
        changes = [
            f"{name} {before.get(name)} (now {now[name]})" for name in now if before.get(name) != now[name]
        ]
        result.findings.warn(f"The report was made with other software: {', '.join(changes)}.")
    compare(stored, result.findings, other_version)
    return result


def _recover(name: str, record: Any, beside: Path) -> object:
    """The embedded copy of a data file; or else the file itself, by preference one that has not changed."""
    if not isinstance(record, dict):
        raise InputError(f"its record of {name} is damaged.")
    if "text" in record or "sheets" in record:
        from counterprior.inputs.embedded import Embedded

        return Embedded(Path(name).name, record)
    where = str(record.get("path", name))
    places = beside / name, beside / Path(name).name, beside / where, Path(where), Path(name)
    found = [place for place in dict.fromkeys(places) if place.is_file()]
    if not found:
        raise InputError(
            f"it does not hold {name}, since patients' data and draws are not embedded. Put that file beside it."
        )
    return next((place for place in found if file_sha256(place) == record.get("sha256")), found[0])
