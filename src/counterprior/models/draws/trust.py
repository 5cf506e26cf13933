"""The accuracy of a sampler's draws, as they are and once reweighted."""

import math

import numpy as np

from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.inputs.draws import SavedDraws
from counterprior.numerics.convergence import Convergence
from counterprior.numerics.pareto import SmoothedWeights

UNCONVERGED_RHAT = 1.05
# The advice of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) for results that will be reported.
ADVISED_RHAT = 1.01
ADVISED_SIZE = 400


def chain_accuracy(saved: SavedDraws, convergence: Convergence, method: str) -> Accuracy:
    """The accuracy of chains. Its error is that of the mean of the variable with the smallest effective sample."""
    sizes, unmixed = convergence.ess_bulk, np.flatnonzero(convergence.rhat > UNCONVERGED_RHAT)
    error = None if np.isnan(sizes).all() else 1 / math.sqrt(np.nanmin(sizes))
    note = None
    if saved.count < FEWEST_TRUSTED:
        note = f"There are only {saved.count} draws, which is too few to trust. Sample at least 1,000."
    elif unmixed.size:
        worst = unmixed[convergence.rhat[unmixed].argmax()]
        rhat = convergence.rhat[worst]
        others = f" and above {UNCONVERGED_RHAT} for {unmixed.size - 1:,} more" if unmixed.size > 1 else ""
        note = (
            f"The chains have not converged: R-hat is {f'{rhat:.2f}' if rhat < 100 else 'over 100'} for "
            f"{saved.names[worst]}{others}. Run them for longer or mend the model, then analyse them again."
        )
    return Accuracy(method, error).doubted(note)


def reweighted_accuracy(
    base: Accuracy, method: str, smoothed: SmoothedWeights, doubt: str | None
) -> Accuracy:
    """The accuracy after reweighting. Uneven weights raise the error of a mean by about √(S Σw²)."""
    k = None if math.isnan(smoothed.k) else smoothed.k
    if doubt:
        return Accuracy(
            method, None, k, False, f"This needs a refit, because reweighting cannot reach it: {doubt}."
        )
    growth = math.sqrt(smoothed.log_weights.size / smoothed.effective_size)
    return Accuracy(method, base.error and base.error * growth, k, base.reliable, base.note)
