"""The `[evidence]` of a multi-arm trial."""

from typing import Annotated

from counterprior.analysis.arm import Size
from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY
from counterprior.models.arms.observations import Outcome
from counterprior.options import COLUMNS, SHEET, WHERE, Conditions, Data, Option

_DATA = (
    "A row for each patient or cluster: arm, and y, events and n, or events and exposure. It may have cluster and "
    "stage."
)


class ArmsKeys(Keys):
    """Ask whether a trial's best arm stays best under other likelihoods and priors.

    With `better`, the arms are the actions and each one's mean is its utility. With `margin`, a difference from
    the control, the question is non-inferiority.

    >>> import counterprior
    >>> clinics = {"arm": ["A", "A", "B", "B"], "events": [3, 4, 9, 7], "n": [20, 20, 20, 20]}
    >>> counterprior.arms(clinics, control="A", better="higher").table("decision_verdict").winner.item()
    'B'
    """

    data: Annotated[str, Option(_DATA, positional=True, accepts=Data)]
    outcome: Annotated[Outcome | None, Option("What the outcome is, where the columns leave that open.")] = (
        None
    )
    control: Annotated[str | None, Option("The arm that the others are compared with.")] = None
    columns: Annotated[dict[str, str] | None, COLUMNS] = None
    sheet: Annotated[str | None, SHEET] = None
    where: Annotated[Conditions | None, WHERE] = None
    cumulative: Annotated[
        bool | None,
        Option("Whether a row holds the totals up to its stage, and not that stage's new patients."),
    ] = None
    event: Annotated[
        float | str | None,
        Option("The value that counts as the event, in an outcome coded 1 and 2, or in words."),
    ] = None
    missing: Annotated[
        list[float | str] | None,
        ONE_OR_MANY,
        Option('The codes for a missing outcome, such as -99; or "none".'),
    ] = None
    planned_per_arm: Annotated[
        Size | None,
        Option("At an interim, each arm's final size: for its chance of ending better than the control."),
    ] = None
    ignore: Annotated[
        list[str] | None, ONE_OR_MANY, Option("Columns that have no bearing on the analysis.")
    ] = None
