"""Recognise the format of some draws, and hand them to its reader."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from counterprior import limits
from counterprior.errors import InputError
from counterprior.inputs.draws.coda import CHAIN_LINE, INDEX_LINE, read_coda
from counterprior.inputs.draws.delimited import read_delimited
from counterprior.inputs.draws.frames import columns_of, read_frames, read_parquet
from counterprior.inputs.draws.lines import numbered_lines
from counterprior.inputs.draws.plain import read_arrays
from counterprior.inputs.draws.saved import SavedDraws
from counterprior.inputs.draws.terms import Selection, Terms
from counterprior.inputs.draws.trees import is_tree, read_netcdf, read_tree
from counterprior.inputs.text import opened
from counterprior.numerics.draw_matrix import DrawMatrix

_SIGNATURES = {b"\x89HDF": "NetCDF", b"PAR1": "Parquet"}
# JAGS numbers chains from 1. Under 0 it writes what it pools over them, such as pD.
_POOLED_BY_JAGS = re.compile(r".*(chain|index)0\.txt")
_OTHER_FORMATS = {
    (b"\x1f\x8b", b"RDX", b"X\n\x00", b"BZh", b"\xfd7zXZ"): (
        "this is compressed, or an R object. Unpack it; or in R, write.csv(posterior::as_draws_df(fit))."
    ),
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "this is a workbook or an archive. Save the draws as CSV.",
    (b"CDF\x01", b"CDF\x02"): "this is NetCDF 3, which has no groups. Save it again with to_netcdf().",
}


def read_draws(
    source: Any, prior_terms: Selection = None, likelihood_terms: Selection = None, **arrays: Any
) -> SavedDraws:
    """Read paths (which may hold wildcards), an ArviZ object, a data frame, or arrays.

    Without a selection, terms are found by their usual names. `arrays` are the keywords of `read_arrays`.
    With empty selections the draws may be a prior's; otherwise they must be a posterior's.

    >>> saved = read_draws({"mu": [0.1, 0.4, 0.2], "log_lik": [[-1, -2], [-2, -2], [-1, -1]]})
    >>> saved.names, saved.log_likelihood.total.tolist()
    (['mu'], [-3.0, -4.0, -2.0])
    """
    saved = _read(source, Terms(prior_terms, likelihood_terms), arrays)
    if not prior_terms == likelihood_terms == ():
        saved.require_posterior()
    return _without_constants(saved) if saved.objection else saved


def _without_constants(prior: SavedDraws) -> SavedDraws:
    """A parameter that fixed_param left at its starting value would pass for a prior with no doubt in it."""
    names = [name for name in prior.names if ((values := prior.values(name)) != values[0]).any()]
    if not names:
        prior.require_posterior()
    return replace(
        prior, names=names, matrix=DrawMatrix([prior.values(name)[None] for name in names]), shapes={}
    )


def _read(source: Any, terms: Terms, arrays: dict[str, Any]) -> SavedDraws:
    paths, items = paths_in(source), source if isinstance(source, list | tuple) else [source]
    given = [name for name, value in arrays.items() if value is not None]
    framed = paths is None and not is_tree(source) and all(hasattr(item, "columns") for item in items)
    if framed and given and len(items) == 1:
        return read_arrays(dict(columns_of(items[0])), terms, **arrays)
    if paths is None and not framed and not is_tree(source):
        return read_arrays(source, terms, **arrays)
    if given:
        raise InputError(f"{given[0]} goes only with plain arrays or a data frame. Save it with the draws.")
    if paths is not None:
        return _read_files(expand(paths), terms)
    if framed:
        return read_frames(items, terms)
    return read_tree(source, terms)


def paths_in(source: Any) -> list[Path] | None:
    """`source` as a list of paths, or None if it is something else."""
    items = source if isinstance(source, list | tuple) else [source]
    return [Path(item) for item in items] if all(isinstance(item, str | PathLike) for item in items) else None


def expand(paths: Sequence[Path]) -> list[Path]:
    """Fill in wildcards, which an analysis file and the Windows command line leave as they are."""
    files = []
    for path in paths:
        if path.exists() or not set("*?") & set(path.name):
            files.append(path)
        elif found := sorted(path.parent.glob(path.name.replace("**", "*"))):
            files.extend(found)
        else:
            raise InputError(f"{path}: no file matches this pattern. Check the name and the folder.")
    limits.require_within(len(files), limits.DRAW_FILES, "files of draws")
    return files


def _read_files(paths: Sequence[Path], terms: Terms) -> SavedDraws:
    if not paths:
        raise InputError("no files of draws are named. Give at least one.")
    formats: dict[str, list[Path]] = {}
    for path in [path for path in paths if not _POOLED_BY_JAGS.fullmatch(path.name)] or paths:
        formats.setdefault(_format_of(path), []).append(path)
    match formats:
        case {"CSV": files, **others} if not others:
            return read_delimited(files, terms)
        case {"Parquet": files, **others} if not others:
            return read_parquet(files, terms)
        case {"NetCDF": [file], **others} if not others:
            return read_netcdf(file, terms)
        case {"CODA index": [index], "CODA chain": chains, **others} if not others:
            return read_coda(index, chains, terms)
    found = "; ".join(f"{', '.join(map(str, files[:3]))} ({kind})" for kind, files in formats.items())
    raise InputError(
        f"found {found}. Give the CSV or Parquet files of one fit, one NetCDF file, or one CODA index "
        "together with its chain files."
    )


def _format_of(path: Path) -> str:
    if (path / "zarr.json").is_file() or (path / ".zgroup").is_file():
        raise InputError(
            f'{path}: this is a Zarr store. In Python, give xarray.open_datatree("{path.as_posix()}", '
            'engine="zarr") to counterprior.draws, or save that with .to_netcdf("fit.nc") and give the file.'
        )
    if path.is_dir():
        raise InputError(f'{path}: this is a folder. Name the files in it, as in "{path / "*.csv"}".')
    with opened(path) as stream:
        opening = stream.read(8)
    if opening[:4] in _SIGNATURES:
        return _SIGNATURES[opening[:4]]
    for signatures, advice in _OTHER_FORMATS.items():
        if opening.startswith(signatures):
            raise InputError(f"{path}: {advice}")
    with numbered_lines(path) as lines:
        first = next((text for _, text in lines if text.strip()), "")[:1000]
    if INDEX_LINE.fullmatch(first):
        return "CODA index"
    return "CODA chain" if CHAIN_LINE.fullmatch(first) else "CSV"
