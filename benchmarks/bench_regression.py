"""Regression on patients, beside PyMC with nutpie.

nutpie's time is that of its sampling alone, scaled to an effective sample of 4,000 for its slowest parameter. Ours
includes every quantity's draws. The indomethacin and streptomycin trials are timed if the full reference sets
are beside the checkout.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import Comparison, best_time, run_process

from counterprior.checks import check
from counterprior.distributions import Normal
from counterprior.models.regression import families
from counterprior.models.regression.model import RegressionModel
from counterprior.numerics.convergence import diagnose

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/models"))
cases = import_module("regression_cases")
REFERENCE = ROOT.parent / "shared/reference/regression"
EFFECTIVE = 4000


def peer_model(data, family, priors):
    import pymc as pm

    with pm.Model() as model:
        sds = [float(priors[name.partition("[")[0]].sd) for name in data.names]
        eta = data.matrix @ pm.Normal("b", 0, sds, shape=len(sds))
        if family.name == "ordinal":
            gaps = pm.LogNormal("gaps", 0, 2, shape=len(family.cutpoints) - 1)
            cutpoints = pm.math.cumsum(pm.math.concatenate([pm.Normal("first", 0, 10, shape=1), gaps]))
            pm.OrderedLogistic("y", eta, cutpoints, observed=data.y.astype(int), compute_p=False)
            return model
        groups = data.groups
        eta += pm.Normal("intercept", float(priors["intercept"].mean), float(priors["intercept"].sd))
        u = pm.Normal("u", shape=(len(groups.parameters) // 2 + 1, groups.index.max() + 1))[:, groups.index]
        if family.name == "normal":
            sd, cor = pm.Exponential("sd", 0.04, shape=2), pm.Uniform("cor", -1, 1)
            eta += sd[0] * u[0] + sd[1] * (cor * u[0] + (1 - cor**2) ** 0.5 * u[1]) * groups.slope
            pm.Normal("y", eta, pm.Exponential("sigma", 0.02), observed=data.y)
        elif family.name == "poisson":
            pm.Poisson("y", pm.math.exp(eta + pm.HalfNormal("sd", 1) * u[0]), observed=data.y)
        else:
            pm.Bernoulli("y", logit_p=eta + pm.HalfNormal("sd", 1) * u[0], observed=data.y)
    return model


def nutpie_seconds(data, family, priors):
    """Of compiling, and of sampling."""
    import nutpie

    model, start = peer_model(data, family, priors), time.process_time()
    compiled, ready = nutpie.compile_pymc_model(model), time.process_time()
    posterior = nutpie.sample(compiled, draws=4000, chains=2, cores=1, seed=1, progress_bar=False).posterior
    seconds = time.process_time() - ready
    names = [variable.name for variable in model.free_RVs if variable.name != "u"]
    draws = np.concatenate([posterior[name].values.reshape(2, 4000, -1) for name in names], axis=-1)
    return ready - start, seconds * EFFECTIVE / diagnose(np.moveaxis(draws, -1, 0)).ess_bulk.min()


def fit_once(data, family, priors):
    fit = RegressionModel(data, family).fit(priors)
    if not fit.accuracy.reliable:
        raise RuntimeError(fit.accuracy.note)
    return fit.marginals(fit.names).mean


def five_priors(data, family, priors):
    model = RegressionModel(data, family)
    for effect in Normal(0, 1), Normal(0, 10), Normal(0, 0.25), Normal(-0.4, 0.25), Normal(0.2, 0.25):
        check(model, priors | {"effect": effect}, ["effect", "difference"])


def large_trial(size):
    """The CPU seconds of a logistic regression on the arm and four covariates."""
    rng = np.random.default_rng(0)
    columns = {"effect": np.arange(size) % 2} | {f"b[{j}]": rng.normal(size=size) for j in range(4)}
    data = cases.patients(rng.logistic(size=size) < 0.3 * sum(columns.values()) - 1, columns)
    return best_time(lambda: fit_once(data, families.Binomial(), cases.PRIORS), repeats=1)


def measure():
    # First, since a new process's peak memory starts from that of its parent.
    small, large = (run_process(sys.executable, __file__, size, repeats=1) for size in (10_000, 100_000))
    yield Comparison("One fit, 100,000 patients", large.cpu, "10,000 patients", small.cpu, within=11)
    yield Comparison("The same", large.megabytes, "limit", 1000, "MB", within=1)
    times = []
    for name in "indomethacin", "streptomycin", "epilepsy", "sleep, weak", "sleep, narrow":
        folder = REFERENCE if name in ("indomethacin", "streptomycin") else cases.DATA
        if not (folder.is_dir() and find_spec("nutpie")):
            continue
        case = cases.case(name, folder)
        compiling, sampling = nutpie_seconds(*case)
        times.append((best_time(lambda case=case: fit_once(*case), repeats=3), sampling))
        yield Comparison(f"One fit, {name}", times[-1][0], "nutpie", sampling, faster=15)
        if name == "indomethacin":
            ours = best_time(lambda case=case: five_priors(*case), repeats=1)
            peer = "nutpie, compiling and one fit"
            yield Comparison(
                "Five priors and all checks, 602 patients", ours, peer, compiling + sampling, within=1
            )
    if times:
        ours, theirs = np.exp(np.log(times).mean(axis=0))
        yield Comparison(f"Geometric mean of the {len(times)} fits", ours, "nutpie", theirs, faster=40)


if __name__ == "__main__":
    large_trial(int(sys.argv[1]))
