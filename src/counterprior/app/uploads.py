"""The files that the user has added, in a private folder that lasts as long as the app."""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import IO

from counterprior.errors import InputError

_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f\x7f]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)\s*(\.|$)")
_NAME_BYTES = 200


class Uploads:
    """An upload never changes. Each has a key, and keeps its own name so that messages and reports can use it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._paths: dict[str, Path] = {}
        self._folders: dict[frozenset[str], Path] = {}
        self._lock = Lock()

    def add(self, name: str, content: IO[bytes]) -> dict[str, str]:
        path = self._new_folder() / plain_name(name)
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        self._paths[key := path.parent.name] = path
        return {"key": key, "name": path.name}

    def gather(self, keys: Sequence[str]) -> tuple[Path, list[str]]:
        """A folder that holds just these uploads, and their names."""
        chosen = frozenset(keys)
        if not chosen <= self._paths.keys():
            raise InputError("a file is no longer here. Add it again.")
        paths = [self._paths[key] for key in chosen]
        folded = [path.name.casefold() for path in paths]
        for path in paths:
            if folded.count(path.name.casefold()) > 1:
                raise InputError(
                    f'two files are called "{path.name}". Remove one, or rename it and add it again.'
                )
        with self._lock:
            if chosen not in self._folders:
                folder = self._new_folder()
                for path in paths:
                    os.link(path, folder / path.name)
                self._folders[chosen] = folder
        return self._folders[chosen], [path.name for path in paths]

    def _new_folder(self) -> Path:
        (folder := self.root / secrets.token_hex(8)).mkdir()
        return folder


def plain_name(name: str) -> str:
    r"""A file's own name, which means the same on every system and leads to no other folder.

    >>> plain_name("../../étude 1.csv"), plain_name(r"C:\trials\nul.csv"), plain_name("..")
    ('étude 1.csv', '_nul.csv', 'data')
    """
    name = _FORBIDDEN.sub("_", re.split(r"[/\\]", name)[-1])
    name = name.encode(errors="replace")[-_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{name}" if _DEVICE.match(name) else name or "data"
