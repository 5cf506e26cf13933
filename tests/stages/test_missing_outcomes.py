"""Tipping points of missing outcomes, against closed forms and SciPy's beta distribution."""

import numpy as np
import pytest
from scipy import optimize, stats

import counterprior


def binary(**arms):
    """Each arm's events, non-events and missing."""
    rows = [
        (arm, y)
        for arm, counts in arms.items()
        for y, n in zip((1, 0, None), counts, strict=True)
        for _ in range(n)
    ]
    return dict(zip(("arm", "y"), map(list, zip(*rows, strict=True)), strict=True))


FIFTH_LOST = binary(Drug=(30, 130, 40), Placebo=(54, 126, 20))


def test_the_odds_ratio_that_tips_two_risks():
    result = counterprior.arms(FIFTH_LOST, better="lower", priors={"Uniform": {"arm": "beta(1, 1)"}})
    drug = stats.beta(31, 131).ppf((np.arange(4000) + 0.5) / 4000)

    def excess(odds):
        mixed = 0.8 * drug + 0.2 * odds * drug / (1 - drug + odds * drug)
        return stats.beta(55, 127).sf(mixed).mean() - 0.975

    row = result.table("missing").set_index("arm").loc["Drug"]
    assert (row.missing, row.total, row.fragile) == (40, 200, True)
    assert row.value == pytest.approx(optimize.brentq(excess, 1, 10), rel=0.01)
    assert any("missing" in sentence for sentence in result.summary)
    assert result.findings.reservations


def test_the_difference_that_tips_non_inferiority():
    scores = stats.norm.ppf((np.arange(150) + 0.5) / 150)
    data = {"arm": ["Drug"] * 200 + ["Placebo"] * 150, "y": [*(10 + scores), *[None] * 50, *(10 + scores)]}
    result = counterprior.arms(
        data, better="higher", margin=0.6, likelihoods="normal(sigma=1)", priors="flat()"
    )
    (row,) = result.table("missing").itertuples()
    assert row.value == pytest.approx(-(0.6 - 1.959964 * np.sqrt(2 / 150)) / 0.25, rel=0.01)
    assert not row.fragile
    assert not result.findings.reservations


def test_counting_the_other_outcome_inverts_the_odds_ratio():
    found = [
        counterprior.arms(data, better=better).table("missing").set_index("arm").value
        for data, better in (
            (FIFTH_LOST, "lower"),
            (binary(Drug=(130, 30, 40), Placebo=(126, 54, 20)), "higher"),
        )
    ]
    assert (found[0] * found[1]).tolist() == pytest.approx([1, 1], rel=0.02)


def test_a_few_missing_cannot_tip_a_large_effect():
    result = counterprior.arms(binary(Drug=(10, 190, 2), Placebo=(80, 120, 1)), better="lower")
    assert set(result.table("missing").status) == {"never tips"}
    assert result.table("missing_map").holds.all()


def test_among_several_arms_any_rival_counts():
    data = binary(Placebo=(90, 110, 0), Low=(52, 148, 0), High=(24, 76, 100))
    row = counterprior.arms(data, better="lower").table("missing").iloc[0]
    assert (row.claim, row.arm, row.needed, row.fragile) == ("High is best", "High", 0.5, True)
    # The arm's risk reaches Low's 26% when its missing half has 28%.
    assert row.value == pytest.approx((28 / 72) / (24 / 76), rel=0.03)


def test_nothing_is_said_when_nothing_is_missing():
    result = counterprior.arms(binary(Drug=(30, 130, 0), Placebo=(54, 126, 0)), better="lower")
    assert "missing" not in result.findings.tables
