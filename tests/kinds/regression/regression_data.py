"""Small made-up trials, and a way to analyse them quickly."""

import numpy as np
import pandas as pd

import counterprior


def trial(n=120, seed=0, arms=("Placebo", "Drug")):
    """`score` is continuous, `event` binary, `falls` a count and `grade` ordinal. The later arms are lower."""
    rng = np.random.default_rng(seed)
    place, age, male = np.arange(n) % len(arms), rng.normal(60, 10, n).round(), rng.random(n) < 0.5
    eta, years = 0.04 * (age - 60) - 0.8 * place, rng.uniform(0.5, 2, n)
    hidden = eta + rng.logistic(size=n)
    columns = {
        "arm": np.array(arms)[place],
        "age": age,
        "sex": np.where(male, "male", "female"),
        "years": years,
    }
    columns |= {"score": 50 + 5 * eta + rng.normal(0, 5, n), "event": (hidden > 0).astype(int)}
    return pd.DataFrame(
        columns
        | {"falls": rng.poisson(2 * years * np.exp(eta)), "grade": 1 + np.digitize(hidden, [-1.5, 0, 1])}
    )


def fit(data, formula, prior="normal(0, 10)", **options):
    """Under one prior, and without the checks."""
    return counterprior.regression(data, formula, **{"priors": prior, "checks": {"run": False}, **options})


def posterior(result, quantity="effect", likelihood=0):
    return result.table("posterior").query("quantity == @quantity").iloc[likelihood]
