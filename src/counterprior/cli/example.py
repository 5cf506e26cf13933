"""counterprior example"""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from counterprior.api import example as examples
from counterprior.cli.messages import tell
from counterprior.cli.output import Output, deliver
from counterprior.errors import InputError


def example(
    name: Annotated[str | None, Parameter(help="The example to run.")] = None,
    *,
    copy: Annotated[
        Path | None, Parameter(help="Copy its files to this folder instead, to start from.")
    ] = None,
    output: Output | None = None,
) -> None:
    given = output or Output()
    if name is None and (copy or given != Output(json=given.json)):
        raise InputError(f"name an example: {', '.join(examples.descriptions())}.")
    if copy and given != Output():
        raise InputError("--copy runs nothing, so there is no result to write. Give it alone.")
    if name is None:
        listed = examples.descriptions()
        lines = (f"{each:<{max(map(len, listed))}}  {text}" for each, text in listed.items())
        print(json.dumps(listed) if given.json else "\n".join(lines))
    elif copy:
        for path in examples.copy_example(name, copy):
            tell(f"Wrote {path}")
    else:
        deliver(output, lambda: examples.example(name))
