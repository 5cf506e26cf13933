"""Contrasts as papers give them: beside other studies' arms, not quite adding up, or with no covariance."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError

HERE = Path(__file__).parent
FILES = HERE.parents[1] / "cases" / "files"
JAGS = json.loads((HERE / "appraisal_references.json").read_text())  # appraisal_references.R has the recipe
STATED = {"priors": {"Stated": {"effect": "normal(0, 10)", "tau": "half_normal(1)"}}, "effects": "random"}
FLAT = {"effects": "common", "priors": {"Flat": "flat()"}}
STAR = {
    "study": ["T", "T"],
    "treatment": ["A", "B"],
    "comparator": ["Placebo"] * 2,
    "y": [-0.5, -0.1],
    "se": [0.2, 0.25],
}


@pytest.mark.parametrize(
    ("case", "data", "keys", "treatments", "points"),
    [
        ("hazards", HERE / "data" / "shared_hazards.csv", {"measure": "HR"}, ["X", "Y"], 10),
        ("means", FILES / "means-and-differences.csv", {"reference": "1"}, ["2", "3", "4", "5"], 11),
    ],
)
def test_a_shared_parameter_model_matches_jags(case, data, keys, treatments, points):
    result = counterprior.network(data, **keys, **STATED)
    names = {f"d[{number}]": f"effect[{name}]" for number, name in enumerate(treatments, 2)} | {"tau": "tau"}
    for theirs, ours in names.items():
        found, jags = result.fit()[ours], JAGS[case][theirs]
        assert [found.mean, found.sd] == pytest.approx([jags["mean"], jags["sd"]], abs=0.05 * jags["sd"])
    assert result.findings.rows("fit")[0]["data_points"] == points


def test_counts_beside_a_log_ratio_need_the_measure():
    with pytest.raises(Ambiguous, match='measure="HR"'):
        counterprior.network(FILES / "counts-and-hazard-ratios.csv")


@pytest.mark.parametrize(
    "table",
    [
        "study,ai,n1i,ci,n2i,yi,sei\nA,7,201,12,200,,\nB,,,,,-0.2,0.1\n",
        "study,ai,n1i,ci,n2i,HR,lower,upper\nA,7,201,12,200,,,\nB,,,,,0.8187,0.673,0.996\n",
        "study,treat1,treat2,event1,n1,event2,n2,TE,seTE\nA,X,Placebo,7,201,12,200,,\nB,X,Placebo,,,,,-0.2,0.1\n",
    ],
)
def test_every_layout_gives_the_same_shared_model(tmp_path, table):
    (tmp_path / "studies.csv").write_text(table)
    own, long = (
        counterprior.meta(path, measure="HR", **FLAT).fit()["effect"]
        for path in (tmp_path / "studies.csv", FILES / "counts-and-hazard-ratios.csv")
    )
    assert [own.mean, own.sd] == pytest.approx([float(long.mean), float(long.sd)], abs=0.001)
    # Nearly the weighted mean of -0.2 (SE 0.1) and the counts' -0.56 (SE 0.48).
    assert [long.mean, long.sd] == pytest.approx([-0.215, 0.098], abs=0.002)


def test_pairs_that_do_not_add_up_are_reconciled():
    result = counterprior.network(FILES / "pairs-not-adding-up.csv", measure="IRR", **FLAT)
    # The loop misses by 0.1, which is shared out in proportion to the variances.
    shares = 0.1 * np.array([0.14, 0.22, 0.18]) ** 2 / (0.14**2 + 0.22**2 + 0.18**2)
    effects = result.fit().marginals(["effect[A]", "effect[B vs A]", "effect[B]"])
    assert effects.mean == pytest.approx([-2, -0.1, -2.2] + shares * [-1, -1, 1])
    assert effects.sd == pytest.approx([0.14, 0.22, 0.18])
    assert "No effect moved by more than 0.048" in " ".join(result.findings.warnings)


def test_a_baseline_arm_less_precise_than_a_contrast_is_refused_in_true_words():
    with pytest.raises(InputError, match=r"Between independent arms.*leave it empty"):
        counterprior.network(FILES / "wide-baseline-arm.csv", measure="MD")
    emptied = pd.read_csv(FILES / "wide-baseline-arm.csv").replace(0.4, np.nan)
    assert counterprior.network(emptied, measure="MD", **FLAT).fit()["effect[A]"].sd == pytest.approx(0.38)


@pytest.mark.parametrize("correlation", [None, 0.2])
def test_a_missing_covariance_is_assumed(correlation):
    stated = {"likelihoods": {"Own": f"normal(correlation={correlation})"}} if correlation else {}
    result = counterprior.network(STAR, measure="MD", **FLAT, **stated)
    variance = 0.2**2 + 0.25**2 - 2 * (correlation or 0.5) * 0.2 * 0.25
    assert result.fit()["effect[A vs B]"].sd == pytest.approx(variance**0.5)
    assert ("correlation of 0.5 was assumed" in " ".join(result.findings.warnings)) == (correlation is None)


def test_the_assumed_correlation_is_a_dial():
    result = counterprior.network(STAR, measure="MD", conclusion="effect['A vs B'] < 0", **FLAT)
    (row,) = result.findings.rows("tipping", dial="arm_correlation")
    assert row["value"] == pytest.approx(
        (0.2**2 + 0.25**2 - (0.4 / 1.959964) ** 2) / (2 * 0.2 * 0.25), abs=0.002
    )
