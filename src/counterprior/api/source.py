"""The tables of a program's file, or the same as a dictionary."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from counterprior.analysis.schema import read_toml
from counterprior.api.objects import as_stated
from counterprior.api.result import Place
from counterprior.errors import located
from counterprior.inputs.files import Files


@contextmanager
def opened(source: Place | Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], Files, str | None]]:
    """Give the tables, the data beside them and the file's text. An error raised inside names the file."""
    if isinstance(source, Mapping):
        files = Files()
        yield as_stated(source, files), files, None
        return
    document, text = read_toml(path := Path(source))
    with located(str(path)):
        yield document, Files.beside(path), text
