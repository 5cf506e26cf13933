"""counterprior run"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import counterprior
from counterprior.cli.output import Output, deliver

_DISAGREES = 3


def run(
    file: Annotated[
        Path, Parameter(help="An analysis (.toml); or a report (.html, .json) to repeat and compare.")
    ],
    *,
    output: Output | None = None,
) -> int:
    result = deliver(output, lambda: counterprior.run(file))
    return 0 if result.provenance.get("agrees", True) else _DISAGREES
