"""The `[evidence]` of a trial with times to an event."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY
from counterprior.inputs.tabular.cells import is_number
from counterprior.options import COLUMNS, FREQUENCY, SHEET, WHERE, Conditions, Data, Option

Unit = Literal["days", "weeks", "months", "years"]


def _listed(given: Any) -> Any:
    """One value or several, which a command may type as "5, 10" or "3 to 5"."""
    items = given if isinstance(given, list) else [given]
    parts = [re.split(r",(?![^(\[]*[)\]])| to ", each) if isinstance(each, str) else [each] for each in items]
    return [
        float(each) if isinstance(each, str) and is_number(each) else each for part in parts for each in part
    ]


_LISTED = BeforeValidator(_listed)
_DATA = (
    "A row for each patient: arm, time and event. With at_risk, a digitised curve: arm, time and survival."
)
_HORIZON = (
    'The end of the restricted mean; the end of the follow-up unless given. With a unit, as in "20 years", '
    "every time that you give or get is in that unit."
)
_EXTERNAL = "Counts from a registry: arm, start, stop, n and survivors."
_BACKGROUND = "The general population's hazard from each time onwards: time and hazard."
_WANING = 'When the effect starts to wane, and when it is gone: "3 to 5". Each may be a dial.'


class SurvivalKeys(Keys):
    """Extrapolate survival under every standard family, and see which assumption the gain rests on.

    `better` speaks of the time: "higher" for an event to avoid, and "lower" for one to seek. It is asked for unless
    the event's name is generic or plainly adverse. `meaningful`, `target` and `margin` are hazard ratios.

    >>> import counterprior
    >>> trial = {"arm": ["Placebo", "Drug"] * 20, "years": [1, 2, 2, 5, 3, 4, 0.5, 5] * 5, "died": [1, 1, 1, 0] * 10}
    >>> result = counterprior.survival(trial, horizon=10, likelihoods="exponential()", priors="flat()")
    >>> round(result.table("posterior").query("quantity == 'ratio'")["median"].item(), 1)
    0.2
    """

    data: Annotated[str, Option(_DATA, positional=True, accepts=Data)]
    control: Annotated[str | int | None, Option("The arm that the others are compared with.")] = None
    covariates: Annotated[list[str] | None, _LISTED, Option("Columns to adjust for.")] = None
    horizon: Annotated[float | str | None, Option(_HORIZON)] = None
    times: Annotated[
        list[float] | None, _LISTED, Option("The times at which to give survival.", typed=list[str])
    ] = None
    discount: Annotated[
        float | None,
        Field(ge=0),
        Option("The yearly rate at which life-years are discounted; 0.035 unless given."),
    ] = None
    external: Annotated[str | None, Option(_EXTERNAL, accepts=Data)] = None
    external_weight: Annotated[
        float | str | None, Option("How much each person in the registry counts, from 0 to 1; or a dial.")
    ] = None
    background: Annotated[str | None, Option(_BACKGROUND, accepts=Data)] = None
    background_ratio: Annotated[
        float | str | None,
        Option("A standardised mortality ratio that multiplies the background; or a dial."),
    ] = None
    waning: Annotated[list[float | str] | None, _LISTED, Option(_WANING)] = None
    at_risk: Annotated[
        str | None, Option("The numbers at risk under a digitised curve: arm, time and n.", accepts=Data)
    ] = None
    cycle: Annotated[
        float | None, Field(gt=0), Option("The length of a cycle, for survival by cycle in saved draws.")
    ] = None
    time_unit: Annotated[
        Unit | None, Option("The unit of the trial's times, where their header does not say.")
    ] = None
    outside_unit: Annotated[
        Unit | None, Option("The unit of time in external and background, where their headers do not say.")
    ] = None
    event: Annotated[
        list[float | str] | None, ONE_OR_MANY, Option("The values that mark an event. Any other is censored.")
    ] = None
    frequency: Annotated[str | None, FREQUENCY] = None
    missing: Annotated[
        list[float | str] | None,
        ONE_OR_MANY,
        Option('The codes for a missing covariate, such as -99; or "none".'),
    ] = None
    ignore: Annotated[
        list[str] | None, ONE_OR_MANY, Option("Columns that have no bearing on the analysis.")
    ] = None
    columns: Annotated[dict[str, str] | None, COLUMNS] = None
    sheet: Annotated[str | None, SHEET] = None
    where: Annotated[Conditions | None, WHERE] = None
