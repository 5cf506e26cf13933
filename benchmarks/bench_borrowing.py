"""Priors from earlier studies, and designs, beside RBesT 1.9-0, an R package and so a stated baseline."""

import numpy as np
from harness import Comparison, best_time

import counterprior
from counterprior.borrowing import meta_analytic_predictive, read_history
from counterprior.distributions import Beta, HalfNormal, Mixture, Normal
from counterprior.simulation.design.arms import BinaryArm, Criterion, NormalArm
from counterprior.simulation.design.boundary import Design

SPONDYLITIS = {"events": [23, 12, 19, 9, 39, 6, 9, 10], "n": [107, 44, 51, 39, 139, 20, 78, 35]}
RISK = Mixture([0.6, 0.3, 0.1], [Beta(19, 58), Beta(3.5, 9.5), Beta(35, 120)])
MEAN = Mixture([0.56, 0.24, 0.2], [Normal(-50, 10), Normal(-47, 35), Normal(-50, 88)])


def measure():
    def predictive():
        return meta_analytic_predictive(read_history(SPONDYLITIS), Normal(0, 2), HalfNormal(1)).protocol

    task = "Predictive prior from 8 arms, with its mixtures"
    yield Comparison(task, best_time(predictive), "RBesT", 3.0, faster=30, stated=True)

    binary = Design(BinaryArm(Beta(1, 1), 60), BinaryArm(RISK, 30), [Criterion(0, 0.975)])
    arms = NormalArm(Normal(-50, 880), 88 / 40**0.5), NormalArm(MEAN, 88 / 20**0.5)
    curves = {
        "binary, 60 against 30": (binary, np.linspace(0.05, 0.7, 50), 0.36),
        "normal, 40 against 20": (
            Design(*arms, [Criterion(0, 0.975, above=False)]),
            np.linspace(-130, 30, 50),
            1.3,
        ),
    }
    for name, (design, truth, peer) in curves.items():
        ours = best_time(lambda design=design, truth=truth: design.chance_of_success(truth, truth))
        yield Comparison(
            f"50-point curve with its boundary: {name}", ours, "RBesT", peer, faster=10, stated=True
        )

    plan = {
        "design": {"outcome": "binary", "treatment": {"n": 1000}, "control": {"n": 1000}},
        "priors": {"Robust": f"robust({RISK}, beta(1, 1))"},
        "success": {"conclusion": "difference > 0"},
        "truth": {"target": 0.05},
    }
    looks = {
        "design": {
            "outcome": "binary",
            "treatment": {"n": 500},
            "control": {"n": 500},
            "looks": [0.2, 0.4, 0.6, 0.8, 1],
        },
        "priors": plan["priors"],
        "success": {"conclusion": "difference > 0", "certainty": 0.99},
        "futility": {"predictive_below": 0.1},
        "truth": {"control": {"from": 0.05, "to": 0.7, "points": 50}, "target": 0.1},
    }
    task = "Five looks at binary arms of 500, over 50 true values, with and without borrowing"
    yield Comparison(task, best_time(lambda: counterprior.design(looks), repeats=3), "limit", 2.0, within=1)
    task = "A whole design, with and without borrowing: binary arms of 1,000"
    yield Comparison(task, best_time(lambda: counterprior.design(plan), repeats=3), "limit", 2.0, within=1)
