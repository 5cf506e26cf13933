"""Move some settings, refit, and read: what dials, maps and sliders are all made of."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from counterprior.analysis.case import Case
from counterprior.errors import InputError, NotAvailable
from counterprior.models.base import Priors, fit_again
from counterprior.numerics.arrays import Array, floats

Reading = TypeVar("Reading")


def with_priors(case: Case, priors: Priors) -> Case:
    """The case refitted with some of its priors replaced. `Sweep.refit` does the same for dials."""
    moved = {**case.priors, **priors}
    return replace(case, priors=moved, fit=fit_again(case.model, case.fit, moved))


def read_or_none(refit: Callable[[], Case], read: Callable[[Case], Reading]) -> Reading | None:
    """What is read from a refit, or None if either step fails: the user did not ask for that setting."""
    try:
        return read(refit())
    except (InputError, NotAvailable):
        return None


def read_or_nan(refit: Callable[[], Case], read: Callable[[Case], ArrayLike]) -> Array:
    """The figures read from a refit, or a single NaN if it fails or is not reliable."""
    found = read_or_none(refit, lambda case: read(case) if case.fit.accuracy.reliable else None)
    return floats(np.nan if found is None else found)
