"""The files of one analysis: where they are, and which were read."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from counterprior.errors import InputError, suggestion
from counterprior.inputs.reserved import require_unreserved

if TYPE_CHECKING:
    from counterprior.inputs.table import Table

_FILE_IN_CALL = re.compile(r"""\w\(\s*(?:\w+\s*=\s*)?(['"])(.+?)\1""")
_uploaded: ContextVar[Collection[str] | None] = ContextVar("uploaded", default=None)


@contextmanager
def confined(uploaded: Collection[str]) -> Iterator[None]:
    """Inside, an analysis can read only the files of exactly these names. No other path is even looked at."""
    token = _uploaded.set(uploaded)
    try:
        yield
    finally:
        _uploaded.reset(token)


def _require_uploaded(name: str) -> None:
    if (uploaded := _uploaded.get()) is not None and name not in uploaded:
        raise InputError(
            f'"{name}" is not among the files that you added, and no others are read. Add it under '
            f'"Other files", and name it without a folder. {suggestion(name, uploaded) if uploaded else ""}'.strip()
        )


@dataclass(eq=False)
class Source:
    """A named input, to hand to a reader. `content` is a path, a data frame, or tables that a report embeds.

    `tables` has those that were read from it, by sheet; each knows which of its cells were used.
    """

    content: Any
    path: Path | None = None  # absolute, since the working folder may change before a result is saved
    tables: dict[str | None, "Table"] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return str(os.fspath(self.content))


@dataclass
class Files:
    """Where the data of an analysis are. `locate` records what was used, for the provenance.

    `stand_ins` take the place of named files: data frames from Python, or tables embedded in a report.
    `documents` are the analysis files and reports that were read. `short_names` are what the provenance
    calls the files whose folders it leaves out.
    """

    folder: Path = Path()
    stand_ins: dict[str, Any] = field(default_factory=dict)
    used: dict[str, Source] = field(default_factory=dict)
    documents: list[Path] = field(default_factory=list)
    short_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def beside(cls, document: Path) -> "Files":
        """The files of an analysis file or a report, whose names are relative to it."""
        return cls(document.parent, documents=[document.absolute()])

    @property
    def paths(self) -> list[Path]:
        """Every file that was read."""
        return [*self.documents, *(source.path for source in self.used.values() if source.path)]

    def locate(self, name: str) -> Any:
        """The `Source` of this name."""
        if name not in self.used:
            if name not in self.stand_ins:
                _require_uploaded(name)
            content = self.stand_ins[name] if name in self.stand_ins else self.folder / name
            path = content.absolute() if isinstance(content, Path) else None
            if path:
                require_unreserved(path)
            self.used[name] = Source(content, path)
        return self.used[name]

    def check_formulas(self, document: Any) -> None:
        """Refuse at once a reserved file that a formula names, and that is read only when its turn comes."""
        if isinstance(document, dict | list | tuple):
            for item in document.values() if isinstance(document, dict) else document:
                self.check_formulas(item)
        elif isinstance(document, str) and _uploaded.get() is None:
            for _, name in _FILE_IN_CALL.findall(document):
                if name not in self.stand_ins:
                    require_unreserved(self.folder / name)
