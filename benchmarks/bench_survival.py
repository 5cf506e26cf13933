"""Survival, beside PyMC with nutpie, and beside flexsurv if the `Rscript` on the path has it.

nutpie's time is that of its sampling alone, scaled to an effective sample of 4,000 for its slowest parameter.
The cetuximab trial is timed if the full reference sets are beside the checkout.
"""

import shutil
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import COMMAND, Comparison, best_time, run_process

import counterprior
from counterprior.commands.run import prepare
from counterprior.inputs.files import Files
from counterprior.models.survival.model import Study
from counterprior.numerics.convergence import diagnose

COLON = Path(counterprior.__file__).parent / "examples/colon/patients.csv"
REFERENCE = Path(__file__).resolve().parents[2] / "shared/reference/survival"
EFFECTIVE = 4000
EDGES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 14, 18, 22, 26])
FLEXSURV = f"""suppressMessages(library(flexsurv)); d <- read.csv("{COLON.as_posix()}")
for (dist in c("exp", "weibullPH", "gompertz", "llogis", "lnorm", "gamma", "gengamma"))
  summary(flexsurvreg(Surv(years, died) ~ arm, data = d, dist = dist), type = "rmst", t = 20)"""


def case_of(evidence, likelihood, **priors):
    priors |= {"intercept": "normal(0, 10)", "effect": "normal(0, 1)"}
    document = {
        "evidence": {"kind": "survival", **evidence},
        "likelihoods": {"a": likelihood},
        "priors": {"a": priors},
    }
    return prepare(document, Files()).primary


def fit_once(case):
    old = case.model.study
    fit = Study(old.patients, old.outlook, old.registry).model(case.model.form).fit(case.priors)
    if not fit.accuracy.reliable:
        raise RuntimeError(fit.accuracy.note)


def peer_model(case):
    import pymc as pm

    patients, registry = case.model.patients, case.model.registry
    t, event, treated = patients.time, patients.event, patients.arm - patients.arm.mean()
    with pm.Model() as model:
        intercept, effect = pm.Normal("intercept", 0, 10), pm.Normal("effect", 0, 1)
        eta = intercept + effect * treated
        if not registry:
            shape = pm.LogNormal("shape", 0, 1)
            z = eta + patients.x @ pm.Normal("b", 0, 2.5, shape=2) + shape * np.log(t)
            pm.Potential("trial", (event * (z + pm.math.log(shape)) - pm.math.exp(z)).sum())
            return model

        def spent(times):
            return np.clip(times[:, None] - EDGES[:-1], 0, np.diff(EDGES))

        steps = pm.HalfNormal("smoothing", 1) * pm.Normal("steps", shape=len(EDGES) - 2)
        walk = pm.math.concatenate([[0.0], pm.math.cumsum(steps)])
        at_events = (eta + walk[np.searchsorted(EDGES, t) - 1])[event].sum()
        pm.Potential("trial", at_events - (pm.math.exp(eta) * (spent(t) @ pm.math.exp(walk))).sum())
        control = pm.math.exp(intercept + effect * treated.min() + walk)
        alive = pm.math.exp(-((spent(registry.stop) - spent(registry.start)) @ control))
        pm.Binomial("registry", registry.n.astype(int), alive, observed=registry.survivors.astype(int))
    return model


def nutpie_seconds(case):
    import nutpie

    model = peer_model(case)
    compiled, ready = nutpie.compile_pymc_model(model), time.process_time()
    posterior = nutpie.sample(compiled, draws=4000, chains=2, cores=1, seed=1, progress_bar=False).posterior
    seconds = time.process_time() - ready
    draws = np.concatenate(
        [posterior[each.name].values.reshape(2, 4000, -1) for each in model.free_RVs], axis=-1
    )
    return seconds * EFFECTIVE / diagnose(np.moveaxis(draws, -1, 0)).ess_bulk.min()


def fits():
    adjusted = {"data": str(COLON), "covariates": ["age", "node4"]}
    yield "colon, adjusted Weibull", case_of(adjusted, "weibull()", b="normal(0, 2.5)"), 15
    if REFERENCE.is_dir():
        evidence = {
            "data": str(REFERENCE / "cetuximab.csv"),
            "external": str(REFERENCE / "registry.csv"),
            "horizon": 26,
        }
        piecewise = f"piecewise(knots={EDGES.tolist()})"
        yield (
            "cetuximab, piecewise with a registry",
            case_of(evidence, piecewise, smoothing="half_normal(1)"),
            100,
        )


def measure():
    task = "Whole command, 8 families, 3 priors and all checks"
    ours = run_process(COMMAND, "survival", COLON, "--horizon", 20, repeats=1).cpu
    yield Comparison(task, ours, "limit", 5, within=1)
    r = shutil.which("Rscript")
    if r and not subprocess.run([r, "-e", "library(flexsurv)"], capture_output=True, check=False).returncode:
        peer = run_process(r, "-e", FLEXSURV, repeats=1).cpu
        yield Comparison("The same", ours, "flexsurv, 7 fits with intervals for the restricted mean", peer)
    for name, case, target in fits() if find_spec("nutpie") else ():
        ours = best_time(lambda case=case: fit_once(case))
        yield Comparison(f"One fit, {name}", ours, "nutpie", nutpie_seconds(case), faster=target)
