"""A thin front over the findings and their renderers."""

from __future__ import annotations

import copy
import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings
from counterprior.inputs.files import Files

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from counterprior.analysis.sweep import Sweep
    from counterprior.api.pickling import Refit
    from counterprior.models.base import Fit

Place = str | PathLike[str]


class Result:
    """What an analysis found. `sweep` holds its models and fits, unless the result was loaded from a file."""

    def __init__(self, findings: Findings, sweep: Sweep | None = None, files: Files | None = None) -> None:
        self.findings, self._sweep = findings, sweep
        self.files = sweep.evidence.files if sweep else files or Files()
        self._refit: Refit | None = None

    @property
    def sweep(self) -> Sweep | None:
        if self._sweep is None and self._refit:
            self._sweep = self._refit.sweep(self.files, self.provenance["data"])
        return self._sweep

    def __getstate__(self) -> tuple[dict[str, Any], Files, Refit | None]:
        from counterprior.api.pickling import Refit, packed

        return packed(self.findings), self.files, Refit.of(self._sweep) if self._sweep else self._refit

    def __setstate__(self, state: tuple[dict[str, Any], Files, Refit | None]) -> None:
        from counterprior.api.pickling import unpacked

        findings, self.files, self._refit = state
        self.findings, self._sweep = unpacked(findings), None

    @property
    def summary(self) -> list[str]:
        return self.findings.summary

    @property
    def details(self) -> list[str]:
        """The sentences that are not in the summary."""
        return self.findings.details

    @property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    @property
    def provenance(self) -> dict[str, Any]:
        return self.findings.provenance

    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        return self.findings.tables

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        from counterprior.report.plot import figure_names

        return list(figure_names(self.findings))

    def table(self, name: str) -> DataFrame:
        """The tidy table of this `name`, at full precision and on the analysis scale."""
        from pandas import DataFrame

        if not self.findings.has(name):
            raise InputError(f'this result has no table "{name}". {suggestion(name, self.tables)}')
        return DataFrame(self.findings.rows(name))

    def fit(self, prior: str | None = None, likelihood: str | None = None) -> Fit:
        """The posterior under one prior and likelihood; by default, the primary ones."""
        if self.sweep is None:
            raise InputError("this result holds no fits. Run the analysis to get them.")
        wanted = {
            "prior": prior or self.sweep.primary.prior,
            "likelihood": likelihood or self.sweep.primary.likelihood,
        }
        for case in self.sweep.cases:
            if case.tag == wanted:
                return case.fit
        names = [*self.sweep.community, *self.sweep.likelihoods]
        unknown = next((name for name in wanted.values() if name not in names), wanted["prior"])
        raise InputError(f'there is no fit under "{unknown}". {suggestion(unknown, names)}')

    def plot(self, name: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The figure of this `name`, or else the report's first; drawn on the Matplotlib axes `ax`, if given.

        A figure of several panels takes the place of `ax`, and divides it.
        """
        from counterprior.report.plot import plot

        return plot(self.findings, name, ax)

    def save(self, path: Place) -> None:
        """Write `path` as .html, .docx, .xlsx or .json. If that fails, an existing file is left as it was.

        Like every `save_…`, it refuses to replace a file that the analysis read.
        """
        from counterprior.report.save import check_target, save

        target = check_target(path)
        save(self._seen_from(target.parent), target, self.files.paths)

    def _seen_from(self, folder: Path) -> Findings:
        """The findings, with the paths of the files that they do not embed relative to `folder`."""
        from counterprior.analysis.provenance import relative_path

        findings, records = copy.copy(self.findings), self.provenance.get("data", {})
        for name, source in self.files.used.items():
            name = self.files.short_names.get(name, name)
            if source.path and "path" in records.get(name, {}):
                records = records | {name: records[name] | {"path": relative_path(source.path, folder)}}
                findings.provenance = self.provenance | {"data": records}
        return findings

    def save_figures(self, folder: Place, formats: Sequence[str] = ("svg", "pdf", "png")) -> None:
        """Write every figure into `folder`, in each of the `formats`."""
        from counterprior.report.save import save_figures

        formats = [formats] if isinstance(formats, str) else formats
        save_figures(self.findings, Path(folder), formats, self.files.paths)

    def save_tables(self, folder: Place) -> None:
        """Write each table into `folder`, as CSV."""
        from counterprior.report.save import save_tables

        save_tables(self.findings, Path(folder), self.files.paths)

    def save_draws(self, path: Place, count: int = 4000) -> None:
        """Write `count` joint draws under each prior and likelihood to `path`: .csv, .xlsx, or .nc for ArviZ."""
        from counterprior.api.exporting import save_draws

        save_draws(self.sweep, self.findings, Path(path), count)

    def save_analysis(self, path: Place) -> None:
        """Write to `path` the file that repeats this analysis, with the used columns of any data frame beside it."""
        from counterprior.api.saving import analysis_files
        from counterprior.report.files import write_files

        write_files(analysis_files(self.provenance, self.files, Path(path)), self.files.paths)

    def as_json(self) -> dict[str, Any]:
        """What a .json result holds."""
        return self.findings.as_json()

    def show(self, file: TextIO | None = None, *, full: bool = False) -> None:
        """Print to `file` what the command prints: one screen, or with `full` every table and sentence."""
        from counterprior.report.terminal import show

        show(self.findings, file, full=full)

    def __repr__(self) -> str:
        self.show(text := io.StringIO())
        return text.getvalue()

    def _repr_html_(self) -> str:
        from counterprior.report.html import render_fragment

        return render_fragment(self.findings)


def load(path: Place) -> Result:
    """Open the stored result (.json) or report (.html) at `path`, without running anything."""
    from counterprior.api.stored import read_stored

    return Result(read_stored(Path(path)), files=Files.beside(Path(path)))
