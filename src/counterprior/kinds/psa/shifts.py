"""The table `input_shifts`: how far each input's mean must move before another strategy is the best.

A move reweights the rows by exp(t z), where z is the input's normal score. That shifts a normal input, scales a
log-normal one, and keeps any input within its bounds. Gains are read from their regression on the input, so that
the noise of other inputs cannot pass for a change.
"""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from scipy.special import ndtri

from counterprior import progress
from counterprior.decision.information import Information
from counterprior.findings import Findings, Part, Row, Status, wording
from counterprior.findings.tables.decision import DECISION
from counterprior.inference.weights import weight_doubt
from counterprior.kinds.psa.description import PsaSweep
from counterprior.kinds.psa.tables import SHIFTS
from counterprior.numerics.arrays import Array
from counterprior.numerics.pareto import smooth_weights
from counterprior.stages.decision.information import appraise
from counterprior.stages.decision.section import Decision

_TILTS = np.arange(0, 3.01, 0.1)


def add_shifts(sweep: PsaSweep, findings: Findings) -> None:
    decided, inputs = findings.rows(DECISION, **sweep.primary.tag), sweep.evidence.inputs
    if not (inputs and decided[0]["reliable"] and decided[0]["margin"] > 0):
        return
    information = appraise(Decision(sweep), sweep.primary).information
    rivals = [decided[place]["action"] for place in information.rivals]
    tilts = _trusted_tilts(information.weights.size)
    rows: list[Row] = [
        {"input": name} | _shift(information, name, x, tilts, rivals)
        for name, x in progress.track(inputs.items(), "Moving each input")
    ]
    rows.sort(key=lambda row: math.inf if row["distance"] is None else abs(row["distance"]))
    findings.add(SHIFTS, rows)
    evidence = sweep.evidence
    if evidence.leaves_much_unexplained:
        share = round(100 * (evidence.explained or 0))
        findings.say(
            f"Taken singly, the inputs explain {f'only {share}%' if share > 0 else 'almost none'} of the variation in "
            "the lead, so the choice may hang on something else.",
            Part.WARNING,
        )
    findings.say(_sentence(rows), Part.HANGS_ON, lead=True)
    findings.describe_method(
        "Each input's mean was moved in turn by exponential tilting of its normal scores, as far as the weights "
        "could be trusted, to find where the most cost-effective strategy changes."
    )


def _trusted_tilts(count: int) -> Array:
    """Weights for the rows in ascending order of any input, from no move up to the furthest that can be trusted."""
    scores = ndtri((np.arange(count) + 0.5) / count)

    def trusted(tilt: float) -> bool:
        smoothed = smooth_weights(tilt * scores)
        return not weight_doubt(smoothed.weights, smoothed.k)

    weights = np.exp(np.outer([0, *takewhile(trusted, _TILTS[1:])], scores))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _shift(information: Information, name: str, x: Array, tilts: Array, rivals: Sequence[str]) -> Row:
    order = np.argsort(x)
    found = information.given([x], [name]) if rivals else None
    values = np.vstack([x, *(found.expected if found else ())])[:, order]
    down, up = values[:, ::-1] @ tilts.T, values @ tilts.T
    row: Row = {"mean": x.mean(), "sd": x.std(), "lowest": down[0, -1], "highest": up[0, -1]}
    crossings = [
        (crossing, way)
        for path, way in ((down, -1), (up, 1))
        for rival in range(len(rivals))
        if (crossing := _crossing(path[0], path[1 + rival], rival))
    ]
    if not (found and crossings):
        note = "No change within the reach of reweighting."
        return (
            row
            | dict.fromkeys(("tips_at", "error", "distance", "winner"))
            | {"note": note, "status": Status.NEVER_TIPS}
        )
    (mean, slope, step, rival), way = min(crossings, key=lambda each: abs(each[0][0] - row["mean"]))
    # What the regression leaves is noise at the tipping point's weights; what was taken off first, at equal ones.
    elsewhere = found.elsewhere[rival]
    left = (information.gains[rival] - elsewhere - found.expected[rival])[order[::way]]
    error = math.hypot(np.linalg.norm(tilts[step] * left), elsewhere.std() / math.sqrt(x.size)) / abs(slope)
    tipped = {
        "tips_at": mean,
        "error": error,
        "distance": (mean - row["mean"]) / row["sd"],
        "winner": rivals[rival],
    }
    return row | tipped | {"note": None, "status": Status.TIPS}


def _crossing(means: Array, gains: Array, rival: int) -> tuple[float, float, int, int] | None:
    """The mean at which a rival's gain first passes zero, its slope there, the step after it, and the rival."""
    step = int(np.argmax(gains > 0))
    if step == 0 or means[step] == means[step - 1]:
        return None
    slope = (gains[step] - gains[step - 1]) / (means[step] - means[step - 1])
    return float(means[step] - gains[step] / slope), float(slope), step, rival


def _sentence(rows: Sequence[Row]) -> str:
    first = rows[0]
    if first["tips_at"] is None:
        reach = min(
            min(row["highest"] - row["mean"], row["mean"] - row["lowest"]) / row["sd"]
            for row in rows
            if row["sd"]
        )
        return (
            f"No one input changes the choice when its mean moves by up to {math.floor(10 * reach) / 10:g} SD; "
            "larger moves need a new run of the model."
        )
    way = "rises" if first["distance"] > 0 else "falls"
    start, end = mean_and_tip(first)
    return (
        f'The choice becomes "{first["winner"]}" if the mean of "{first["input"]}" {way} from {start} to '
        f"{end} ({wording.number(abs(first['distance']), 2)} SD)."
    )


def mean_and_tip(row: Row) -> tuple[str, str]:
    """The two means, with enough digits to tell them apart."""
    pairs = [
        (wording.number(row["mean"], digits), wording.number(row["tips_at"], digits)) for digits in (3, 4, 5)
    ]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1])
