"""The examples that ship with the package."""

import os
from pathlib import Path

from counterprior import registry
from counterprior.api.result import Place, Result
from counterprior.errors import InputError, suggestion

_FOLDER = Path(__file__).parents[1] / "examples"
# The name of an example's file says which function runs it.
_FUNCTIONS = {
    "analysis.toml": "run",
    "design.toml": "design",
    "calibration.toml": "calibrate",
    "prior.toml": "prior",
}


def example(name: str) -> Result:
    """Run the shipped example of this `name`, such as "paragon-hf"."""
    path = _main_file(name)
    function = _FUNCTIONS[path.name]
    result: Result = registry.FUNCTIONS[function].load()(path)
    return result


def descriptions() -> dict[str, str]:
    """Each example's name, with the comment that opens its file."""
    return {
        name: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for name, path in _main_files().items()
    }


def copy_example(name: str, folder: Place) -> list[Path]:
    """Copy an example's files into `folder`, to start from. Nothing there is overwritten."""
    from counterprior.report.files import check_folder, write_files

    sources, place = sorted(_main_file(name).parent.iterdir()), check_folder(folder)
    copies = {place / source.name: source.read_bytes() for source in sources}
    for copy, content in copies.items():
        if os.path.lexists(copy) and not (copy.is_file() and copy.read_bytes() == content):
            raise InputError(f"{copy} already exists. Choose another folder.")
    write_files({copy: content for copy, content in copies.items() if not copy.exists()})
    return list(copies)


def _main_files() -> dict[str, Path]:
    found = (
        [folder / name for name in _FUNCTIONS if (folder / name).is_file()]
        for folder in sorted(_FOLDER.iterdir())
    )
    return {paths[0].parent.name: paths[0] for paths in found if paths}


def _main_file(name: str) -> Path:
    files = _main_files()
    if name not in files:
        raise InputError(f'there is no example "{name}". {suggestion(name, files)}')
    return files[name]
