"""Joint posterior draws under each prior, for a cost-effectiveness model or for ArviZ."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from counterprior import limits, progress
from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.errors import InputError
from counterprior.findings import Findings
from counterprior.numerics.arrays import Array
from counterprior.priors.drawn import Drawn
from counterprior.report.files import check_file, check_outputs, explained, write_files
from counterprior.report.format import printable
from counterprior.report.spreadsheets import Sheet, csv_bytes, xlsx_bytes
from counterprior.version import __version__

Columns = Mapping[str, Array]


def check_draws_file(path: Path, count: int | None) -> Path:
    """Refuse a name or a number of draws that `save_draws` could not write."""
    if count is not None:
        if count < 1:
            raise InputError(f"the number of draws is {count}, but must be at least 1.")
        limits.require_within(count, limits.EXPORTED_DRAWS, "draws to export")
    return check_file(path, (".csv", ".xlsx", ".nc"))


def save_draws(sweep: Sweep | None, findings: Findings, path: Path, count: int) -> None:
    """Equally weighted draws in random order, on the analysis scale; each row is one joint draw.

    CSV has `prior` and `likelihood` columns, Excel a sheet for each, and NetCDF a group for each, of which
    the primary is "posterior". A fit that is not reliable is left out, with a warning.
    """
    path = check_draws_file(path, count)
    if sweep is None:
        raise InputError(
            "this result holds no fits to draw from. Only an analysis of data has them, once it is run."
        )
    check_outputs([path], sweep.evidence.files.paths)
    if not sweep.primary.fit.accuracy.reliable:
        raise InputError(
            f"the primary fit is not reliable, so its draws are not exported. {sweep.primary.fit.accuracy.note}"
        )
    drawn, likelihoods = {}, sweep.evidence.exported(list(sweep.likelihoods))
    for case in progress.track([case for case in sweep.cases if case.likelihood in likelihoods], "Drawing"):
        if case.fit.accuracy.reliable:
            drawn[case] = _columns(sweep, case, count)
        else:
            findings.warn(f'{path.name} has no draws under "{case.prior}", since that fit is not reliable.')
    titles = {
        case: case.prior if len(likelihoods) == 1 else f"{case.prior}, {case.likelihood}" for case in drawn
    }
    with explained(path):
        write_files({path: _file_of(findings, drawn, titles, path.suffix.lower(), count)})


def _file_of(
    findings: Findings, drawn: Mapping[Case, Columns], titles: Mapping[Case, str], suffix: str, count: int
) -> bytes:
    names = list(dict.fromkeys(name for columns in drawn.values() for name in columns))

    def rows(case: Case) -> Iterator[list[Any]]:
        columns = [drawn[case][name].tolist() if name in drawn[case] else [None] * count for name in names]
        return (list(row) for row in zip(range(1, count + 1), *columns, strict=True))

    if suffix == ".csv":
        stacked = ([case.prior, case.likelihood, *row] for case in drawn for row in rows(case))
        return csv_bytes(Sheet(["prior", "likelihood", "draw", *names], stacked))
    if suffix == ".xlsx":
        sheets = {titles[case]: Sheet(["draw", *names], rows(case)) for case in drawn}
        labels = [(name, findings.label(name)) for name in names]
        key = Sheet(
            ["column", "meaning", "scale"], [[name, label.title, label.scale] for name, label in labels]
        )
        return xlsx_bytes({**sheets, "Key to the columns": key})
    return _netcdf_bytes(drawn, titles)


def _columns(sweep: Sweep, case: Case, count: int) -> Columns:
    # A sampled fit may need more points than it has, if it is to give so many draws with few repeats.
    enlarge = getattr(case.model, "fit_for_draws", None)
    fit, rng = enlarge(case.priors, count) if enlarge else case.fit, np.random.default_rng(sweep.spec.seed)
    draws, order = fit.draws(count, rng), rng.permutation(count)
    columns = {name: draws[name] for name in sweep.evidence.saved(fit)}
    for name, formula in sweep.quantities.items():
        values = {used: draws[used] for used in formula.names if used in fit}
        drawn = {str(used): used.draws(count) for used in formula.names if isinstance(used, Drawn)}
        columns[name] = formula.numbers({**values, **drawn, **case.dials})
    return {name: np.broadcast_to(values, count)[order] for name, values in columns.items()}


def _netcdf_bytes(drawn: Mapping[Case, Columns], titles: Mapping[Case, str]) -> bytes:
    """`effect[A]` and `effect[B]` become one variable, with A and B as the labels of a dimension."""
    import h5netcdf
    import h5py

    content = io.BytesIO()  # in memory, since HDF5 cannot be relied on to survive a full disk
    with h5netcdf.File(content, "w") as file:
        for number, (case, columns) in enumerate(drawn.items(), 1):
            slug = re.sub(r"\W+", "_", titles[case].lower()).strip("_")
            group = file.create_group("posterior" if number == 1 else f"posterior_{number}_{slug}")
            group.attrs.update(
                {key: printable(name) for key, name in case.tag.items()}
                | {"inference_library": f"counterprior {__version__}"}
            )
            families: dict[str, dict[str, Array]] = {}
            for name, values in columns.items():
                family, _, member = name.removesuffix("]").partition("[")
                family = f"{family}_by" if member and family in columns else family
                families.setdefault(re.sub(r"\W", "_", family), {})[printable(member)] = values
            sizes = {"chain": 1, "draw": len(next(iter(columns.values())))}
            for dimension, size in sizes.items():
                group.dimensions[dimension] = size
                group.create_variable(dimension, (dimension,), data=np.arange(size))
            for family, members in families.items():
                if "" in members:
                    group.create_variable(family, tuple(sizes), data=members[""][None])
                    continue
                dimension = f"{family}_dim"
                group.dimensions[dimension] = len(members)
                group.create_variable(dimension, (dimension,), dtype=h5py.string_dtype())[:] = np.array(
                    list(members), dtype=object
                )
                group.create_variable(
                    family, (*sizes, dimension), data=np.column_stack(list(members.values()))[None]
                )
    return content.getvalue()
