"""The `[evidence]` of a regression on patients' data."""

from typing import Annotated

from pydantic import Field

from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY
from counterprior.options import FREQUENCY, SHEET, WHERE, Conditions, Data, Option, definitions


def _typed_levels(texts: list[str]) -> dict[str, list[str]]:
    return {name: [each.strip() for each in text.split(",")] for name, text in definitions(texts).items()}


_LEVELS = Option(
    'A factor\'s base level, "sex = male"; or an outcome\'s order from the lowest, "pain = none, mild, severe".',
    parse=_typed_levels,
)


class RegressionKeys(Keys):
    """Analyse a trial from its patients, with covariates, ordered outcomes, counts and sites.

    >>> import counterprior
    >>> patients = {"arm": ["drug", "placebo"] * 4, "age": [51, 48, 63, 60, 72, 75, 44, 58]}
    >>> patients["pain"] = [2.1, 3.9, 2.8, 4.4, 3.1, 5.3, 1.7, 4.6]
    >>> result = counterprior.regression(patients, "pain ~ arm + age", priors="flat()", likelihoods="normal()")
    >>> result.table("posterior").set_index("quantity")["median"]["effect"].round().item()
    -2.0
    """

    data: Annotated[str, Option("A row for each patient, or for each visit.", positional=True, accepts=Data)]
    formula: Annotated[str, Option('In R\'s notation: "death ~ arm + age + (1 | site)".', positional=True)]
    treatment: Annotated[str | None, Option("The column of arms; arm or treatment unless given.")] = None
    control: Annotated[str | float | None, Option("The arm that the others are compared with.")] = None
    event: Annotated[
        float | str | None,
        Option("The value that counts as the event, in an outcome coded 1 and 2, or in words."),
    ] = None
    frequency: Annotated[str | None, FREQUENCY] = None
    levels: Annotated[dict[str, Annotated[list[str | float], ONE_OR_MANY]] | None, _LEVELS] = None
    missing: Annotated[
        list[float | str] | None,
        ONE_OR_MANY,
        Option('The codes for a missing value, such as -99; or "none".'),
    ] = None
    subgroups: Annotated[
        list[str] | None, ONE_OR_MANY, Option('What divides patients into subgroups: sex, or "age >= 65".')
    ] = None
    subgroup_spread: Annotated[
        Annotated[float, Field(gt=0)] | None,
        Option("How much subgroups' effects may differ: the scale of a half-normal prior on their SD."),
    ] = None
    ignore: Annotated[
        list[str] | None, ONE_OR_MANY, Option("Columns that have no bearing on the analysis.")
    ] = None
    sheet: Annotated[str | None, SHEET] = None
    where: Annotated[Conditions | None, WHERE] = None
