"""The operating characteristics of a planned trial."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from counterprior.analysis.schema import read_toml
from counterprior.api.result import Place, Result
from counterprior.commands.design.run import assess_design
from counterprior.errors import located
from counterprior.inputs.files import Files


def design(source: Place | Mapping[str, Any]) -> Result:
    """Type I error, power, bias and probability of success, from a design file or its tables as a dictionary.

    >>> plan = {"design": {"outcome": "binary", "n": 40}, "priors": {"Earlier": "beta(4, 12)"}}
    >>> result = design(plan | {"success": {"conclusion": "risk > 0.2", "certainty": 0.95}})
    >>> result.table("design").type1_error.round(3).tolist()
    [0.043, 0.043]
    """
    if isinstance(source, Mapping):
        return run_document(dict(source), Files())
    path = Path(source)
    document, text = read_toml(path)
    with located(str(path)):
        return run_document(document, Files.beside(path), text)


def run_document(document: dict[str, Any], files: Files, text: str | None = None) -> Result:
    return Result(assess_design(document, files, text), files=files)
