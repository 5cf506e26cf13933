"""The priors that a formula can build from a file of earlier studies."""

from collections.abc import Hashable
from dataclasses import replace

from counterprior.borrowing.predictive import HistoricalPrior, meta_analytic_predictive
from counterprior.borrowing.sources import History, picks_one_arm, read_history
from counterprior.distributions import Distribution, Normal
from counterprior.errors import InputError
from counterprior.inputs.measures import read_measure
from counterprior.inputs.table import read_table
from counterprior.models.base import require_unbatched
from counterprior.options import asking_for_keywords
from counterprior.priors.context import Context

# A ladder, and a sweep of a dial, ask for the same fit many times.
_KEPT = 64
_fitted: dict[Hashable, HistoricalPrior] = {}


def historical(
    context: Context,
    file: str | Distribution,
    mean: Distribution | None = None,
    tau: Distribution | None = None,
    *,
    parts: int | None = None,
    arm: str | None = None,
    columns: dict[str, str] | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    where: dict[str, str | float | list[str]] | None = None,
) -> Distribution:
    """The meta-analytic-predictive prior from a table of earlier arms or effects, or from one estimate.

    `file` is a path, a normal prior or, in Python, a data frame. `mean` and `tau` are priors on the link scale:
    log odds for risks, and logs for rates and ratios. `parts` fixes the size of the mixture that is fitted to it.
    `arm` is the label of the arms to take, or for effects that of the control. `columns` maps our names to the
    table's headers, `sheet` chooses in a workbook, and `measure` is the effect measure where nothing else says.
    `where` keeps the rows of one outcome or subgroup.
    """
    history = history_in(context, file, arm, columns, sheet, measure, where)
    on_link = context.scale == history.scale
    key = (
        history.table.source,
        history.table.to_csv(),
        tuple(history.table.headers.items()),
        arm,
        context.measure,
        measure,
        context.unit,
        on_link,
        mean,
        tau,
        parts,
    )
    if key not in _fitted:
        if len(_fitted) == _KEPT:
            del _fitted[next(iter(_fitted))]
        size = None if parts is None else int(parts)
        _fitted[key] = meta_analytic_predictive(history, mean, tau, parts=size, on_link=on_link)
    context.sources.append(_fitted[key])
    return _fitted[key]


def pooled(
    context: Context,
    file: str,
    *,
    arm: str | None = None,
    columns: dict[str, str] | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    where: dict[str, str | float | list[str]] | None = None,
) -> Distribution:
    """Earlier studies at full weight, as if their patients were in the new trial.

    `file`, `arm`, `columns`, `sheet`, `measure` and `where` are as in `historical`.
    """
    history = history_in(context, file, arm, columns, sheet, measure, where)
    if context.scale != "identity" and history.family is not Normal:
        raise InputError(
            f'pooled() gives a risk, rate, mean or effect, but "{context.parameter}" is on another scale.'
        )
    context.sources.append(history)
    return history.pooled()


def history_in(
    context: Context,
    file: str | Distribution,
    arm: str | None = None,
    columns: dict[str, str] | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    where: dict[str, str | float | list[str]] | None = None,
) -> History:
    if measure:
        code = read_measure(measure)
        if context.measure not in (None, code) or (context.unit and not context.measure):
            raise InputError(f'measure is {code}, which "{context.parameter}" is not. Leave it out.')
        context = replace(context, measure=code)
    if not isinstance(file, str):
        if arm or columns or sheet or where:
            raise InputError(
                "arm, columns, sheet and where choose from a file, but the source is one estimate."
            )
        if not isinstance(file, Normal) or not file.proper:
            raise InputError(
                f"historical() takes a file of studies or one normal estimate, but was given {file}."
            )
        require_unbatched(file)
        return read_history(
            {"study": ["Earlier"], "y": [float(file.location)], "se": [float(file.scale)]}, context
        )
    with asking_for_keywords():
        table = read_table(context.files.locate(file), columns, sheet, where)
        if table.source == "the data frame":  # two frames are two sources
            table = replace(table, source=file)
        history = read_history(table, context, arm, own_columns=picks_one_arm(columns))
    context.warnings.extend(note for note in history.table.notes if note not in context.warnings)
    return history
