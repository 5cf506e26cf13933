"""The reference regressions as models, for tests and benchmarks. The data are described in data/README.md."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from counterprior.distributions import Exponential, HalfNormal, LogNormal, Normal, Uniform
from counterprior.models.general.values import Rows
from counterprior.models.regression import families
from counterprior.models.regression.data import Groups, Patients
from counterprior.models.regression.model import RegressionModel

DATA = Path(__file__).with_name("data")
PRIORS = {"intercept": Normal(0, 10), "effect": Normal(0, 1), "b": Normal(0, 2.5), "sd": HalfNormal(1)}
SLEEP = {
    "intercept": Normal(250, 100),
    "sigma": Exponential(0.02),
    "sd": Exponential(0.04),
    "cor": Uniform(-1, 1),
}


def patients(y, columns, arms=("control", "treated"), **more):
    """Centre the columns. One named "effect" is 0 or 1 for the arm."""
    raw = np.array(list(columns.values()), dtype=float).reshape(len(columns), len(y)).T
    is_arm, centre = np.array(list(columns)) == "effect", raw.mean(axis=0)
    under = {arm: np.where(is_arm, code, raw) - centre for code, arm in enumerate(arms) if is_arm.any()}
    return Patients(np.asarray(y, dtype=float), list(columns), raw - centre, under, **more)


def _read(path):
    with path.open() as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, np.array(rows).T, strict=True))


def _codes(labels):
    return np.unique(labels, return_inverse=True)[1]


def case(name, folder):
    """The patients, family and priors."""
    d = _read(folder / f"{name.partition(',')[0]}.csv")
    if name == "indomethacin":
        columns = {
            "effect": d["arm"] != "placebo",
            "b[age]": d["age"].astype(float),
            "b[risk]": d["risk"].astype(float),
        }
        columns["b[sex = male]"] = d["sex"] == "male"
        data = patients(
            d["pancreatitis"], columns, ("placebo", name), groups=Groups("site", _codes(d["site"]))
        )
        return data, families.Binomial(), PRIORS
    if name == "streptomycin":
        columns = {f"b[condition = {level}]": d["condition"] == level for level in ("Good", "Poor")}
        data = patients(_codes(d["xray"]), {"effect": d["arm"] != "Control", **columns})
        return data, families.Ordinal(range(1, 7)), PRIORS | {"cutpoints": Normal(0, 10)}
    if name == "epilepsy":
        columns = {"effect": d["arm"] != "placebo", "b[lbase]": d["lbase"].astype(float)}
        return (
            patients(d["seizures"], columns, groups=Groups("patient", _codes(d["patient"]))),
            families.Poisson(),
            PRIORS,
        )
    days = d["days"].astype(float)
    data = patients(
        d["reaction"], {"b[days]": days}, groups=Groups("subject", _codes(d["subject"]), "days", days)
    )
    return data, families.Normal(), SLEEP | {"b": Normal(0, 20 if name.endswith("weak") else 1)}


FAMILIES = {
    "normal": families.Normal(),
    "student_t": families.StudentT(4),
    "gamma": families.Gamma(),
    "log_normal": families.LogNormal(),
    "binomial": families.Binomial(),
    "binomial, probit": families.Binomial("probit"),
    "binomial, cloglog": families.Binomial("cloglog"),
    "poisson": families.Poisson(),
    "negative_binomial": families.NegativeBinomial(),
    "ordinal": families.Ordinal(range(4)),
    "ordinal, probit": families.Ordinal(range(4), "probit"),
    "ordinal, cloglog": families.Ordinal(range(4), "cloglog"),
}
CALIBRATION_PRIORS = {
    **dict.fromkeys(["intercept", "cutpoints", "effect", "b"], Normal(0, 0.7)),
    **dict.fromkeys(["sigma", "gap"], LogNormal(-0.3, 0.4)),
    "k": LogNormal(1, 0.7),
    "sd": HalfNormal(0.7),
    "cor": Uniform(-1, 1),
}


def calibration_ranks(family, effects, replicates, rng):
    """Simulation-based calibration (Talts et al. 2018): each true value's rank in its posterior, by name.

    `effects` is 0 for no groups, 1 for their intercepts and 2 for slopes too. "unreliable" is 1 for such a fit.
    """
    x = rng.normal(size=30)
    groups = Groups("g", np.arange(30) // 6, *(("x", x) if effects == 2 else ())) if effects else None
    blank = patients(np.ones(30), {"effect": np.arange(30) % 2, "b[x]": x}, groups=groups)
    model, ranks = RegressionModel(blank, family), defaultdict(list)
    prior = model.prior_fit(CALIBRATION_PRIORS).values
    for place in rng.choice(prior.count, replicates, replace=False):
        truth = Rows(prior, [place])
        eta = model.predictor(truth, rng)
        fit = RegressionModel(replace(blank, y=family.sample(eta, blank.sizes, truth, rng)[0]), family).fit(
            CALIBRATION_PRIORS
        )
        true = {each.name: truth[each.name][0] for each in model.parameters}
        treated = eta + truth["effect"] * (1 - np.arange(30) % 2)
        for name, value in (true | {"arm[treated]": family.mean(treated, truth).mean()}).items():
            ranks[name].append(float(fit[name].cdf(value)))
        ranks["unreliable"].append(not fit.accuracy.reliable)
    return dict(ranks)
