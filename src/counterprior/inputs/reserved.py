"""The rule that no output takes the place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from counterprior.errors import InputError

_outputs: ContextVar[tuple[Path, ...]] = ContextVar("outputs", default=())


@contextmanager
def reserving(outputs: Iterable[Path]) -> Iterator[None]:
    """Inside, an input that is one of these outputs is refused as soon as it is named."""
    token = _outputs.set(tuple(outputs))
    try:
        yield
    finally:
        _outputs.reset(token)


def require_unreserved(source: Path) -> None:
    require_inputs_kept(_outputs.get(), [source])


def require_inputs_kept(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input. The file system decides, so no spelling or link hides it."""
    sources = {identity: source for source in inputs if (identity := file_identity(source))}
    for output in outputs:
        if (identity := file_identity(output)) and identity in sources:
            raise InputError(
                f"writing {output} would replace {sources[identity].name}, which is an input of this analysis. "
                "Choose another name or folder for the output."
            )


def file_identity(path: Path) -> tuple[int, int] | None:
    """The device and inode of a file, if it exists."""
    with suppress(OSError, ValueError):
        status = os.stat(os.path.realpath(path))
        return status.st_dev, status.st_ino
    return None
