"""Sizes and certainties that are solved for, against rpact 4.4.0, closed forms and a scan of every size."""

import re

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior import InputError
from counterprior.report.sections.design import characteristics

MEANS = {"outcome": "normal", "sd": 1, "treatment": {"n": 100}, "control": {"n": 100}}
QUARTERS = MEANS | {"looks": [0.25, 0.5, 0.75, 1]}
BETTER = {"conclusion": "difference > 0"}


def solved(design, success, solve, **tables):
    plan = {"design": design, "success": success, "solve": solve, **tables}
    return counterprior.design(plan).findings.rows("solved")[0]


def test_pococks_boundary():
    row = solved(QUARTERS, BETTER, {"type1_error": 0.025})
    assert stats.norm.ppf(row["certainty"]) == pytest.approx(2.3613, abs=5e-5)
    assert 0.025 - 1e-6 < row["type1_error"] <= 0.025 + 1e-10


def test_obrien_and_flemings_boundary_from_its_shape():
    shape = stats.norm.cdf(1.8 / np.sqrt(QUARTERS["looks"])).tolist()
    row = solved(QUARTERS, BETTER | {"certainty": shape}, {"type1_error": 0.025})
    found = [float(each) for each in row["certainties"].split(",")]
    assert found == pytest.approx([0.999974237, 0.997900331, 0.990292234, 0.978530122], abs=2e-6)


def test_futility_lowers_the_certainty_only_if_binding():
    design, futility = MEANS | {"looks": [0.5, 1]}, BETTER | {"below": 0.7}
    success = BETTER | {"certainty": [1, 0.9]}
    free, bound = (
        solved(design, success, {"type1_error": 0.025, "binding": binding}, futility=futility)["certainty"]
        for binding in (False, True)
    )
    assert free == pytest.approx(0.975, abs=2e-6)
    both = stats.multivariate_normal(cov=[[1, 0.5**0.5], [0.5**0.5, 1]])
    assert both.cdf(-stats.norm.ppf([0.7, bound])) == pytest.approx(0.025, abs=2e-5)


def test_a_certainty_over_a_range_of_drift():
    design = {"outcome": "normal", "sd": 10, "treatment": {"n": 50}, "control": {"n": 25}}
    tables = {"priors": {"A": {"control": "normal(0, 2)"}}, "truth": {"control": [-2, 0, 2]}}
    row = solved(design, BETTER, {"type1_error": 0.025, "over": "range"}, **tables)
    assert row["certainty"] == pytest.approx(stats.norm.cdf((1 + 1.959964 * 3**0.5) / 2), abs=2e-6)


def test_the_textbook_sizes():
    row = solved(MEANS, BETTER, {"power": 0.9}, truth={"target": 0.3})
    assert (row["n_treatment"], row["n"], row["n_stable"]) == (234, 468, 468)
    events = {"outcome": "survival", "events": 100}
    assert solved(events, {"conclusion": "ratio < 1"}, {"power": 0.8}, truth={"target": 0.7})["n"] == 247


def test_a_size_for_assurance():
    beliefs = {"treatment": "normal(0.4, 0.2)", "control": "normal(0, 0.1)"}
    n = np.arange(1, 999)
    assurance = stats.norm.sf(1.959964 * np.sqrt(2 / n), 0.4, np.sqrt(0.05 + 2 / n))
    assert (
        solved(MEANS, BETTER, {"assurance": 0.7}, design_priors=beliefs)["n_control"]
        == n[assurance >= 0.7][0]
    )


def test_the_saw_tooth_against_every_size():
    def power(n):
        events = np.arange(n + 1)
        return stats.binom.pmf(events, n, 0.35) @ (stats.beta.sf(0.2, 1 + events, 1 + n - events) > 0.975)

    enough = np.array([power(n) >= 0.8 for n in range(200)])
    design = {"outcome": "binary", "n": 20}
    row = solved(design, {"conclusion": "risk > 0.2"}, {"power": 0.8}, truth={"target": 0.35})
    assert (row["n"], row["n_stable"]) == (np.argmax(enough), np.flatnonzero(~enough)[-1] + 1)
    assert "saw-toothed" in row["finding"]


@pytest.mark.parametrize(
    ("aims", "tables", "message"),
    [
        ({"power": 0.8}, {"truth": {"target": 0}}, "no size reaches a power of 80%.*2.5%"),
        ({"power": 0.8}, {}, "power needs a possible target"),
        ({"assurance": 0.8}, {}, r"needs \[design_priors\]"),
        ({"type1_error": 1e-8}, {}, "no certainty"),
        ({}, {}, "give power or assurance"),
    ],
)
def test_aims_out_of_reach(aims, tables, message):
    with pytest.raises(InputError, match=message):
        solved(MEANS, BETTER, aims, **tables)


def with_futility(solve, *, interim=0.997, below=0.1, **tables):
    """Futility is judged against the target, so a share `below` of trials stop there at any size."""
    return counterprior.design(
        {
            "design": {"outcome": "survival", "events": 300, "looks": [0.5, 1]},
            "success": {"conclusion": "ratio < 1", "certainty": [interim, 0.976]},
            "futility": {"conclusion": "ratio < 0.7", "below": below},
            "truth": {"target": 0.7},
            "solve": solve,
            **tables,
        }
    )


def footnote(result):
    [table] = [
        each
        for each in characteristics(result.findings).blocks
        if "meets the aims" in getattr(each, "caption", "")
    ]
    return table.note


def test_a_binding_solution_says_what_overruling_futility_costs():
    result = with_futility({"type1_error": 0.025, "binding": True}, interim=1, below=0.2)
    [row] = result.findings.rows("solved")
    overruled = 1 - row["certainty"]  # only the final analysis can succeed
    assert row["type1_error_nonbinding"] == pytest.approx(overruled, abs=1e-6)
    assert f"2.5% if stops for futility are obeyed ({overruled:.1%} if they are overruled)" in row["finding"]
    assert "only if stops for futility are obeyed" in footnote(result)
    assert any("the stated design's type I error is 2.4%" in each.text for each in result.findings.sentences)


def test_a_solution_that_does_not_count_on_futility():
    result = with_futility({"type1_error": 0.025})
    assert result.findings.rows("solved")[0]["finding"].endswith("to 2.5%.")
    assert "futility ignored" in footnote(result)


def test_an_overlap_that_only_the_search_meets_names_its_size():
    # The interim's boundaries meet where its standard error, √(8 / events), is this.
    se = -np.log(0.7) / (stats.norm.ppf(0.997) + stats.norm.ppf(0.9))
    with pytest.raises(InputError, match=r"at least 10.0% .* power of 90% out of reach") as refusal:
        with_futility({"power": 0.9})
    named = re.search(r"overlap with the ([\d,]+) events", str(refusal.value))[1]
    assert int(named.replace(",", "")) == pytest.approx(8 / se**2, abs=2)


def test_futility_is_blamed_only_if_it_leaves_too_few_trials():
    with pytest.raises(InputError, match=r"no size reaches .* futility alone stops at least 20.0%"):
        with_futility({"power": 0.9}, interim=1, below=0.2)
    with pytest.raises(
        InputError, match=r"overlap with the certainties .* Lower the limit for futility there"
    ):
        with_futility({"type1_error": 0.4})
