"""Where a result goes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from counterprior import progress
from counterprior.cli.messages import ProgressLine, tell
from counterprior.errors import InputError

if TYPE_CHECKING:
    from counterprior.api.result import Result

# The other tables are known only once the work is done, and are checked before anything is written.
_USUAL_TABLES = (
    "evidence",
    "quantities",
    "priors",
    "likelihoods",
    "posterior",
    "probability",
    "fit",
    "checks",
)


@Parameter(name="*", group=Group("Output", sort_key=9))
@dataclass(kw_only=True)
class Output:
    json: Annotated[bool, Parameter(help="Print the whole result as JSON instead of tables.")] = False
    full: Annotated[bool, Parameter(help="Print every table and sentence of the report.")] = False
    out: Annotated[
        list[Path], Parameter(help="Write a report: .html, .docx, .xlsx or .json. May be repeated.")
    ] = field(default_factory=list)
    figures: Annotated[
        Path | None, Parameter(help="Write every figure to this folder, as SVG, PDF and PNG.")
    ] = None
    tables: Annotated[Path | None, Parameter(help="Write every table to this folder, as CSV.")] = None
    save_draws: Annotated[
        Path | None,
        Parameter(help="Write joint posterior draws under each prior: .csv, .xlsx or .nc (for ArviZ)."),
    ] = None
    draw_count: Annotated[int | None, Parameter(help="How many draws to write; 4,000 unless given.")] = None
    save_analysis: Annotated[
        Path | None, Parameter(help="Write the .toml file that repeats this analysis.")
    ] = None


def deliver(output: Output | None, compute: Callable[[], "Result"], *, fits: bool = True) -> "Result":
    """Check the destinations, compute the result, write it, and then print it.

    `fits` is false for a command that has no posterior to draw from.
    """
    from counterprior.inputs.reserved import reserving
    from counterprior.report.files import require_distinct
    from counterprior.report.save import file_in

    output = output or Output()
    files, folders = _checked(output, fits)
    if output.tables and fits:
        files += [file_in(output.tables, name, "csv") for name in _USUAL_TABLES]
    require_distinct(files)
    for folder in folders:  # one at a time, since tables and figures may share theirs
        require_distinct([*files, folder])
    with reserving(files):
        result = compute()
    _check_against(result, output)
    writers: list[tuple[Path | None, Callable[[Path], None]]] = [
        # First, since it may add a warning to the reports.
        (output.save_draws, lambda path: result.save_draws(path, output.draw_count or 4000)),
        *((path, result.save) for path in output.out),
        (output.figures, result.save_figures),
        (output.tables, result.save_tables),
        (output.save_analysis, result.save_analysis),
    ]
    written = []
    try:
        for path, write in writers:
            if path:
                progress.report("Writing the report")
                write(path)
                written.append(path)
        ProgressLine.clear()
        if output.json:
            print(json.dumps(result.as_json(), allow_nan=False))
        else:
            result.show(full=output.full)
    finally:
        for path in written:
            tell(f"Wrote {path}")
    return result


def _checked(output: Output, fits: bool) -> tuple[list[Path], list[Path]]:
    """The files and the folders that were named, each of which could be written. `output` takes their full names."""
    from counterprior.report.files import check_file, check_folder
    from counterprior.report.save import check_target

    output.out = [check_target(path) for path in output.out]
    output.tables = output.tables and check_folder(output.tables)
    output.figures = output.figures and check_folder(output.figures)
    output.save_analysis = output.save_analysis and check_file(output.save_analysis, (".toml",))
    if output.save_draws:
        from counterprior.api.exporting import check_draws_file

        if not fits:
            raise InputError("this command fits no posterior to draw from. Leave out --save-draws.")
        output.save_draws = check_draws_file(output.save_draws, output.draw_count)
    elif output.draw_count is not None:
        raise InputError("--draw-count says how many draws --save-draws writes. Give that too, or neither.")
    files = [path for path in (*output.out, output.save_draws, output.save_analysis) if path]
    folders = [path for path in (output.tables, output.figures) if path]
    return files, folders


def _check_against(result: "Result", output: Output) -> None:
    """Check every file that will be written, now that all their names are known."""
    from counterprior.report.files import check_outputs
    from counterprior.report.plot import FORMATS
    from counterprior.report.save import file_in

    files = [path for path in (*output.out, output.save_draws) if path]
    if output.tables:
        files += [file_in(output.tables, name, "csv") for name in result.tables]
    if output.figures:
        if not result.figures:
            raise InputError("this result has no figures. Leave out --figures.")
        files += [file_in(output.figures, name, suffix) for name in result.figures for suffix in FORMATS]
    if output.save_analysis:
        from counterprior.api.saving import analysis_files

        files += analysis_files(result.provenance, result.files, output.save_analysis)
    check_outputs(files, result.files.paths)
