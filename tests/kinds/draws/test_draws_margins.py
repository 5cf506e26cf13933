"""Margins on differences, whether saved or derived."""

import numpy as np
import pytest

import counterprior
from counterprior.errors import Ambiguous

RNG = np.random.default_rng(0)
RISKS = {"p_trt": RNG.beta(22, 80, (4, 500)), "p_ctl": RNG.beta(25, 80, (4, 500))}
DERIVED = {"quantities": {"gap": "p_trt - p_ctl"}, "variables": "gap", "better": "lower"}
GAP = RISKS["p_trt"] - RISKS["p_ctl"]


def test_a_derived_quantity_may_be_the_effect():
    found = counterprior.draws(RISKS, margin=0.05, **DERIVED).table("probability").probability[0]
    assert found == pytest.approx(np.mean(GAP < 0.05), abs=1e-3)


def test_a_margin_far_beyond_every_draw_is_asked_about():
    with pytest.raises(Ambiguous, match=r"margin=0\.05"):
        counterprior.draws({"rd": GAP}, better="lower", margin=5)
    with pytest.raises(Ambiguous, match=r"margin=0\.05"):
        counterprior.draws(RISKS, margin=5, scales={"gap": "identity"}, **DERIVED)
