"""The `[evidence]` of a meta-analysis or a network."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY
from counterprior.errors import InputError
from counterprior.inputs.files import Files
from counterprior.inputs.table import Table, read_further_table, read_table
from counterprior.options import COLUMNS, SHEET, WHERE, Conditions, Data, Option

_DATA = (
    "The studies, as CSV, Excel or a data frame: a row for each arm (study, treatment, events, n), a row for each "
    "study (study, y, se), or another tool's layout."
)
_Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, int) else name)]


def _number_or_name(value: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


def _population(texts: list[str]) -> dict[str, float | str] | str:
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0].strip()
    pairs = [(name.strip(), value.strip()) for name, _, value in (text.rpartition("=") for text in texts)]
    if not all(name and value for name, value in pairs):
        raise InputError('it takes "covariate = number", "covariate = subgroup", or the name of one study.')
    return {name: _number_or_name(value) for name, value in pairs}


class NetworkKeys(Keys):
    """Compare any number of treatments under several priors, as NICE asks."""

    data: Annotated[str | None, Option(_DATA, positional=True, accepts=Data)] = None
    measure: Annotated[
        str | None, Option("OR, RR, HR, IRR, RD, MD or SMD. Counts give OR, and means MD, unless you say.")
    ] = None
    effects: Annotated[
        Literal["random", "common", "fixed"] | None,
        Option(
            "Unless given, random effects are the primary model, and a common effect is compared with it."
        ),
    ] = None
    reference: Annotated[
        _Name | None,
        Option("The treatment to compare with, unless its name or the layout shows the control."),
    ] = None
    control: Annotated[_Name | None, Option("Another word for reference.")] = None
    baseline_on: Annotated[
        Literal["centre", "first"],
        Option("Where a study's baseline prior sits. TSD 2 puts it on the first row."),
    ] = "centre"
    covariates: Annotated[
        list[str],
        ONE_OR_MANY,
        Option(
            "Columns that may modify the effect, or baseline_risk.", flags=("--covariate", "--covariates")
        ),
    ] = Field(default_factory=list)
    interactions: Annotated[
        Literal["shared", "class", "specific"],
        Option(
            "Whether all of a network's treatments share a covariate's slope, those of one class, or none."
        ),
    ] = "shared"
    population: Annotated[
        dict[str, Annotated[float | str, BeforeValidator(_number_or_name)]] | _Name,
        Option(
            'The population of interest: "age = 65"; a subgroup, "prevention = Primary"; or the name of a study.',
            accepts=Mapping[str, float | str] | str,
            parse=_population,
        ),
    ] = Field(default_factory=dict)
    extrapolate: Annotated[bool, Option("Accept a population far outside the covariates' range.")] = False
    components: Annotated[
        str | None,
        BeforeValidator(lambda mark: ("+" if mark else None) if isinstance(mark, bool) else mark),
        Option(
            'Let the parts of a network\'s treatments, such as "A + B", add up.',
            accepts=bool | str,
            typed=bool,
        ),
    ] = None
    patients: Annotated[
        str | None,
        Option(
            "Patient-level trials: study, treatment, y and the covariates.",
            accepts=Data,
        ),
    ] = None
    categories: Annotated[
        list[str],
        ONE_OR_MANY,
        Option("The columns of an ordered outcome, the lowest first.", flags=("--category", "--categories")),
    ] = Field(default_factory=list)
    cumulative: Annotated[
        bool | None, Option("Whether each count of an ordered outcome includes the higher categories.")
    ] = None
    consistency: Annotated[
        Literal["usual", "all", "none"],
        Option("Node-splits and leave-one-out. The usual ones stop early in a very large network."),
    ] = "usual"
    columns: Annotated[dict[str, str], COLUMNS] = Field(default_factory=dict)
    sheet: Annotated[str | None, SHEET] = None
    where: Annotated[Conditions | None, WHERE] = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if None not in (self.reference, self.control) and self.reference != self.control:
            raise ValueError('"reference" and "control" are one option, but name two treatments. Give one.')
        if self.cumulative is not None and not (self.categories and self.data):
            raise ValueError('"cumulative" describes the columns that "categories" names in "data".')
        if self.data is None and self.patients is None:
            raise ValueError('give "data", the table of studies.')
        return self

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        # Not refused in an analysis file, which keeps the key when a workbook's cells are saved beside it as CSV.
        source = given.get("data") or given.get("patients") or ""
        if "sheet" in given and source.lower().endswith((".csv", ".tsv", ".txt")):
            raise InputError("sheet chooses in a workbook, and these studies are not in one. Remove it.")
        return given


class MetaKeys(NetworkKeys):
    """Pool studies of two treatments, under several priors on their heterogeneity.

    >>> import counterprior
    >>> studies = {"study": ["A", "B", "C"], "y": [-0.42, -0.34, 0.15], "se": [0.92, 0.25, 0.14]}
    >>> result = counterprior.meta(studies, measure="OR", priors={"Half-normal": {"tau": "half_normal(0.5)"}})
    >>> round(float(result.fit()["tau"].median), 2)
    0.3
    """


def read_patients(keys: NetworkKeys, files: Files) -> Table:
    """`columns`, `sheet` and `where` are the published studies', if there are any."""
    source = files.locate(str(keys.patients))
    return (
        read_further_table(source) if keys.data else read_table(source, keys.columns, keys.sheet, keys.where)
    )
