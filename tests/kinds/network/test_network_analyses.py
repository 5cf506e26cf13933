"""The commands `meta` and `network`, as their users meet them."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray

import counterprior

DATA = Path(__file__).parent / "data"
QUICK = {"checks": {"run": False}, "consistency": "none"}
ONE = {"priors": {"Only": {"tau": "half_normal(0.5)"}}, **QUICK}
FLAT = {"priors": {"Flat": {"effect": "flat()", "baseline": "flat()"}}, "effects": "common", **QUICK}


def posterior(result):
    return result.table("posterior").set_index(["prior", "quantity"])


def means(*arms):
    """Arms as (study, treatment, mean), each with a standard error of one."""
    return pd.DataFrame(arms, columns=["study", "treatment", "mean"]).assign(se=1.0)


def test_a_network_gives_every_table_under_every_prior(command_json):
    result = command_json("network", DATA / "parkinsons.csv", "--better", "lower")
    tables, priors = result["tables"], ["Weakly informative", "TSD 2", "Modest heterogeneity", "Heavy-tailed"]
    for name, each in ("league", 10), ("ranking", 5), ("ranks", 25), ("fit", 1):
        assert [row["prior"] for row in tables[name]] == 2 * [prior for prior in priors for _ in range(each)]
    assert all(row["dic"] == pytest.approx(row["residual_deviance"] + row["pd"]) for row in tables["fit"])
    checked = {
        row["quantity"] for row in tables["checks"] if row["statistic"] == "miss_risk" and row["value"]
    }
    assert checked == {row["quantity"] for row in tables["league"]} | {"tau"}
    assert len(tables["node_splits"]) == 4 and len(tables["consistency"]) == 2
    assert [row["row"] for row in tables["evidence"]] == list(range(2, 17))
    assert "Placebo (the reference: named like a control)" in " ".join(result["details"])


def test_the_liver_example_says_that_the_prior_decides():
    result = counterprior.example("liver")
    assert "do not bound the effect of Antithrombin III and Solvent detergent plasma" in result.summary[0]
    assert any("reference treatment matters" in sentence for sentence in result.summary + result.details)
    assert not any("order of the treatments is the same" in sentence for sentence in result.summary)
    changed = result.table("prior_dependence").query("conclusion_changes").quantity
    assert "effect[Antithrombin III]" in set(changed) and "effect[EACA]" not in set(changed)
    assert all(result.plot(name) for name in ("forest", "network", "ranks", "heterogeneity"))


def test_renaming_and_reordering_change_nothing():
    arms = pd.read_csv(DATA / "liver_gurusamy2011.csv")
    names = dict(zip(arms.treatment.unique(), "zyxwvut", strict=True))
    shuffled = arms.assign(treatment=arms.treatment.map(names)).sample(frac=1, random_state=1)
    one, other = (counterprior.network(each, **ONE).fit() for each in (arms, shuffled))
    before = one.marginals(["tau", *(f"effect[{name}]" for name in list(names)[1:])])
    after = other.marginals(["tau", *(f"effect[{name}]" for name in "yxwvut")])
    error = 3 * np.hypot(one.accuracy.error, other.accuracy.error)
    assert (np.abs(after.mean - before.mean) < error * before.sd).all()
    assert after.sd == pytest.approx(before.sd, rel=error)


def test_the_order_of_the_rows_sets_no_sign_of_a_study_effect():
    arms = pd.read_csv(DATA / "parkinsons.csv")
    one, other = (counterprior.network(each, **ONE).fit() for each in (arms, arms[::-1]))
    names = list(one.catalogue.design.study_effects)
    assert other.marginals(names).mean == pytest.approx(one.marginals(names).mean, abs=1e-6)


@pytest.mark.parametrize("factor", [1e4, 1e-4])
def test_rescaling_the_outcome_rescales_the_analysis(factor):
    arms = pd.read_csv(DATA / "parkinsons.csv")
    scaled = arms.assign(mean=arms["mean"] * factor, sd=arms.sd * factor)
    one, other = (counterprior.network(each, **QUICK) for each in (arms, scaled))
    columns = ["mean", "sd", "lower", "upper"]
    assert posterior(other)[columns].to_numpy() / factor == pytest.approx(
        posterior(one)[columns].to_numpy(), abs=1e-5
    )
    assert other.table("ranks").probability.to_numpy() == pytest.approx(
        one.table("ranks").probability, abs=1e-3
    )


def test_the_unit_of_time_does_not_matter():
    arms = pd.read_csv(DATA / "warfarin_hart1999.csv")
    years, minutes = (
        counterprior.meta(arms.assign(exposure=arms.exposure * k), **ONE).fit() for k in (1, 525_600)
    )
    assert minutes["effect"].mean == pytest.approx(years["effect"].mean, abs=1e-3)


@pytest.mark.parametrize(
    ("measure", "estimate", "variance"),
    [
        ("OR", np.log(10 / 90 * 80 / 20), 1 / 10 + 1 / 90 + 1 / 20 + 1 / 80),
        ("RR", np.log(0.5), 1 / 10 + 1 / 20 - 2 / 100),
        ("RD", -0.1, 0.0009 + 0.0016),
    ],
)
def test_the_normal_approximation_is_the_textbook_one(measure, estimate, variance):
    arms = {"study": ["S"] * 2, "treatment": ["control", "drug"], "events": [20, 10], "n": [100, 100]}
    effect = counterprior.meta(arms, measure=measure, likelihoods="normal()", **FLAT).fit()["effect"]
    assert (effect.mean, effect.sd**2) == pytest.approx((estimate, variance))


def test_a_risk_ratio_has_its_exact_likelihood():
    """Under flat priors on the log risks, each risk is Beta(events, non-events + 1)."""
    from scipy.special import digamma

    arms = {"study": ["S"] * 2, "treatment": ["control", "drug"], "events": [20, 2], "n": [100, 50]}
    effect = counterprior.meta(arms, measure="RR", **FLAT).fit()["effect"]
    assert effect.mean == pytest.approx(digamma(2) - digamma(51) - digamma(20) + digamma(101), abs=0.01)


def test_standardised_means_give_hedges_g():
    arms = {
        "study": ["S"] * 2,
        "treatment": ["control", "drug"],
        "mean": [10, 12],
        "sd": [4, 4],
        "n": [30, 20],
    }
    effect, g = counterprior.meta(arms, measure="SMD", **FLAT).fit()["effect"], 0.5 * (1 - 3 / 191)
    assert (effect.mean, effect.sd**2) == pytest.approx((g, 1 / 30 + 1 / 20 + g**2 / 100))


def test_components_add_up_and_bridge_a_gap():
    arms = means(
        (1, "Placebo", 0), (1, "A", 2), (2, "A + C", 5), (2, "A + B + C", 8), (3, "Placebo", 1), (3, "C", 2)
    )
    result = counterprior.network(arms, components=True, **FLAT)
    whole = result.fit()["effect[A + B + C]"]
    assert (whole.mean, whole.sd**2) == pytest.approx((6, 6))
    assert "disconnected" in result.summary[0] and "components add up" in result.summary[0]


def test_a_disconnected_network_is_fitted_and_labelled():
    arms = means((1, "Placebo", 0), (1, "A", 2), (2, "B", 5), (2, "C", 8))
    result = counterprior.network(arms, effects="common", priors="normal(0, 1e6)")
    within = result.fit()["effect[C vs B]"]
    assert (within.mean, within.sd**2) == pytest.approx((3, 2), rel=1e-3)
    assert "no chain of studies links B and C to Placebo" in result.summary[0]
    estimable = result.table("checks").query("statistic == 'estimable'").set_index("quantity").value
    assert (estimable["effect[B]"], estimable["effect[C vs B]"]) == (0, 1)


def test_an_interaction_that_only_the_prior_identifies_is_labelled():
    arms = means(
        (1, "Placebo", 0), (1, "A", 2), (2, "Placebo", 0), (2, "A", 3), (3, "Placebo", 0), (3, "B", 1)
    )
    result = counterprior.network(
        arms.assign(age=[50, 50, 70, 70, 65, 65]), covariates="age", interactions="specific", **ONE
    )
    assert any("Only the prior identifies slope[age: B]:" in sentence for sentence in result.summary)


def test_patients_beside_aggregate_arms_agree_with_least_squares():
    rng = np.random.default_rng(0)
    patients = pd.DataFrame({"study": "P", "treatment": ["Placebo", "A"] * 40, "age": rng.normal(60, 8, 80)})
    treated, age = (patients.treatment == "A").to_numpy(float), patients.age.to_numpy() - 70
    patients["y"] = 0.3 * age + treated * (2 + 0.2 * age) + rng.normal(0, 2, 80)
    arms = means(("G", "Placebo", 1), ("G", "A", 0.5)).assign(age=[50, 52])
    flat = dict.fromkeys(["effect", "baseline", "slope", "prognostic"], "flat()")
    result = counterprior.network(
        arms,
        patients=patients,
        covariates=["age"],
        population={"age": 70},
        **FLAT | {"priors": {"Flat": flat}},
    )
    own = np.column_stack([treated, treated * age, age, np.ones(80)])
    sd = np.sqrt(np.linalg.lstsq(own, patients.y)[1][0] / 76)
    design = np.vstack([np.pad(own, ((0, 0), (0, 1))) / sd, [[0, 0, -20, 0, 1], [1, -18, -18, 0, 1]]])
    found = result.fit().marginals(["effect[A]", "slope", "prognostic[age]"])
    assert found.mean == pytest.approx(np.linalg.lstsq(design, [*patients.y / sd, 1, 0.5])[0][:3])
    assert found.sd**2 == pytest.approx(np.diag(np.linalg.inv(design.T @ design))[:3])
    assert "text" not in result.provenance["data"]["patients.csv"]


def test_an_informative_prior_on_an_effect_is_pointed_out():
    result = counterprior.meta(
        DATA / "lidocaine.csv", measure="OR", priors={"Sceptic": "sceptical(0.8)"}, **QUICK
    )
    assert any(
        '"Sceptic" puts an informative prior' in warning and "NICE" in warning for warning in result.warnings
    )
    assert not any(
        "NICE" in each for each in counterprior.meta(DATA / "lidocaine.csv", measure="OR", **QUICK).warnings
    )


def test_an_inconsistent_loop_and_an_outlier_are_named():
    loop = [(1, "Placebo", 0), (1, "A", 0), (2, "Placebo", 0), (2, "B", 0), (3, "A", 0), (3, "B", 12)]
    summary = " ".join(counterprior.network(means(*loop), **FLAT | {"consistency": "all"}).summary)
    assert "Direct and indirect evidence are inconsistent for" in summary
    studies = {"study": list("ABCDEFG"), "y": [0, 0.1, -0.1, 0, 0.05, 0, 3], "se": [0.2] * 7}
    summary = " ".join(counterprior.meta(studies, **ONE | {"consistency": "usual"}).summary)
    assert 'The other studies do not predict "G".' in summary


COUNTS, CONTRASTS = (
    "study,treatment,events,n\nA,control,3,20\nA,y,5,20\n",
    "study,treatment,diff,se\nA,control,,\nA,y,1,1\n",
)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (COUNTS + "Bad,control,31,28\nBad,y,1,9", [], "31 events but only 28"),
        (COUNTS + "Bad,control,2.5,28\nBad,y,1,9", [], "not a count"),
        (COUNTS + "Bad,control,2,28", [], "only one arm"),
        (CONTRASTS + "Bad,control,,0.9\nBad,y,1,0.5\nBad,z,1,1.2", [], "covariance"),
        (COUNTS + "Bad,control,2,28\nBad,z,0,9", ["--prior", "flat()"], "improper"),
        (COUNTS + "Bad,control,0,28\nBad,y,0,9", ["--prior", "baseline = flat()"], "improper"),
        (
            COUNTS + "Bad,v,2,28\nBad,w,1,9",
            ["--prior", "flat()", "--reference", "control"],
            "no chain of studies",
        ),
        (COUNTS + "Bad,control,2,28\nBad,y,1,9", ["--prior", "tau = flat(); effect = flat()"], "too few"),
    ],
)
def test_bad_input_names_the_study_and_the_cause(command, tmp_path, table, options, words):
    (tmp_path / "arms.csv").write_text(table)
    status, out, err = command("network", tmp_path / "arms.csv", *options)
    assert (status, out) == (2, "") and '"Bad"' in err and words in err


def test_draws_are_exported_for_each_prior(tmp_path):
    priors = {"Tight": "half_normal(0.1)", "Wide/1": "half_normal(2)"}
    result = counterprior.network(
        DATA / "smoking.csv", priors=priors, quantities={"gap": "effect['self_help'] - 1"}, **QUICK
    )
    for suffix in ("csv", "xlsx", "nc"):
        result.save_draws(tmp_path / f"draws.{suffix}", 1000)
    with (tmp_path / "draws.csv").open(encoding="utf-8-sig") as file:
        wide = [row for row in csv.DictReader(file) if row["prior"] == "Wide/1"]
    drawn = np.array(
        [[float(row[key]) for key in ("effect[self_help]", "effect[grp_counseling]", "gap")] for row in wide]
    )
    contrast = result.fit("Wide/1")["effect[grp_counseling vs self_help]"]
    assert np.std(drawn[:, 1] - drawn[:, 0]) == pytest.approx(contrast.sd, rel=0.08)
    assert drawn[:, 2] == pytest.approx(drawn[:, 0] - 1) and len(np.unique(drawn[:, 0])) == 1000
    assert openpyxl.load_workbook(tmp_path / "draws.xlsx", read_only=True).sheetnames == [
        "Tight",
        "Wide 1",
        "Key to the columns",
    ]
    with xarray.open_datatree(tmp_path / "draws.nc") as tree:
        assert tree["posterior"].attrs["prior"] == "Tight"
        assert tree["posterior_2_wide_1"]["effect"].sel(
            effect_dim="self_help", chain=0
        ).values == pytest.approx(drawn[:, 0])


def test_priors_that_a_common_effect_cannot_tell_apart_each_get_their_checks():
    arms = pd.DataFrame(
        {
            "study": list("aabbcc"),
            "treatment": ["Placebo", "Drug"] * 3,
            "events": [12, 7, 20, 9, 8, 9],
            "n": 80,
        }
    )
    wide, narrow = ({"effect": "normal(0, 0.3)", "tau": f"half_normal({sd})"} for sd in (1, 0.2))
    second, alone = (
        counterprior.meta(arms, better="lower", priors=priors)
        .table("checks")
        .query("prior == 'Narrow' and likelihood == 'Common effect'")
        .set_index(["quantity", "statistic"])["value"]
        for priors in ({"Wide": wide, "Narrow": narrow}, {"Narrow": narrow})
    )
    assert len(alone) > 10 and second.equals(alone)
