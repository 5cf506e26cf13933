"""The reference regressions as models, for tests and benchmarks. The data are described beside their files."""

import csv

import numpy as np

from counterprior.distributions import Exponential, HalfNormal, Normal, Uniform
from counterprior.models.regression import families
from counterprior.models.regression.data import Groups, Patients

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
