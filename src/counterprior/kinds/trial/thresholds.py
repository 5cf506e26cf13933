"""Thresholds that are given in the unit in which the result is printed: percentage points, or an efficacy."""

from counterprior.analysis.spec import Spec
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.pasted import Counts, Estimate

_KEYS = ("meaningful", "target", "margin")
LEAST_PER_CENT = 4  # anything less may be a ratio


def in_analysis_units(spec: Spec, found: Estimate | Counts | None, measure: str | None) -> Spec:
    """The analysis with each threshold as a proportion or a ratio. `measure` is the one that the user named."""
    stated = {key: value for key in _KEYS if (value := getattr(spec.question, key)) is not None}
    changed: dict[str, object] = {}
    if isinstance(found, Estimate):
        if found.in_per_cent and found.measure == "RD":
            changed |= _as_proportions(stated)
        elif found.as_reduction and found.scale == "log":
            changed |= {key: _as_ratio(key, value) for key, value in stated.items()}
        if found.efficacy:  # of which more is better, whichever word the user took for that
            changed["better"] = "lower"
    elif (measure or (found and found.measure)) == "RD":
        changed |= _as_proportions(stated)
    return spec.model_copy(update={"question": spec.question.model_copy(update=changed)})


def _as_proportions(stated: dict[str, float]) -> dict[str, float]:
    """No difference in risk reaches 1, so such a value is in percentage points."""
    points = {key: float(f"{value / 100:.12g}") for key, value in stated.items() if 1 <= abs(value) < 100}
    for key, value in stated.items() if points else ():
        if abs(value) < 1:
            raise Ambiguous(
                f"Is {key} {value:g} in percentage points, as {next(iter(points))} is, or a proportion?",
                {
                    reading: " ".join(f"--{name} {each:g}" for name, each in (points | {key: share}).items())
                    for reading, share in (("percentage points", value / 100), ("a proportion", value))
                },
            )
    return points


def _as_ratio(key: str, value: float) -> float:
    """A reduction in per cent, such as an efficacy of 30, as a ratio."""
    if key != "margin" and 0 < value < 0.5:
        raise Ambiguous(
            f"Is {key} {value:g} a reduction, like the figure in the text, or a ratio?",
            {
                f"a reduction or efficacy of {100 * value:g}%": f"--{key} {1 - value:g}",
                f"one of {100 * (1 - value):g}%, a ratio of {value:g}": f"--{key} {100 * (1 - value):g}",
            },
        )
    if 0 < value < LEAST_PER_CENT:
        return value
    if value >= 100:
        raise InputError(f"{key} is {value:g}, but an efficacy or a reduction must be below 100 per cent.")
    ratio = float(f"{1 - value / 100:.12g}")
    if key == "margin" and value > 0:
        raise Ambiguous(
            f"Is margin {value:g} an efficacy that must be exceeded, or the largest acceptable loss?",
            {
                f"an efficacy above {value:g}%": f'--conclusion "ratio < {ratio:g}" in its place',
                f"an efficacy no worse than -{value:g}%": f"--margin {2 - ratio:g}",
            },
        )
    return ratio
