"""Common against random effects, thresholds, subgroups and leverage."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.commands.run import prepare
from counterprior.errors import InputError
from counterprior.inputs.files import Files
from counterprior.report.document import Table
from counterprior.report.sections import build_sections

DATA = Path(__file__).with_name("data")
FLAT = {"effects": "common", "priors": {"Flat": "flat()"}}
ONE_PRIOR = {"Stated": {"effect": "normal(0, 10)"}}
SUBGROUPS = {
    "study": list("ABCDE"),
    "y": [-0.1, -0.3, -0.5, -0.6, -0.7],
    "se": [0.2] * 5,
    "prevention": ["Primary"] * 2 + ["Secondary"] * 3,
}


@pytest.fixture(scope="module")
def smoking():
    return counterprior.network(
        DATA / "smoking.csv", reference="no_contact", better="higher", priors=ONE_PRIOR
    )


def test_both_models_are_fitted_by_default(smoking):
    """TSD 4 gives residual deviances of 54.0 and 267.1 for these studies, and a pD of 27 for a common effect."""
    random, common = smoking.findings.rows("fit")
    assert (random["likelihood"], common["likelihood"]) == ("Binomial", "Common effect")
    assert random["residual_deviance"] == pytest.approx(54.0, abs=1)
    assert [common["residual_deviance"], common["pd"]] == pytest.approx([267.1, 27], abs=0.5)
    assert any("Random effects fit better" in each for each in smoking.findings.details)


@pytest.mark.parametrize(
    "stated", [{"effects": "random"}, {"effects": "common"}, {"probabilities": ["tau < 0.5"]}]
)
def test_a_stated_model_stands_alone(stated):
    result = counterprior.meta(SUBGROUPS, measure="OR", priors=ONE_PRIOR, **stated)
    assert [row["likelihood"] for row in result.findings.rows("fit")] == ["Normal"]


def test_the_verdict_counts_the_change_of_model():
    """A common effect of -0.25 has a standard error of 0.1, but two studies leave much room for heterogeneity."""
    studies = {"study": ["A", "B"], "y": [-0.2, -0.3], "se": [0.14, 0.14]}
    result = counterprior.meta(studies, measure="OR", better="lower", priors=ONE_PRIOR)
    random, common = (row["probability"] for row in result.findings.rows("probability", title="Any benefit"))
    assert random < 0.975 < common
    assert "Common effect" in " ".join(result.summary)


def test_the_points_add_up_to_the_deviance(smoking):
    for fit in smoking.findings.rows("fit"):
        points = smoking.table("leverage").query("likelihood == @fit['likelihood']")
        assert [len(points), (points.residual**2).sum(), points.leverage.sum()] == pytest.approx(
            [50, fit["residual_deviance"], fit["pd"]]
        )


def test_the_leverage_of_a_contrast_is_its_weight():
    studies = {"study": ["A", "B"], "y": [0, 1], "se": [1, 2]}
    points = counterprior.meta(studies, measure="MD", **FLAT).table("leverage")
    assert list(points.leverage) == pytest.approx([0.8, 0.2])
    assert list(points.residual) == pytest.approx([-((0.2**2 + 0.8) ** 0.5), (0.4**2 + 0.2) ** 0.5])


def gaps_at_thresholds(rows, frame, move, folder, prior, **keys):
    """Refit with each result at each threshold: the gap between the two treatments, in its SDs."""
    for row in rows:
        both = frame.groupby("study").treatment.transform(
            lambda own, row=row: {row["treatment"], row["comparator"]} <= set(own)
        )
        treated, against = (1.0 * (frame.treatment == row[key]) for key in ("treatment", "comparator"))
        direction = (
            treated * (frame.study == row["study"]) if row["study"] else both * (treated - against) / 2
        )
        for side in (side for side in ("lower", "upper") if row[f"{side}_best"]):
            move(frame, direction * (row[f"{side}_threshold"] - row["estimate"])).to_csv(
                folder / "moved.csv", index=False
            )
            document = {
                "evidence": {"kind": "network", "data": "moved.csv", **keys},
                "priors": {"Same": prior},
            }
            gap = prepare(document, Files(folder)).primary.fit[
                f"effect[{row['best']} vs {row[f'{side}_best']}]"
            ]
            yield float(gap.mean / gap.sd)


@pytest.mark.parametrize("effects", ["common", "random"])
def test_a_result_at_its_threshold_leaves_two_treatments_tied(effects, tmp_path):
    frame = pd.read_csv(DATA / "parkinsons.csv")
    result = counterprior.network(
        frame, better="lower", effects=effects, priors=ONE_PRIOR, consistency="none"
    )
    # The default prior of tau follows the data's unit, and must stay put.
    stated = {row["parameter"]: row["definition"] for row in result.findings.rows("priors")}
    rows = result.findings.rows("thresholds")
    assert {row["study"] for row in rows} == {None, *frame.study}
    gaps = list(
        gaps_at_thresholds(
            rows,
            frame,
            lambda frame, by: frame.assign(mean=frame["mean"] + by),
            tmp_path,
            stated,
            effects=effects,
        )
    )
    assert len(gaps) > 10 and np.abs(gaps).max() < 0.005


def test_counts_at_their_threshold_are_nearly_tied(tmp_path):
    """A bias in a log hazard ratio is undone by a change in the arm's follow-up."""
    frame = pd.read_csv(DATA / "smoking.csv").assign(time=1.0)
    keys = {"effects": "random", "reference": "no_contact"}
    result = counterprior.network(frame, better="higher", priors=ONE_PRIOR, consistency="none", **keys)
    rows = sorted(result.findings.rows("thresholds"), key=lambda row: row["distance"] or np.inf)[:4]
    gaps = list(
        gaps_at_thresholds(
            rows,
            frame,
            lambda frame, by: frame.assign(time=np.exp(-by)),
            tmp_path,
            ONE_PRIOR["Stated"],
            **keys,
        )
    )
    assert len(gaps) >= 4 and np.abs(gaps).max() < 0.05


def test_the_thresholds_of_a_star_are_its_rivals_effects():
    star = {
        "study": ["One", "Two"],
        "treatment": ["A", "B"],
        "comparator": ["Placebo"] * 2,
        "y": [-0.5, -0.2],
        "se": [0.2, 0.1],
    }
    findings = counterprior.network(star, measure="OR", better="lower", **FLAT).findings
    (one,), (two,) = (findings.rows("thresholds", study=name) for name in star["study"])
    assert (one["best"], one["lower_best"], one["upper_best"], one["flagged"]) == ("A", None, "B", True)
    assert (two["lower_best"], two["upper_best"], two["flagged"]) == ("B", None, False)
    assert [one["upper_threshold"], two["lower_threshold"]] == pytest.approx([-0.2, -0.5], abs=1e-4)


@pytest.mark.parametrize(("subgroup", "effect"), [("Primary", -0.2), ("secondary", -0.6)])
def test_a_subgroup_is_given_by_name(command_json, tmp_path, subgroup, effect):
    pd.DataFrame(SUBGROUPS).to_csv(tmp_path / "studies.csv", index=False)
    options = ["--covariate", "prevention", "--population", f"prevention = {subgroup}", "--effects", "common"]
    result = command_json(
        "meta",
        tmp_path / "studies.csv",
        "--measure",
        "OR",
        *options,
        "--prior",
        "effect = flat(); slope = flat()",
    )
    tables = result["tables"]
    assert f"prevention is {subgroup.capitalize()}." in " ".join(result["summary"] + result["details"])
    assert tables["posterior"][0]["mean"] == pytest.approx(effect)
    secondary, primary = tables["subgroups"]
    assert [secondary["mean"], secondary["sd"], primary["mean"], primary["sd"]] == pytest.approx(
        [-0.6, 0.2 / 3**0.5, -0.2, 0.2 / 2**0.5]
    )
    assert [primary["interaction_mean"], primary["interaction_sd"]] == pytest.approx(
        [0.4, 0.2 * (5 / 6) ** 0.5]
    )


def test_an_unknown_subgroup_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r'no subgroup "Tertiary". It has Secondary, Primary'):
        counterprior.meta(
            SUBGROUPS, measure="OR", covariates="prevention", population={"prevention": "Tertiary"}
        )


def test_the_report_has_what_a_submission_needs(smoking):
    assert all(smoking.plot(name) for name in ("thresholds", "study-thresholds", "leverage", "deviance"))
    tables = [
        block
        for each in build_sections(smoking.findings)
        for block in each.blocks
        if isinstance(block, Table)
    ]
    (sucra,) = (table for table in tables if "SUCRA" in table.caption)
    assert sum(float(row[1].text) for row in sucra.rows) == pytest.approx(2, abs=0.02)


def test_every_node_of_an_ordinary_network_is_split(reference):
    data = reference / "network" / "data" / "external" / "thrombolytics.csv"
    splits = counterprior.network(data, effects="random", priors=ONE_PRIOR).table("node_splits")
    assert splits.p_value.count() == len(splits) == 14
