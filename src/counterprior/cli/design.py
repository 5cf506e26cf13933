"""counterprior design"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import counterprior
from counterprior.cli.output import Output, deliver


def design(
    file: Annotated[
        Path,
        Parameter(help="A design (.toml). Start from: counterprior example historical-design --copy FOLDER"),
    ],
    *,
    output: Output | None = None,
) -> None:
    deliver(output, lambda: counterprior.design(file), fits=False)
