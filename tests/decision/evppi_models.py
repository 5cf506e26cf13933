"""A model with three strategies, for the comparison with mgcv. `python evppi_models.py FILE` writes its draws."""

import sys

import numpy as np


def draws(count=10_000):
    rng = np.random.default_rng(2014)
    inputs = {
        "risk": rng.beta(8, 32, count),
        "ratio": rng.lognormal(-0.35, 0.25, count),
        "loss": rng.gamma(6, 0.15, count),
        "price": rng.gamma(25, 40, count),
        "bystander": rng.normal(size=count),
    }
    risk, ratio, loss, price, _ = inputs.values()
    burden = 20_000 * risk * loss
    return inputs, np.stack([-burden, -burden * ratio - price, -burden * ratio**2 - 1.7 * price])


if __name__ == "__main__":
    columns, utilities = draws()
    header = ",".join([*columns, "u1", "u2", "u3"])
    np.savetxt(
        sys.argv[1], np.vstack([*columns.values(), utilities]).T, delimiter=",", header=header, comments=""
    )
