"""The `[evidence]` of a sheet of simulations."""

from typing import Annotated

from pydantic import Field

from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY
from counterprior.distributions import Distribution
from counterprior.options import WHERE, Conditions, Data, Option, definitions
from counterprior.priors.language import Recipe

_Names = Annotated[list[str], ONE_OR_MANY]
_DATA = (
    "A CSV file or workbook with a row for each simulation. In Python also a data frame, or a dict of them."
)
_JOIN = "A further file with the same rows. One named costs.csv or effects.csv may have a column for each strategy."


class PsaKeys(Keys):
    """Which strategy an economic model's simulations favour, and which input that hangs on.

    >>> import counterprior, numpy as np
    >>> gain = np.random.default_rng(1).normal(0.1, 0.05, 2000)
    >>> sheet = {"gain": gain, "incremental cost": 1500 + 0 * gain, "incremental QALYs": gain}
    >>> counterprior.psa(sheet, willingness_to_pay=20_000).table("winners")["winner"].tolist()
    ['Intervention']
    """

    data: Annotated[str, Option(_DATA, positional=True, accepts=Data)]
    sheet: Annotated[_Names, Option("The sheet of a workbook; several if they share their rows.")] = Field(
        default_factory=list
    )
    where: Annotated[Conditions | None, WHERE] = None
    join: Annotated[_Names, Option(_JOIN)] = Field(default_factory=list)
    strategies: Annotated[
        _Names, Option("A strategy to compare. By default, all that the headers name.", flags=("--strategy",))
    ] = Field(default_factory=list)
    cost: Annotated[
        dict[str, str], Option('The column of a strategy\'s cost: "Drug = C_drug".', parse=definitions)
    ] = Field(default_factory=dict)
    effect: Annotated[
        dict[str, str], Option('The column of a strategy\'s effect: "Drug = Q_drug".', parse=definitions)
    ] = Field(default_factory=dict)
    increments: Annotated[
        bool | None,
        Option("Whether costs and effects are differences from a comparator that has no columns."),
    ] = None
    inputs: Annotated[
        _Names, Option('An input\'s column, or a pattern: "p_*". By default all others.', flags=("--input",))
    ] = Field(default_factory=list)
    drawn_from: Annotated[
        dict[str, str | Recipe | Distribution],
        Option('What the model drew an input from: "price = gamma(mean=500, sd=50)".', parse=definitions),
    ] = Field(default_factory=dict)
