"""The data files of SAS, Stata, SPSS and R, as columns of cells. Their libraries load on first use."""

from pathlib import Path

from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.inputs.tabular.dataset import Contents
from counterprior.inputs.tabular.frames import without_empty_rows
from counterprior.inputs.tabular.grid import Body

R_SUFFIXES = (".rds", ".rda", ".rdata")
SUFFIXES = (".sas7bdat", ".sas7bcat", ".xpt", ".dta", ".sav", ".zsav", ".por", *R_SUFFIXES)


def read_dataset(path: Path, data: bytes, sheet: str | None) -> tuple[str, Body]:
    """The name by which messages call a table, and the table: `sheet`, or else the only one in the file."""
    with located(path.name):
        contents = _contents(path, data)
        name = _choose(list(contents), sheet)
    source = f'{path.name}, table "{name}"' if len(contents) > 1 else path.name
    with located(source):
        dataset = contents[name]()
        body = without_empty_rows(dataset.columns)
    body.notes = [f"{source}: {note}" for note in dataset.warnings]
    return source, body


def _contents(path: Path, data: bytes) -> Contents:
    if path.suffix.lower() in R_SUFFIXES:
        from counterprior.inputs.tabular.r_data import frames_in

        return frames_in(data)
    from counterprior.inputs.tabular.sas_stata_spss import datasets_in

    return datasets_in(path, data)


def _choose(names: list[str], sheet: str | None) -> str:
    if sheet is not None and names != [""]:
        found = [sheet] if sheet in names else [name for name in names if name.casefold() == sheet.casefold()]
        if not found:
            raise InputError(f'there is no table "{sheet}". {suggestion(sheet, names)}')
        names = found
    if len(names) > 1:
        raise Ambiguous(
            "which of its tables is to be read?", {f'"{name}"': f'--sheet "{name}"' for name in names[:20]}
        )
    return names[0]
