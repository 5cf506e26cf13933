"""Write files so that a run that fails, or is interrupted, leaves what was there as it was."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from counterprior.errors import InputError, NotAvailable
from counterprior.inputs.reserved import file_identity, require_inputs_kept


def check_file(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    """Refuse, before any work is done, a file that could not be written."""
    target = Path(os.path.expanduser(path))
    if target.suffix.lower() not in suffixes:
        found = f'the ending "{target.suffix}"' if target.suffix else "no ending"
        raise InputError(f"{target}: cannot write a file with {found}. Use one of {', '.join(suffixes)}.")
    with explained(target):
        _require_replaceable(target)
        if not target.parent.is_dir():
            raise InputError(f"{target}: there is no folder {target.parent}. Create it, or choose another.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{target}: no permission to write here. Choose another name or folder.")
    return target


def check_folder(path: str | os.PathLike[str]) -> Path:
    """Refuse, before any work is done, a folder that could not be made or written in."""
    folder = Path(os.path.expanduser(path))
    with explained(folder):
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        if not nearest.is_dir():
            raise InputError(f"{folder}: cannot write here, since {nearest} is not a folder. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: no permission to write here. Choose another folder.")
    return folder


def check_outputs(outputs: Collection[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse files that could not be replaced, that are inputs, or of which two are the same."""
    require_inputs_kept(outputs, inputs)
    require_distinct(outputs)
    for output in outputs:
        with explained(output):
            _require_replaceable(output)


def require_distinct(outputs: Iterable[Path]) -> None:
    """Names that differ only in case count as one, as they are on Windows and macOS."""
    seen: dict[object, Path] = {}
    for output in outputs:
        marks = {file_identity(output), os.path.realpath(output).casefold()} - {None}
        for mark in marks & seen.keys():
            raise InputError(
                f"two outputs would be the same file: {seen[mark]} and {output}. Give each a name of its own."
            )
        seen |= dict.fromkeys(marks, output)


def write_files(contents: Mapping[Path, bytes], inputs: Iterable[Path] = ()) -> list[Path]:
    """Write several files, and any folder for them. None is replaced until all are complete."""
    check_outputs(contents, inputs)
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path))
            path.parent.mkdir(parents=True, exist_ok=True)
            with scratch.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())  # a network drive may not say before this that it is full
    return list(contents)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `path` once the block has succeeded."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # a link keeps pointing at its file
    scratch = target.with_name(f".{os.urandom(6).hex()}.part{target.suffix}")
    with explained(Path(path)):
        try:
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            with suppress(OSError):
                scratch.unlink()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in making `path`, in any library, into an error that names it."""
    try:
        yield
    except (InputError, NotAvailable):
        raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot write here ({error.strerror or error}). Any earlier file is as it was. "
            "Check that the disk has room and that no other program has the file open, or choose another name."
        ) from None
    except Exception as error:
        raise InputError(
            f"{path}: could not be written ({type(error).__name__}: {error}). Any earlier file is as it was. "
            "Check that the disk has room, or try another format."
        ) from error


def _require_replaceable(target: Path) -> None:
    if target.is_dir():
        raise InputError(f"{target}: this is a folder. Give the name of a file.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target}: this is a device or a pipe. Give the name of a file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{target}: no permission to write here. Choose another name or folder.")
