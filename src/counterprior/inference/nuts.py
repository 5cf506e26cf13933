"""The last resort for a posterior that importance sampling cannot reach: nutpie's No-U-Turn sampler, if installed."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from counterprior import progress
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.importance import TOLERATED
from counterprior.inference.mode import LogDensity
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.convergence import diagnose

METHOD = "NUTS, by nutpie"
_CHAINS, _TUNING, _DRAWS = 4, 500, (1024, 4096)
_STEP = 1e-4


@cache
def installed() -> bool:
    return find_spec("nutpie") is not None


def advice() -> str:
    install = ', or add a slower sampler with: pip install "counterprior[nutpie]"'
    return f"Try narrower priors{'.' if installed() else install}"


def sample(log_density: LogDensity, size: int) -> tuple[Array, Accuracy] | None:
    """Draws, chain after chain, of a density that is roughly standard normal; None if there is nowhere to start.

    Its slopes come from differences.
    """
    stencil = _STEP * np.concatenate([np.zeros((1, size)), np.eye(size), -np.eye(size)])

    @np.errstate(all="ignore")
    def value_and_slope(point: Array) -> tuple[float, Array]:
        values = log_density(point + stencil)
        return float(values[0]), (values[1 : size + 1] - values[size + 1 :]) / (2 * _STEP)

    def keeping(*seeds: int) -> Callable[[Array], dict[str, Array]]:
        return lambda point: {"point": np.array(point)}

    def usable(point: Array) -> bool:
        slope = value_and_slope(point)[1]
        return bool(np.isfinite(slope).all() and slope.all())

    starts = list(filter(usable, 2 * np.random.default_rng(0).standard_normal((64, size))))
    if len(starts) < _CHAINS:
        return None

    def start(seed: int) -> Array:
        return floats(starts[seed % len(starts)])

    model = import_module("nutpie.compiled_pyfunc").from_pyfunc(
        size,
        lambda: value_and_slope,
        keeping,
        [np.dtype(float)],
        [(size,)],
        ["point"],
        make_initial_point_fn=start,
    )
    for attempt, draws in enumerate(_DRAWS, 1):
        progress.report("Sampling with nutpie", attempt, len(_DRAWS))
        trace = import_module("nutpie").sample(
            model,
            draws=draws,
            tune=_TUNING,
            chains=_CHAINS,
            cores=1,
            seed=1,
            target_accept=0.9,
            progress_bar=False,
        )
        chains = floats(trace.posterior["point"])
        accuracy = _judged(chains, int(np.sum(trace.sample_stats["diverging"].values)))
        if accuracy.reliable:
            break
    return chains.reshape(-1, size), accuracy


def _judged(chains: Array, divergences: int) -> Accuracy:
    found = diagnose(np.moveaxis(chains, -1, 0))
    accuracy = Accuracy(METHOD, float(found.ess_bulk.min()) ** -0.5)
    if divergences:
        return accuracy.doubted(f"The sampler diverged {divergences:,} times. Try narrower priors.")
    if not (found.rhat.max() < 1.01 and found.ess_bulk.min() > TOLERATED**-2):
        return accuracy.doubted(
            f"The sampler's chains did not mix well enough: R-hat was {found.rhat.max():.2f}, and they were worth "
            f"{found.ess_bulk.min():,.0f} draws. Try narrower priors."
        )
    return accuracy
