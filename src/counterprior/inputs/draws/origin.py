"""What the numbers themselves say of where draws came from, since a table keeps no sampler's header."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.draws.brms import lacks_likelihood
from counterprior.inputs.draws.saved import SavedDraws
from counterprior.numerics.arrays import Array

VARIATIONAL = "variational inference"
PATHFINDER = "Pathfinder"
LAPLACE = "Laplace's method"
GIVE_POSTERIOR = "Give the posterior's draws. Draws from the prior go beside them, in --prior-draws."
FIXED_PARAM = (
    "these draws are not from a posterior: Stan's fixed_param leaves every parameter at its starting "
    f"value and only simulates. {GIVE_POSTERIOR}"
)

_APPROXIMATIONS = {
    "path__": PATHFINDER,
    "log_g__": VARIATIONAL,
    "log_q__": LAPLACE,
    "lp_approx__": "variational inference, Pathfinder or Laplace's method",
}
_SHORTEST_RUN = 10
_FEWEST_JUDGED = 100


def approximation_in(names: Collection[str]) -> str | None:
    """The method, if one of the columns holds the density of Stan's approximation."""
    return next((method for name, method in _APPROXIMATIONS.items() if name in names), None)


def refuse_diagnostic_file(names: Collection[str]) -> None:
    """Stan's diagnostic file looks like its draws, but holds log(tau) under the name tau."""
    own = {name for name in names if not name.endswith("__")}
    plain = {name for name in own if not re.match("[pg]_", name)}
    if "lp__" in names and plain and own == {prefix + name for name in plain for prefix in ("", "p_", "g_")}:
        raise InputError(
            "this is Stan's diagnostic_file, whose parameters are on an unconstrained scale. "
            "Give the output file of the same run."
        )


def adapting(step_sizes: Array) -> Array:
    """Which draws are warm-up: Stan's step size changes at each of those, and then stays as it is."""
    runs = np.cumsum(np.diff(step_sizes, prepend=step_sizes[0]) != 0)
    changing: Array = np.bincount(runs)[runs] < _SHORTEST_RUN
    # With jitter it never settles, and says nothing.
    return changing & (not changing[-1])


def objection(saved: SavedDraws, log_posterior: Array | None, likelihood_chosen: bool) -> InputError | None:
    """Why the sampler's log density shows that these are not just draws from the posterior, if it does."""
    log_likelihood = _varying(saved.log_likelihood.total if saved.log_likelihood else None)
    log_posterior = _varying(log_posterior)
    if saved.count < _FEWEST_JUDGED or saved.approximation:
        return None
    if log_posterior is not None and lacks_likelihood(saved, log_posterior):
        return InputError(
            'these draws are from the prior alone, as with sample_prior = "only": lp__ holds no likelihood. '
            + GIVE_POSTERIOR
        )
    traced = log_likelihood if log_posterior is None else log_posterior
    if traced is not None and (chain := _starts_far_out(traced, saved.chain_lengths)):
        return InputError(
            f"chain {chain} starts at a log density far below that of the later draws, so its warm-up "
            "(burn-in) is still there. Save the draws without it: in R, leave out inc_warmup = TRUE; in JAGS "
            "or BUGS, update before you monitor."
        )
    if log_posterior is None or log_likelihood is None or likelihood_chosen:
        return None
    # A tight prior can offset a widely varying log likelihood too, but that one is linear, and so symmetric.
    deviations = (log_likelihood - log_likelihood.mean()) / log_likelihood.std()
    if log_likelihood.std() > 10 * max(log_posterior.std(), 1) and np.mean(deviations**3) < -1:
        return Ambiguous(
            "the log likelihood varies far more than the sampler's own log density, so the fit did not use "
            "it. Are these draws from the prior alone?",
            {
                "draws from the prior": "the posterior's draws, with these in --prior-draws",
                "a posterior, with the log likelihood of other data": "--likelihood-terms with the terms to scale",
            },
        )
    return None


def _varying(values: Array | None) -> Array | None:
    usable = values is not None and (np.abs(values) < 1e100).all() and np.ptp(values) > 1e-6
    return values if usable else None


def _starts_far_out(log_density: Array, lengths: Sequence[int]) -> int | None:
    """The first chain that opens below the rest by three times their range. R-hat, on ranks, misses that."""
    chains = np.split(log_density, np.cumsum(lengths)[:-1])
    later = np.concatenate([chain[len(chain) // 2 :] for chain in chains])
    floor = later.min() - max(3 * np.ptp(later), 20)
    return next((number for number, chain in enumerate(chains, start=1) if chain[0] < floor), None)
