"""Costs and a willingness to pay in different units."""

import pytest

import counterprior


@pytest.mark.parametrize(
    ("cost", "threshold", "warned"),
    [(9000, 30, True), (9, 30_000, True), (9000, 30_000, False), (9, 30, False)],
)
def test_thousands_on_one_side_alone_are_pointed_out(cost, threshold, warned):
    decision = {
        "cost": {"Old": 0, "New": cost},
        "effect": {"Old": 0, "New": "effect"},
        "willingness_to_pay": threshold,
    }
    result = counterprior.trial(estimate=0.5, se=0.1, measure="MD", better="higher", decision=decision)
    assert any("in thousands" in warning for warning in result.warnings) == warned
