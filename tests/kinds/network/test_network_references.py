"""Networks against JAGS, and pairwise meta-analyses against bayesmeta."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import counterprior
from counterprior import priors
from counterprior.commands.run import prepare
from counterprior.inputs.files import Files
from counterprior.models.network import consistency
from counterprior.priors.context import Context

HERE = Path(__file__).parent
NETWORKS = json.loads((HERE / "networks.json").read_text())["cases"]
PAIRWISE = {case["name"]: case for case in json.loads((HERE / "pairwise.json").read_text())["cases"]}
MEASURES = {"logit": "OR", "cloglog": "HR", "log": "IRR", "identity": "MD"}


def written(prior):
    match prior["family"]:
        case "normal":
            return f"normal({prior['mean']}, {prior['sd']})"
        case "uniform":
            return f"uniform({prior['lower']}, {prior['upper']})"
        case "half_normal" | "half_cauchy":
            return f"{prior['family']}({prior['scale']})"
        case "log_normal" | "lognormal_tau2":
            return f"log_normal({prior['meanlog'] / 2}, {prior['sdlog'] / 2})"
        case "logt_tau2":
            return "rhodes('any', 'any')"
    return f"{prior['family']}()"


def network_case(case, folder):
    evidence = {
        "kind": "network",
        "data": case["data"],
        "measure": MEASURES[case["link"]],
        "effects": "random" if case["effects"] == "random" else "common",
        "reference": case["reference"],
        "baseline_on": "first",
    }
    if regression := case.get("regression"):
        evidence |= {
            "covariates": [regression["covariate"]],
            "population": {regression["covariate"]: regression["centre"]},
        }
    names = {"d": "effect", "beta": "slope", "baseline": "baseline", "tau": "tau"}
    stated = {names[key]: written(prior) for key, prior in case["priors"].items() if key in names}
    return prepare({"evidence": evidence, "priors": {"Stated": stated}}, Files(folder)).primary


def estimates(case, fitted):
    """Mean and SD by the reference's names, the deviance, and the accuracy."""
    model, fit = fitted.model, fitted.fit
    labels, tau = model.trials.treatments, ["tau"] * (case["effects"] == "random")
    if case["model"] == "node_split":
        pair = (labels.index(case["node_split"][key]) for key in ("treatment", "comparator"))
        found = consistency.node_split(model, fitted.priors, *pair)
        assert found.p_value == pytest.approx(case["node_split"]["p_two_sided"], abs=0.02)
        names, batch, deviance, accuracy = (
            ["direct", "indirect", "omega", *tau],
            found.estimates,
            None,
            found.accuracy,
        )
    elif case["model"] == "ume":
        found = consistency.unrelated_means(
            model, fitted.priors, correlated=case.get("multi_arm_correlation") != 0
        )
        names = [*(f"d[{labels[one]} vs {labels[other]}]" for one, other in found.pairs), *tau]
        batch, deviance, accuracy = found.estimates, found.deviance, found.accuracy
    else:
        names = list(case["parameters"])
        batch = fit.marginals([name.replace("d[", "effect[", 1).replace("beta", "slope") for name in names])
        deviance, accuracy = fit.deviance, fit.accuracy
    return dict(zip(names, zip(batch.mean, batch.sd, strict=True), strict=True)), deviance, accuracy


def check_network(case, folder):
    fitted = network_case(case, folder)
    found, deviance, accuracy = estimates(case, fitted)
    assert accuracy.reliable and accuracy.error < 0.0125
    for name, (mean, sd) in found.items():
        expected = case["parameters"][name]
        assert mean == pytest.approx(expected["mean"], abs=0.05 * expected["sd"]), name
        assert sd == pytest.approx(expected["sd"], rel=0.03), name
    if deviance:
        # Monte Carlo errors of about 0.2 here, and up to 0.13 in the reference.
        assert deviance.residual == pytest.approx(case["fit"]["resdev"], abs=0.5)
        assert deviance.effective_parameters == pytest.approx(case["fit"]["pD"], abs=0.5)
    if "ranks" in case:
        expected = [case["ranks"]["probabilities"][name] for name in fitted.model.trials.treatments]
        assert fitted.fit.rank_probabilities(case["ranks"]["better"] == "lower") == pytest.approx(
            np.array(expected), abs=0.025
        )


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_agrees_with_jags(name):
    check_network(NETWORKS[name], HERE)


def test_every_other_reference_network_agrees(reference):
    cases = json.loads((reference / "network" / "expected.json").read_text())["cases"]
    assert len(cases) == 35
    for name in sorted(cases.keys() - NETWORKS.keys()):
        print(name)
        check_network(cases[name], reference / "network")


def check_summaries(distribution, expected):
    found = dict(zip(("q025", "median", "q975"), distribution.quantiles([0.025, 0.5, 0.975]), strict=True))
    found |= {"mean": distribution.mean, "sd": distribution.sd, "p_below_0": distribution.cdf(0)}
    for key, value in expected.items():
        value = np.inf if value is None else np.array(value)
        assert np.isclose(found[key], value, rtol=2e-4, atol=2e-4).all(), (key, found[key], value)


def check_pairwise(case, folder):
    given, expected = case["input"], case["expected"]
    evidence, stated = {"kind": "meta", "data": given["data"]}, {"tau": written(given["tau_prior"])}
    if "covariates" in given:
        evidence |= {"covariates": ["latitude"], "population": {"latitude": 0}}
        stated |= {"effect": "normal(0, 4)", "slope": "normal(0, 1)"}
        quantities = {"effect": expected["beta"]["intercept"], "slope": expected["beta"]["latitude"]}
    else:
        stated["effect"] = written(given["mu_prior"])
        quantities = {"effect": expected["mu"], "predicted": expected["predictive"]}
    fitted = prepare({"evidence": evidence, "priors": {"Stated": stated}}, Files(folder)).primary
    for name, summaries in (quantities | {"tau": expected["tau"]}).items():
        check_summaries(fitted.fit[name], summaries)
    check_summaries(fitted.fit.marginals(list(fitted.model.design.study_effects)), expected["shrinkage"])
    evidence = expected["log_marginal_likelihood"]
    assert fitted.fit.log_marginal == (evidence and pytest.approx(evidence, abs=2e-4))


@pytest.mark.parametrize("name", PAIRWISE)
def test_a_meta_analysis_agrees_with_bayesmeta(name):
    check_pairwise(PAIRWISE[name], HERE)


def test_every_reference_meta_analysis_agrees(reference):
    for file in ("meta_analysis.json", "meta_regression.json"):
        for case in json.loads((reference / "meta" / file).read_text())["cases"]:
            print(case["name"])
            check_pairwise(case, reference / "meta")


def test_every_row_of_the_heterogeneity_tables(reference):
    for name, recipe in ("turner", priors.turner), ("rhodes", priors.rhodes):
        with (reference / "meta" / f"{name}2015.csv").open() as file:
            for row in csv.DictReader(file):
                context, keys = (
                    Context("tau"),
                    [row[key] for key in ("outcome", "comparison", "medical_area") if key in row],
                )
                quantiles = priors.resolve(recipe(*keys), context).quantiles([0.025, 0.5, 0.975])
                assert quantiles == pytest.approx(
                    [float(row[f"tau_{key}"]) for key in ("q025", "median", "q975")], rel=1e-4
                )
                assert len(context.warnings) == bool(row.get("note"))


def test_heterogeneity_priors_are_found_by_a_few_words():
    # Turner et al. 2015, Table IV: log τ² ~ Normal(−2.28, 1.71²).
    prior = priors.resolve("turner('symptoms', 'non-drug versus placebo')")
    assert (2 * prior.meanlog, 2 * prior.sdlog) == pytest.approx((-2.28, 1.71))
    assert priors.resolve("rhodes()").median == pytest.approx(np.exp(-3.44 / 2))
    with pytest.raises(counterprior.InputError, match=r"fits several rows.*all-cause mortality"):
        priors.resolve("turner('mortality', 'drug vs drug')")
    with pytest.raises(counterprior.InputError, match="is for log odds ratios, but the measure is MD"):
        priors.resolve("turner()", Context("tau", measure="MD"))


def test_a_doubtful_rhodes_row_is_pointed_out():
    context = Context("tau", measure="SMD")
    priors.resolve("rhodes('mental health', 'non-pharmacological')", context)
    assert "doubtful row" in context.warnings[0] and "-2.85" in context.warnings[0]
