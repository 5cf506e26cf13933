"""On default settings, how the arms are named and ordered, and which outcome is counted, cannot turn a conclusion."""

import numpy as np
import pytest

import counterprior
from counterprior import Ambiguous

NAMES = [
    ("Drug", "Placebo"),
    ("Zinc", "usual care"),
    ("aspirin", "no aspirin"),
    ("1", "0"),
    ("Apixaban", "Warfarin"),
]
NO_CHECKS = {"checks": {"run": False}}


def benefit(result):
    return result.findings.rows("probability", title="Any benefit")[0]["probability"]


def from_sentence(arms, **keys):
    halves = [f"{sum(events)} of {sum(n)} patients in the {name} group" for name, events, n in arms]
    return benefit(
        counterprior.trial(f"The outcome occurred in {' and '.join(halves)}", measure="OR", **keys)
    )


def rows_of(arms):
    rows = [(f"S{i}", name, events[i], n[i]) for i in range(3) for name, events, n in arms]
    return dict(zip(("study", "treatment", "events", "n"), map(list, zip(*rows, strict=True)), strict=True))


def from_meta(arms, **keys):
    return benefit(counterprior.meta(rows_of(arms), measure="OR", consistency="none", **keys))


def from_network(arms, **keys):
    result = counterprior.network(rows_of(arms), measure="OR", consistency="none", **keys)
    below = float(result.fit()[result.tables["posterior"][0]["quantity"]].cdf(0))
    return below if keys["better"] == "lower" else 1 - below


def from_arms(arms, **keys):
    names, events, n = zip(*((name, sum(events), sum(n)) for name, events, n in arms), strict=True)
    result = counterprior.arms({"arm": list(names), "events": list(events), "n": list(n)}, **keys)
    treated = result.tables["differences"][0]["arm"]
    return result.findings.rows("decision", action=treated)[0]["p_best"]


@pytest.mark.parametrize("analyse", [from_sentence, from_meta, from_network, from_arms])
@pytest.mark.parametrize("seed", range(len(NAMES)))
def test_the_answer_is_mirrored_or_asked_about(analyse, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(20, 400, (2, 3)) * rng.choice([1, 4], (2, 1))
    events = rng.binomial(n, rng.choice([0.02, 0.3, 0.9]) * rng.uniform(0.8, 1.1, (2, 1)))

    def chance(names, counted=events, order=1, better="lower"):
        arms = list(zip(names, counted.tolist(), n.tolist(), strict=True))[::order]
        return analyse(arms, better=better, **NO_CHECKS)

    expected, names = chance(NAMES[0]), NAMES[seed]
    if names == ("Apixaban", "Warfarin"):
        for order in 1, -1:
            with pytest.raises(Ambiguous, match="control"):
                chance(names, order=order)
        return
    found = [
        chance(names),
        chance(names, order=-1),
        1 - chance(names[::-1]),
        chance(names, n - events, better="higher"),
    ]
    assert found == pytest.approx([expected] * 4, abs=0.005)


@pytest.mark.parametrize("events", [0, 2, 17])
def test_one_arm_mirrors_when_the_other_outcome_is_counted(events):
    def chance(count, **keys):
        return counterprior.single_arm(count, 25, **keys, **NO_CHECKS).tables["probability"][0]["probability"]

    assert chance(events, better="lower", target=0.2) == pytest.approx(
        chance(25 - events, better="higher", target=0.8)
    )


def test_draws_and_linear_models_mirror_with_the_sign():
    values = np.random.default_rng(0).normal(0.3, 0.2, (4, 500))
    for sign, better in (1, "higher"), (-1, "lower"):
        fitted = counterprior.draws(
            {"b": sign * values}, fitted_priors={"b": "flat()"}, scales={"b": "identity"}, better=better
        )
        linear = counterprior.linear(["b"], [[1]], [sign * 0.3], [0.04], better=better)
        assert [benefit(fitted), benefit(linear)] == pytest.approx([0.933, 0.933], abs=0.015)
