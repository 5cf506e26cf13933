"""Findings built by hand from the normal-normal closed form, so that the renderers are tested alone."""

import numpy as np
import pytest
from scipy.stats import norm

from counterprior.findings import Findings, Label
from counterprior.findings.tables import core

ESTIMATE, SE = -0.139, 0.076
AWKWARD = [
    "=1+1",
    "<script>alert(1)</script>",
    "[bold]",
    "$x_{$",
    "_first",
    "{{7*7}} & <r>",
    "\x1b[31mred\x07",
]


def posterior(mean, sd):
    variance = 1 / (1 / sd**2 + 1 / SE**2)
    return norm(variance * (mean / sd**2 + ESTIMATE / SE**2), np.sqrt(variance))


def summarise(distribution):
    median, lower, upper = (distribution.ppf(chance) for chance in (0.5, 0.025, 0.975))
    return {"median": median, "lower": lower, "upper": upper}


def build(priors, title="A trial", quantity="Rate ratio"):
    findings = Findings(title, "trial", provenance={"seed": 1, "analysis": f"title = '{title}'\n"})
    findings.add_labels({"effect": Label(quantity, "log")})
    findings.say(f"{title}: benefit is probable.")
    findings.describe_method("The estimate was taken as normal.", "A reference (2004).")
    fits = {name: posterior(*prior) for name, prior in priors.items()}
    for index, (name, fit) in enumerate(fits.items()):
        case = {"prior": name, "likelihood": "Normal", "reliable": True}
        moments = {"quantity": "effect", "scale": "log", "mean": fit.mean(), "sd": fit.std()}
        findings.add(core.POSTERIOR, [case | moments | summarise(fit)])
        findings.add(core.PROBABILITY, [case | {"statement": "effect < 0", "probability": fit.cdf(0)}])
        findings.add(core.FIT, [case | {"method": "closed form", "log_marginal": None}])
        stated = {
            "parameter": "effect",
            "definition": f"normal{priors[name]}",
            "source": None if index else title,
        }
        findings.add(core.PRIORS, [{"prior": name} | stated | summarise(norm(*priors[name]))])
    x = np.linspace(-0.5, 0.3, 81)
    shared = {"quantity": "effect", "x": x, "marks": {"No effect": 0.0}}
    findings.defer(
        "curves",
        lambda: (
            shared
            | {
                "likelihood": norm.pdf(x, ESTIMATE, SE),
                "priors": {name: norm.pdf(x, *prior) for name, prior in priors.items()},
                "posteriors": {name: fit.pdf(x) for name, fit in fits.items()},
            }
        ),
    )
    chances = {name: fit.cdf(x) for name, fit in fits.items()}
    findings.defer("threshold", lambda: shared | {"below": True, "probabilities": chances})
    return findings


@pytest.fixture
def trial():
    return build({"Vague": (0, 1), "Sceptical": (0, 0.128), "Enthusiastic": (-0.21, 0.128)})


@pytest.fixture(scope="session")
def awkward():
    """Labels that a spreadsheet, a browser, a terminal or Matplotlib might obey."""
    priors = {name: (0, 0.1 * index) for index, name in enumerate(AWKWARD, 1)}
    return build(priors, title="</title></script>[red]$x_{$ τ ≥ 試験", quantity="$x_{$ <b>")
