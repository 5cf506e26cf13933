"""A multi-arm fit with its decision beside JAGS, and the whole command on very large trials."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import COMMAND, Comparison, best_time, run_process

from counterprior.decision import Problem
from counterprior.distributions import Beta, HalfNormal, Normal
from counterprior.inputs.table import read_table
from counterprior.kinds.arms.reading.rows import read_observations
from counterprior.models.arms.likelihoods import BetaBinomialLikelihood, StudentTLikelihood
from counterprior.models.arms.model import ArmsModel
from counterprior.numerics.convergence import effective_size

DATA = Path(__file__).parents[1] / "tests" / "kinds" / "arms" / "data"
EFFECTIVE_SAMPLE, ITERATIONS = 10_000, 20_000

STUDENT_T = """model {
  for (i in 1:length(y)) { y[i] ~ dt(theta[arm[i]], pow(nuisance, -2), 4) }
  for (j in 1:max(arm)) { theta[j] ~ dnorm(0, 0.01) }
  nuisance ~ dnorm(0, 0.01) T(0,)
}"""
# With the cluster risks integrated out, which mixes better than sampling them.
BETA_BINOMIAL = """model {
  s <- 1 / nuisance - 1
  for (i in 1:length(y)) { y[i] ~ dbetabin(theta[arm[i]] * s, (1 - theta[arm[i]]) * s, n[i]) }
  for (j in 1:max(arm)) { theta[j] ~ dbeta(3, 7) }
  nuisance ~ dbeta(1, 4)
}"""
# Title: file, likelihood, priors, the JAGS model, and its time when last measured beside ours.
FITS = {
    "Student-t": (
        "outliers.csv",
        StudentTLikelihood(4),
        {"arm": Normal(0, 10), "sigma": HalfNormal(10)},
        STUDENT_T,
        2.1,
    ),
    "Beta-binomial": (
        "clustered.csv",
        BetaBinomialLikelihood(),
        {"arm": Beta(3, 7), "rho": Beta(1, 4)},
        BETA_BINOMIAL,
        3.6,
    ),
}


def fit_and_decide(table, likelihood, priors):
    data = read_observations(table)
    return Problem({arm: f"arm['{arm}']" for arm in data.arms}).choose(
        ArmsModel(data, likelihood).fit(priors)
    )


def jags_time(model, rows):
    """CPU seconds until every parameter has the effective sample. Writing the draws out is not counted."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        columns = {"y": rows.y, "arm": rows.arm + 1} | ({"n": rows.size} if "n[i]" in model else {})
        (folder / "model.bug").write_text(model)
        (folder / "data.R").write_text(
            "".join(f"{name} <- c({', '.join(map(str, values))})\n" for name, values in columns.items())
        )
        (folder / "inits.R").write_text(
            'nuisance <- 0.5\n".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- 1\n'
        )
        script = (
            'load mix\nmodel in "model.bug"\ndata in "data.R"\ncompile\nparameters in "inits.R"\ninitialize\n'
            f"adapt 500\nmonitor theta\nmonitor nuisance\nupdate {ITERATIONS}\n"
        )
        (folder / "timed.cmd").write_text(script + "exit\n")
        (folder / "kept.cmd").write_text(script + "coda *\nexit\n")
        seconds = run_process("jags", "timed.cmd", cwd=folder, repeats=2).cpu
        run_process("jags", "kept.cmd", cwd=folder, repeats=1)
        draws = np.loadtxt(folder / "CODAchain1.txt")[:, 1].reshape(-1, 2, ITERATIONS // 2)
    return seconds * EFFECTIVE_SAMPLE / effective_size(draws).min()


def whole_command(patients, folder):
    rng = np.random.default_rng(0)
    arm = rng.integers(10, size=patients)
    path = Path(folder, "patients.csv")
    pd.DataFrame({"arm": arm + 1, "y": 0.01 * arm + rng.standard_t(4, patients)}).to_csv(path, index=False)
    return run_process(COMMAND, "arms", path, "--better", "higher", "--json", repeats=1)


def measure():
    installed = shutil.which("jags") is not None
    for title, (name, likelihood, priors, model, stated) in FITS.items():
        table = read_table(DATA / name)
        ours = best_time(lambda: fit_and_decide(table, likelihood, priors))  # noqa: B023
        peer = jags_time(model, read_observations(table).rows) if installed else stated
        yield Comparison(
            f"{title} fit with its decision",
            ours,
            "JAGS, effective sample 10,000",
            peer,
            faster=20,
            stated=not installed,
        )
    with tempfile.TemporaryDirectory() as folder:
        small, large = whole_command(10_000, folder), whole_command(100_000, folder)
    task = "arms command, 10 arms and 100,000 patients"
    yield Comparison(task, large.megabytes, "limit", 1000, unit="MB", within=1)
    yield Comparison(task, large.cpu, "the same with 10,000 patients", small.cpu, within=10)
