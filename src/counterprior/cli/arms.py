"""counterprior arms"""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import counterprior
from counterprior.cli.assumptions import Assumptions, definitions, options_of
from counterprior.cli.output import Output, deliver

_CHOICE = Group("Choosing an arm (with --better)", sort_key=1)


def _option(text: str) -> Parameter:
    return Parameter(help=text, group=_CHOICE, json_list=False)


def _by_stage(text: str) -> Parameter:
    return _option(f"{text} Give it once for all stages, or repeat the option for each stage in turn.")


def arms(
    data: Annotated[
        Path,
        Parameter(
            help="A row for each patient or cluster: arm, and y, events and n, or events and exposure. "
            "It may have cluster and stage."
        ),
    ],
    *,
    outcome: Annotated[
        Literal["continuous", "binary", "count"] | None,
        Parameter(help="What the outcome is, where the columns leave that open."),
    ] = None,
    control: Annotated[str | None, Parameter(help="The arm that the others are compared with.")] = None,
    column: Annotated[
        list[str] | None, Parameter(help='Which header holds a column: "y = score".', json_list=False)
    ] = None,
    sheet: Annotated[str | None, Parameter(help="The sheet of a workbook.")] = None,
    cumulative: Annotated[
        bool | None,
        Parameter(
            help="Whether a row holds the totals up to its stage, and not that stage's new patients.",
            negative="--no-cumulative",
        ),
    ] = None,
    event: Annotated[
        str | None,
        Parameter(help="The value that counts as the event, in an outcome coded 1 and 2, or in words."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Parameter(
            help='A code for a missing outcome, such as -99; or "none". Repeat it for each.', json_list=False
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Parameter(help="A column that has no bearing on the analysis. Repeat it for each.", json_list=False),
    ] = None,
    cost: Annotated[
        list[str] | None,
        _option('An arm\'s cost, taken off its utility: "A = 5". Repeat it for each arm that has one.'),
    ] = None,
    worth: Annotated[
        float | None, _option("The utility of one unit of the outcome, in the units of cost; 1 unless given.")
    ] = None,
    drop_below: Annotated[
        list[float] | None, _by_stage("Drop an arm whose chance of being best is below this.")
    ] = None,
    select_above: Annotated[
        list[float] | None, _by_stage("Select an arm whose chance of being best is above this.")
    ] = None,
    keep: Annotated[list[str] | None, _option("An arm that is never dropped, such as the control.")] = None,
    assumptions: Assumptions | None = None,
    output: Output | None = None,
) -> None:
    options = options_of(assumptions)
    stages = _given(drop_below=_thresholds(drop_below), select_above=_thresholds(select_above), keep=keep)
    choosing = _given(cost=definitions(cost or [], "--cost") or None, worth=worth, stages=stages or None)
    options["decision"] = {**(options.get("decision") or {}), **choosing} or None
    reading = _given(
        outcome=outcome,
        control=control,
        columns=definitions(column or [], "--column") or None,
        sheet=sheet,
        cumulative=cumulative,
        event=event,
        missing=missing,
        ignore=ignore,
    )
    deliver(output, lambda: counterprior.arms(data, **reading, **options))


def _thresholds(values: list[float] | None) -> float | list[float] | None:
    return values[0] if values and len(values) == 1 else values


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
