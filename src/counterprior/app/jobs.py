"""What a worker does for the page: read a form, run it, reopen a report, and write what is to be downloaded."""

import base64
import io
import os
import secrets
import traceback
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from counterprior import progress, registry
from counterprior.api.functions import function_for
from counterprior.api.result import Result, load
from counterprior.api.saving import analysis_files
from counterprior.api.typed import call_with
from counterprior.app.advice import explain, in_words
from counterprior.app.examples import example_for
from counterprior.app.form import Filled, keywords, prior_keywords
from counterprior.app.reading import Reader, headers_of, table_view
from counterprior.errors import InputError, NotAvailable
from counterprior.inputs.files import confined
from counterprior.report import plot
from counterprior.report.arrange import arrange
from counterprior.report.document import Figure, Paragraph, Table

Event = dict[str, Any]

_KEPT_RESULTS = 4  # enough for a few tabs


class Jobs:
    """Each job works in the folder of its uploads, so files go by their bare names in all that the user sees."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._results: dict[str, tuple[Result, Path]] = {}
        for kind in registry.FORMS:
            function_for(kind)
        # One small analysis loads whatever is imported on first use.
        form, _ = example_for(next(iter(registry.FORMS)))
        list(self.read(form))
        list(self.run(form))

    def do(self, task: str, folder: Path, names: list[str], given: dict[str, Any]) -> Iterator[Event]:
        os.chdir(folder)
        kind = given["form"].kind if "form" in given else None
        try:
            with confined(names):
                yield from getattr(self, task)(**given)
        except (InputError, NotAvailable) as error:
            yield {"problem": explain(_without_folders(error, folder), kind)}
        except Exception as error:
            traceback.print_exc()
            fault = f"counterprior failed on this input ({type(error).__name__}). Its window has the details."
            yield {"problem": explain(InputError(fault), None)}

    def wait(self) -> Iterator[Event]:
        yield {"ready": True}

    def read(self, form: Filled) -> Iterator[Event]:
        try:
            reading = self._reader.read(form)
        except InputError:
            yield {"headers": headers_of(form)}
            raise
        yield {"reading": reading.view}
        yield {"priors": reading.priors(form)}

    def run(self, form: Filled) -> Iterator[Event]:
        yield from self._shown(call_with(function_for(form.kind), keywords(form) | prior_keywords(form)))

    def reopen(self, name: str) -> Iterator[Event]:
        if Path(name).suffix.lower() not in (".html", ".htm", ".json"):
            raise InputError(
                f"{name}: only a report that was saved as a web page (.html) or as .json reopens."
            )
        yield from self._shown(load(name))

    def write(self, result: str, ending: str, target: Path) -> Iterator[Event]:
        """Write a report with this `ending`, or else the "analysis", under the name of `target`."""
        if result not in self._results:
            raise InputError("this result is no longer held. Run the analysis, or open the report, again.")
        held, folder = self._results[result]
        os.chdir(folder)
        progress.report("Writing")
        if ending == "analysis":
            suffix, content = _analysis(held)
            target.with_suffix(suffix).write_bytes(content)
        else:
            # Beside the data, since a report records the way from itself to them.
            held.save(beside := folder / f"{target.name}{(suffix := f'.{ending}')}")
            beside.replace(target.with_suffix(suffix))
        yield {"written": f"{target.name}{suffix}"}

    def _shown(self, result: Result) -> Iterator[Event]:
        """The report's first page: its numbers at once, and then its figure."""
        self._results[key := secrets.token_hex(8)] = result, Path.cwd()
        if len(self._results) > _KEPT_RESULTS:
            del self._results[next(iter(self._results))]
        first, kind = arrange(result.findings).first, result.findings.kind
        yield {
            "result": {
                "key": key,
                "title": result.findings.title,
                "summary": [in_words(sentence, kind) for sentence in result.summary],
                "warnings": [in_words(warning, kind) for warning in result.warnings],
                "paragraphs": [block.text for block in first if isinstance(block, Paragraph)],
                "tables": [table_view(block) for block in reversed(first) if isinstance(block, Table)],
                "absent": _absent(result),
            }
        }
        for block in first:
            if isinstance(block, Figure):
                picture = base64.b64encode(plot.svg(block)).decode()
                yield {
                    "figure": {"caption": block.caption, "address": f"data:image/svg+xml;base64,{picture}"}
                }


def _absent(result: Result) -> list[str]:
    """The data files that a reopened report names but does not hold."""
    records = {} if result.sweep else result.provenance.get("data", {})
    return [name for name, record in records.items() if not record.keys() & {"text", "sheets"}]


def _analysis(result: Result) -> tuple[str, bytes]:
    """The analysis file alone, or zipped with the data that it reads."""
    written = analysis_files(result.provenance, result.files, Path("analysis.toml"))
    data = [source.path for source in result.files.used.values() if source.path]
    if len(written) == 1 and not data:
        return ".toml", next(iter(written.values()))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in written.items():
            archive.writestr(path.name, text)
        for path in data:
            archive.write(path, path.name)
    return ".zip", content.getvalue()


def _without_folders(error: Exception, folder: Path) -> Exception:
    """The same error, in which a file that is named in full has only its own name."""
    if error.args and isinstance(error.args[0], str) and (prefix := f"{folder}{os.sep}") in error.args[0]:
        return type(error)(error.args[0].replace(prefix, ""), *error.args[1:])
    return error
