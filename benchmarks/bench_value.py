"""EVPPI beside mgcv, and the memory that a very large sheet of simulations takes."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import COMMAND, Comparison, best_time, run_process

from counterprior.decision.information import Information

# Cubic regression splines are mgcv's quick choice, and that of the packages which compute EVPPI with it.
MGCV = """
suppressMessages(library(mgcv))
d <- read.csv(commandArgs(TRUE)[1])
gain <- 20000 * d$incremental.QALYs - d$incremental.cost
spent <- system.time(for (x in d[1:100]) mean(pmax(0, fitted(gam(gain ~ s(x, bs = "cr"))))))
cat(spent[[1]] + spent[[2]])
"""
STATED_MGCV = 2.0


def simulations(rows, count, seed=0):
    """The inputs, with an incremental cost and effect that depend on the first twenty."""
    x = np.random.default_rng(seed).gamma(10, 0.1, (rows, count))
    return np.column_stack([x, 200 * x[:, :10].sum(axis=1), 0.1 * x[:, 10] * x[:, 11:20].mean(axis=1)])


def write(path, rows, count):
    with path.open("w") as file:
        print(*(f"x{n}" for n in range(count)), "incremental cost", "incremental QALYs", sep=",", file=file)
        for seed in range(rows // 5000):
            np.savetxt(file, simulations(5000, count, seed), "%.6g", ",")
    return path


def every_evppi(columns):
    inputs = {f"x{n}": x for n, x in enumerate(columns[:-2])}
    gain = 20_000 * columns[-1] - columns[-2]
    information = Information(np.stack([gain, 0 * gain]), np.full(gain.size, 1 / gain.size), inputs)
    return [information.perfect([x], [name]) for name, x in inputs.items()]


def mgcv_time(sheet):
    """CPU seconds of the fits alone, or None without R and mgcv."""
    if not shutil.which("Rscript"):
        return None
    script = sheet.with_suffix(".R")
    script.write_text(MGCV)
    done = subprocess.run(["Rscript", script, sheet], capture_output=True, text=True, check=False)
    return None if done.returncode else float(done.stdout)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        sheet = write(Path(folder, "small.csv"), 10_000, 100)
        columns = np.loadtxt(sheet, delimiter=",", skiprows=1).T.copy()
        ours, peer = best_time(lambda: every_evppi(columns), repeats=3), mgcv_time(sheet)
        task = "EVPPI of 100 inputs, 10,000 rows"
        yield Comparison(task, ours, "mgcv", peer or STATED_MGCV, faster=5, stated=peer is None)
        sheet = write(Path(folder, "large.csv"), 100_000, 500)
        usage = run_process(COMMAND, "psa", sheet, "--willingness-to-pay", 20_000, "--json", repeats=1)
    task = "psa command, 100,000 rows of 500 inputs"
    yield Comparison(task, usage.megabytes, "limit", 2000, unit="MB", within=1)
    yield Comparison(task, usage.cpu, "limit", 120, within=1)
