"""Power-scaling from draws, beside arviz-stats. Ours also gives R-hat, effective sizes, summaries and errors."""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import COMMAND, Comparison, best_time, run_process

import counterprior

PEER = "arviz-stats psense_summary"
PEER_COMMAND = """
import sys, arviz_stats, xarray
print(arviz_stats.psense_summary(xarray.open_datatree(sys.argv[1], engine="h5netcdf")))
"""
IN_MEMORY = """
import numpy as np, counterprior
rng = np.random.default_rng(0)
b = rng.standard_normal((4, 1000, 20_000))
counterprior.draws({"b": b}, log_prior=-0.5 * b[..., :10] ** 2, log_likelihood=-0.5 * (b[..., :10] - 1) ** 2)
"""


def simulated(variables, observations=100):
    """4 × 1,000 mildly autocorrelated draws, with a log prior and a pointwise log likelihood."""
    from arviz_base import from_dict

    rng = np.random.default_rng(variables)
    b = rng.standard_normal((4, 1000, variables))
    for draw in range(1, 1000):
        b[:, draw] = 0.3 * b[:, draw - 1] + np.sqrt(1 - 0.3**2) * b[:, draw]
    fitted = 0.3 * b[..., np.arange(observations) % 10]
    return from_dict(
        {
            "posterior": {"b": b},
            "log_prior": {"b": -0.5 * (b / 3) ** 2},
            "log_likelihood": {"y": -0.5 * (rng.standard_normal(observations) - fitted) ** 2},
        }
    )


def elapsed(function, repeats):
    function()
    return best_time(function, repeats, time.perf_counter)


def peer(tree):
    from arviz_stats import psense_summary

    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        psense_summary(tree)


def peak_megabytes(*arguments):
    """A child inherits its parent's peak, and this process has held gigabytes, so a small one goes between."""
    script = "import sys, harness; print(harness.run_process(*sys.argv[1:], repeats=1).megabytes)"
    return float(
        subprocess.check_output([sys.executable, "-c", script, *arguments], cwd=Path(__file__).parent)
    )


def from_files(folder):
    path = folder / "fit.nc"
    simulated(1000).to_netcdf(path, engine="h5netcdf")
    ours, theirs = run_process(COMMAND, "draws", path), run_process(sys.executable, "-c", PEER_COMMAND, path)
    yield Comparison(
        "draws: the command on 4,000 × 1,000 in NetCDF",
        ours.wall,
        PEER,
        theirs.wall,
        "s",
        faster=4,
        cpu=(ours.cpu, theirs.cpu),
    )

    tree = simulated(10, observations=20_000)
    tree.to_netcdf(path, engine="h5netcdf")
    peak = peak_megabytes(COMMAND, "draws", path)
    yield Comparison("draws: 610 MB of pointwise log likelihood", peak, "limit", 300, "MB", within=1)


def measure():
    tree = simulated(10)
    ours, theirs = elapsed(partial(counterprior.draws, tree), 21), elapsed(partial(peer, tree), 7)
    yield Comparison("draws: 4,000 × 10 in memory", ours, PEER, theirs, "s", faster=3)
    thousand = elapsed(partial(counterprior.draws, simulated(1000)), 6)
    ours = best_time(partial(counterprior.draws, simulated(20_000)), 1, time.perf_counter)
    yield Comparison(
        "draws: 20,000 variables", ours, "20 × our time for 1,000", 20 * thousand, "s", within=1.25
    )
    peak = peak_megabytes(sys.executable, "-c", IN_MEMORY)
    yield Comparison("draws: memory for 610 MB of draws", peak, "limit", 1.5 * 610 + 300, "MB", within=1)
    with tempfile.TemporaryDirectory() as folder:
        yield from from_files(Path(folder))
