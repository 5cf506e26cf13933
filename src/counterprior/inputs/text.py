"""Files as bytes and as text, within a stated size."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from os import PathLike
from pathlib import Path

from counterprior.errors import InputError, located, suggestion
from counterprior.inputs.reserved import require_unreserved
from counterprior.limits import require_within

# With any further code page to choose from, chardet garbles tables that have only an ñ or a £ to go by.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@contextmanager
def opened(path: str | PathLike[str]) -> Iterator[BufferedReader]:
    """A file open for reading bytes. Failing to open or read it is bad input."""
    file = Path(path)
    require_unreserved(file)
    try:
        with file.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        others = [other.name for other in file.parent.glob("*") if other.suffix == file.suffix]
        advice = suggestion(file.name, others) if others else "Check the name and the folder."
        raise InputError(f"{file}: there is no such file. {advice}") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Give the path of a file.") from None


def read_bytes(path: str | PathLike[str], limit: int) -> bytes:
    """The contents of a file of at most `limit` bytes."""
    with opened(path) as stream, located(str(path)):
        require_within(Path(path).stat().st_size, limit, "bytes")
        data = stream.read(limit + 1)  # a pipe has no size until it is read
        require_within(len(data), limit, "bytes")
        return data


def file_sha256(path: str | PathLike[str]) -> str:
    with opened(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def encoding_of(data: bytes) -> str:
    """The encoding in which these bytes were saved."""
    import chardet

    encoding = chardet.detect(
        data, max_bytes=max(len(data), 1), prefer_superset=True, include_encodings=_ENCODINGS
    )["encoding"]
    if encoding is None:
        raise InputError("this is not a text file. Save it as text in UTF-8.")
    return encoding


def decode(data: bytes) -> str:
    """Bytes as text."""
    return data.decode(encoding_of(data), errors="replace")


def read_text(path: str | PathLike[str], limit: int) -> str:
    """The text of a file of at most `limit` bytes."""
    data = read_bytes(path, limit)
    with located(str(path)):
        return decode(data)
