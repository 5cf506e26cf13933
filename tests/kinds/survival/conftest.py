from pathlib import Path

import pandas as pd
import pytest

import counterprior

COLON = Path(counterprior.__file__).parent / "examples" / "colon" / "patients.csv"


@pytest.fixture
def colon():
    """Moertel et al. 1990, N Engl J Med 322:352, through R's survival package."""
    return pd.read_csv(COLON)


@pytest.fixture
def quick():
    """One family under one prior, without the checks."""

    def run(data, **options):
        defaults = {"likelihoods": "weibull()", "priors": "normal(0, 1)", "checks": {"run": False}}
        return counterprior.survival(data, **defaults | options)

    return run


@pytest.fixture
def posterior(quick):
    return lambda data, **options: quick(data, **options).table("posterior").set_index("quantity")
