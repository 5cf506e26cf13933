"""The psoriasis meta-regression of Phillippo et al. (2020), beside PyMC with nutpie.

It needs the full reference sets beside the checkout. nutpie's time is that of its sampling alone, scaled to an
effective sample of 4,000 for its slowest effect or τ. Ours includes reading the two tables.
"""

import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import Comparison, best_time

import counterprior
from counterprior.commands.run import prepare
from counterprior.inputs.files import Files
from counterprior.numerics.convergence import diagnose

REFERENCE = Path(__file__).resolve().parents[2] / "shared/reference/adjusted"
KEYS = {
    "data": "psoriasis-arms.csv",
    "patients": "psoriasis-patients.csv",
    "covariates": ["durnpso", "prevsys", "bsa", "weight", "psa"],
    "interactions": "class",
}
PROBIT = {"Probit": "binomial(link='probit')"}
WARM_UP, DRAWS, EFFECTIVE = 300, 400, 4000


def fit_once(effects):
    prior = dict.fromkeys(("effect", "slope", "prognostic"), "normal(0, 10)")
    prior |= {"tau": "half_normal(2.5)"} if effects == "random" else {}
    evidence = {"kind": "network", "effects": effects, **KEYS}
    document = {"evidence": evidence, "priors": {"Vague": prior}, "likelihoods": PROBIT}
    sweep = prepare(document, Files(REFERENCE))
    if not sweep.primary.fit.accuracy.reliable:
        raise RuntimeError(sweep.primary.fit.accuracy.note)
    return sweep.primary.model


def five_priors():
    paths = {key: REFERENCE / KEYS[key] for key in ("data", "patients")}
    priors = {f"SD {sd}": {"effect": f"normal(0, {sd})"} for sd in (10, 100, 5, 2.5, 1)}
    counterprior.network(**KEYS | paths, effects="common", priors=priors, likelihoods=PROBIT, better="higher")


def peer_model(ours):
    """A row for each patient, and 64 for each published arm, as multinma has by default."""
    import pymc as pm

    design, data, slopes = ours.design, ours.data, ours.likelihood.slopes
    study, treatment = design.trials.study, design.trials.treatment
    with pm.Model() as model:
        theta = pm.Normal("theta", 0, 10, shape=len(design.parameters))
        level = pm.Normal("baseline", 0, 10, shape=len(design.trials.studies))[study]
        if design.specification.random:
            level += pm.HalfNormal("tau", 2.5) * pm.Normal("u", shape=len(study)) / np.sqrt(2)

        def rows(arm, spread):
            return design.matrix[arm] + spread.departures @ slopes[treatment[arm]]

        cells = [cell for cell in data.cells if not data.published[cell.arm]]
        repeats = np.concatenate([np.rint(cell.spread.weights * cell.count) for cell in cells]).astype(int)
        matrix = np.repeat(np.concatenate([rows(cell.arm, cell.spread) for cell in cells]), repeats, axis=0)
        arm, y = np.repeat(
            [(cell.arm, cell.low == 0) for cell in cells], [int(cell.count) for cell in cells], axis=0
        ).T
        pm.Bernoulli("y", pm.math.invprobit(level[arm] + matrix @ theta), observed=y)
        arms = np.flatnonzero(data.published)
        matrix = np.concatenate([rows(each, data.spreads[each].at(64)) for each in arms])
        risks = pm.math.invprobit(level[arms][:, None] + (matrix @ theta).reshape((len(arms), 64))).mean(
            axis=1
        )
        pm.Binomial("events", data.size[arms].astype(int), risks, observed=data.reached[arms, 0].astype(int))
    return model


def nutpie_seconds(ours):
    import nutpie

    compiled = nutpie.compile_pymc_model(peer_model(ours))
    start = time.process_time()
    posterior = nutpie.sample(
        compiled, draws=DRAWS, tune=WARM_UP, chains=2, cores=1, seed=1, progress_bar=False
    ).posterior
    seconds = time.process_time() - start
    draws = [posterior["theta"].values[..., : len(ours.design.basic)]]
    draws += [posterior["tau"].values[..., None]] if "tau" in posterior else []
    # Warm-up is paid once, however long the run.
    sampling = seconds * DRAWS / (DRAWS + WARM_UP)
    return (
        seconds
        - sampling
        + sampling * EFFECTIVE / diagnose(np.moveaxis(np.concatenate(draws, -1), -1, 0)).ess_bulk.min()
    )


def measure():
    if not (REFERENCE.is_dir() and find_spec("nutpie")):
        return
    peer = {}
    for effects, target in ("common", 30), ("random", 100):
        ours = best_time(lambda effects=effects: fit_once(effects), repeats=2)
        peer[effects] = nutpie_seconds(fit_once(effects))
        yield Comparison(f"Psoriasis, {effects} effects", ours, "nutpie", peer[effects], faster=target)
    ours = best_time(five_priors, repeats=1)
    yield Comparison(
        "Five priors and all checks", ours, "nutpie, one common-effect fit", peer["common"], within=1
    )
