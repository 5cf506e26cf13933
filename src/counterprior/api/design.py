"""The operating characteristics of a planned trial."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from counterprior.analysis.schema import read_toml
from counterprior.api.result import Place, Result
from counterprior.api.run import run_document
from counterprior.errors import located
from counterprior.inputs.files import Files
from counterprior.options import Option, publish

_SOURCE = Option(
    "A design (.toml). Start from: counterprior example historical-design --copy FOLDER", positional=True
)


@publish
def design(source: Annotated[Place | Mapping[str, Any], _SOURCE]) -> Result:
    """Type I error, power, bias and probability of success, from a design file or its tables as a dictionary.

    >>> plan = {"design": {"outcome": "binary", "n": 40}, "priors": {"Earlier": "beta(4, 12)"}}
    >>> result = design(plan | {"success": {"conclusion": "risk > 0.2", "certainty": 0.95}})
    >>> result.table("design").type1_error.round(3).tolist()
    [0.043, 0.043]
    """
    if isinstance(source, Mapping):
        return run_document(dict(source), Files(), kind="design")
    path = Path(source)
    document, text = read_toml(path)
    with located(str(path)):
        return run_document(document, Files.beside(path), text, "design")
