"""The files of one analysis."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Files:
    """Where the data of an analysis are. `locate` records what was used, for the provenance.

    `stand_ins` take the place of named files: data frames from Python, or tables embedded in a report.
    """

    folder: Path = Path()
    stand_ins: dict[str, Any] = field(default_factory=dict)
    used: dict[str, Any] = field(default_factory=dict)

    def locate(self, name: str) -> Any:
        """The path, or its stand-in, to hand to a reader."""
        self.used[name] = self.stand_ins[name] if name in self.stand_ins else self.folder / name
        return self.used[name]
