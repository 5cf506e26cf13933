"""The operating characteristics of a planned trial."""

from collections.abc import Mapping
from typing import Annotated, Any

from counterprior.api.result import Place, Result
from counterprior.api.run import run_document
from counterprior.api.source import opened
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
    with opened(source) as stated:
        return run_document(*stated, kind="design")
