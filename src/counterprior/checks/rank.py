"""The rank screen: can the data estimate the quantity at all, with no help from any prior?"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from counterprior.checks.result import Check
from counterprior.formulas import Formula
from counterprior.models.base import Model
from counterprior.models.contrasts import Contrast, as_contrast
from counterprior.numerics.arrays import floats


@runtime_checkable
class ShowsDesign(Protocol):
    def estimable(self, contrast: Contrast) -> bool:
        """Whether a contrast of a fit's named quantities lies in the row space of the design matrix."""


def rank_screen(model: Model, quantities: Sequence[Formula | str]) -> Check:
    """1 for each quantity that is estimable, and a flagged 0 for each that is not.

    A quantity is a name, or a formula of names. One that is not linear is estimable if all its names are.
    """
    if not isinstance(model, ShowsDesign):
        return Check.unavailable("It needs a design matrix, which this model does not have.")

    def estimable(quantity: Formula | str) -> float:
        if isinstance(quantity, str):
            return model.estimable(Contrast({quantity: floats(1)}, floats(0)))
        if contrast := as_contrast(quantity.numbers, quantity.names):
            return model.estimable(contrast)
        known = [estimable(name) for name in quantity.names]
        return known[0] if len(known) == 1 else 1 if all(known) else np.nan

    value = floats([estimable(quantity) for quantity in quantities])
    return Check(value, value == 0, reason="The quantity is not linear in the parameters.")
