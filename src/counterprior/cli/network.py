"""counterprior meta, and counterprior network"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import counterprior
from counterprior.cli.assumptions import Assumptions, definitions, options_of
from counterprior.cli.output import Output, deliver
from counterprior.errors import InputError

Data = Annotated[
    Path | None,
    Parameter(
        help="The studies, as CSV or Excel: a row for each arm (study, treatment, events, n), a row for "
        "each study (study, y, se), or another tool's layout."
    ),
]


@Parameter(name="*", group=Group("Studies", sort_key=1))
@dataclass(kw_only=True)
class Studies:
    measure: Annotated[
        str | None,
        Parameter(help="OR, RR, HR, IRR, RD, MD or SMD. Counts give OR, and means MD, unless you say."),
    ] = None
    effects: Annotated[Literal["random", "common"] | None, Parameter(help="Random unless given.")] = None
    reference: Annotated[
        str | None,
        Parameter(
            name=["--reference", "--control"],
            help="The treatment to compare with. Needed unless its name or the layout shows the control.",
        ),
    ] = None
    baseline_on: Annotated[
        Literal["centre", "first"] | None,
        Parameter(help="Where a study's baseline prior sits. TSD 2 puts it on the first row."),
    ] = None
    covariate: Annotated[
        list[str],
        Parameter(
            name=["--covariate", "--covariates"], help="A column that may modify the effect. May be repeated."
        ),
    ] = field(default_factory=list)
    population: Annotated[
        list[str], Parameter(help='A covariate\'s value in the population of interest: "age = 65".')
    ] = field(default_factory=list)
    patients: Annotated[
        Path | None,
        Parameter(
            help="Patient-level trials of a continuous outcome: study, treatment, y and the covariates."
        ),
    ] = None
    consistency: Annotated[
        Literal["usual", "all", "none"] | None,
        Parameter(help="Node-splits and leave-one-out. The usual ones stop early in a very large network."),
    ] = None
    column: Annotated[list[str], Parameter(help='Say which column is which: "events = deaths".')] = field(
        default_factory=list
    )
    sheet: Annotated[str | None, Parameter(help="The sheet of a workbook.")] = None


def meta(
    data: Data = None,
    *,
    studies: Studies | None = None,
    assumptions: Assumptions | None = None,
    output: Output | None = None,
) -> None:
    """Pool studies of two treatments, under several priors on their heterogeneity."""
    deliver(output, lambda: counterprior.meta(data, **_keys(studies), **options_of(assumptions)))


def network(
    data: Data = None,
    *,
    interactions: Annotated[
        Literal["shared", "specific"] | None,
        Parameter(help="Whether treatments share each covariate's slope."),
    ] = None,
    components: Annotated[
        bool, Parameter(help='Let the parts of treatments such as "A + B" add up.')
    ] = False,
    studies: Studies | None = None,
    assumptions: Assumptions | None = None,
    output: Output | None = None,
) -> None:
    """Compare many treatments in a network meta-analysis, with the prior sensitivity analysis that NICE asks for."""
    own = {"interactions": interactions, "components": components or None}
    deliver(output, lambda: counterprior.network(data, **own, **_keys(studies), **options_of(assumptions)))


def _keys(studies: Studies | None) -> dict[str, Any]:
    given = vars(studies or Studies()).copy()
    population = {}
    for text in given.pop("population"):
        name, _, value = text.rpartition("=")
        try:
            population[name.strip()] = float(value)
        except ValueError:
            raise InputError(f'--population takes "covariate = number", but was given "{text}".') from None
    return {
        "covariates": given.pop("covariate") or None,
        "columns": definitions(given.pop("column"), "--column") or None,
        "population": population or None,
        **given,
    }
