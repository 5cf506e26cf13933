"""Weak priors on each column's own scale, so that its units change nothing."""

import math

import numpy as np

from counterprior.analysis.spec import PriorSpec
from counterprior.kinds.regression.reading import Reading
from counterprior.models.regression.data import Patients
from counterprior.models.regression.families import GAP_PRIOR, Family, Ordinal

_WIDTH = 2.5  # the prior SD of the change in η for an ordinary step in a column, in the `unit`s of η


def unit_of(family: Family, patients: Patients) -> float:
    """A sizeable change in η: the outcome's SD, or 1 for a log or a logit."""
    return float(patients.y.std()) if family.link == "identity" else 1.0


def coefficient_priors(reading: Reading, unit: float, width: float = _WIDTH) -> dict[str, str]:
    pairs = zip(reading.columns.names, reading.columns.steps, strict=True)
    return {name: f"normal(0, {width * unit / step:.3g})" for name, step in pairs if name.startswith("b[")}


def other_priors(reading: Reading, patients: Patients, family: Family) -> dict[str, str]:
    """For all but the coefficients, under the primary `family`. `sigma` and `k` are there even if it has neither."""
    unit = unit_of(family, patients)
    found = {"sigma": f"exponential({1 / unit:.3g})", "k": "log_normal(1, 2)"}
    if isinstance(family, Ordinal):
        found |= {"cutpoints": "normal(0, 5)", "gap": format(GAP_PRIOR)}
    elif reading.outcome.form == "binary":
        found["intercept"] = "normal(0, 5)"
    else:
        level = family.level(patients.y, patients.sizes) - reading.offset.mean()
        centre = round(level, 2 - math.floor(math.log10(unit))) + 0.0
        found["intercept"] = f"normal({centre:.15g}, {5 * unit:.3g})"
    if groups := patients.groups:
        # Patients differ from each other by more than sites do, which the outcome's own SD already shows.
        spread = _WIDTH if reading.noun == "rows" and family.link != "identity" else unit
        found[groups.parameters[0]] = f"half_normal({spread:.3g})"
        if groups.slope is not None:
            # The groups' intercepts are at a column value of zero, which may be far from the data.
            step = float(groups.slope.std())
            at_zero = spread * float(np.hypot(1, groups.slope.mean() / step))
            texts = f"half_normal({at_zero:.3g})", f"half_normal({unit / step:.3g})", "uniform(-1, 1)"
            found |= dict(zip(groups.parameters, texts, strict=True))
    return found


def community_without_arms(reading: Reading, unit: float) -> dict[str, PriorSpec]:
    """The coefficients' priors at three widths. With no coefficients, these would be one prior three times."""
    if not reading.columns.names:
        return {"Weak": PriorSpec()}
    return {
        name: PriorSpec(
            on=coefficient_priors(reading, unit, width),
            source=f"Default: an SD of {width * unit:.3g} for the effect of a level, or of one SD of a column",
        )
        for name, width in {"Weak": _WIDTH, "Vague": 10, "Sceptical": 0.5}.items()
    }
