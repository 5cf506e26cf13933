"""One verdict, made from all the tables, and a summary that never contradicts them or itself.

certolizumab.csv is from NICE DSU Technical Support Document 3. The other data are made up.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.commands.run import STAGES
from counterprior.findings import Findings, Part

CASES = Path(__file__).parents[1] / "cases" / "verdicts"
REASSURANCE = ("the data decide", "is stable", "give much the same", "priors agree", "likelihoods agree")


def said(result):
    return " ".join(result.summary)


def outcome(result):
    return result.tables["overall_verdict"][0]


def test_the_data_never_decide_what_the_priors_move():
    result = counterprior.network(CASES / "certolizumab.csv", better="higher")
    moved = result.table("prior_dependence").query("shift > 0.25 or width_ratio > 1.25").quantity
    assert len(moved) == 21
    assert "the data decide" not in set(result.table("verdicts").query("quantity in @moved").verdict)
    assert "the data decide" not in " ".join(result.summary + result.details)
    assert_coherent(result)


def test_the_clear_effects_of_a_network_are_named_though_they_rank_last():
    result = counterprior.network(CASES / "two-harmful-drugs.csv", effects="common", better="lower")
    assert re.search(r"harm for E at .* and D at .*; no clear difference for A, B and C\.", result.summary[0])
    assert "best" not in said(result) and "likeliest" not in said(result)
    assert outcome(result)["verdict"] == "survives" and "the data decide" in said(result)


def test_a_decision_is_not_stable_without_the_prior_that_could_reverse_it(tmp_path):
    pd.DataFrame({"b": np.random.default_rng(1).normal(-0.7, 0.25, 4000)}).to_csv(
        tmp_path / "b.csv", index=False
    )
    (tmp_path / "a.toml").write_text(
        'evidence = { kind = "draws", files = "b.csv", fitted_priors = { b = "normal(0, 2.5)" } }\n'
        'priors = { Moderate = { b = "normal(0, 1)" }, Registry = { b = "normal(0.4, 0.1)" } }\n'
        'decision.utility = { treat = "-1000 * b - 200", withhold = "0" }\n'
    )
    result = counterprior.run(tmp_path / "a.toml")
    (row,) = result.tables["decision_verdict"]
    assert row["verdict"] == "not established" and "Registry" in row["note"]
    assert 'not established, because there is no reliable result under the prior "Registry"' in said(result)
    assert (
        result.summary[-1] == 'Next, refit the model under the prior "Registry", and give its draws as files.'
    )
    assert_coherent(result)


def test_every_prior_that_says_not_to_fund_is_named():
    result = counterprior.example("cost-effectiveness")
    assert '"Standard" is most cost-effective under the priors "Sceptical" and "Wide heterogeneity"' in said(
        result
    )
    assert "between-study SD" not in said(result)
    assert_coherent(result)


def test_a_shared_prior_that_matters_is_said_never_to_have_been_varied():
    studies = pd.DataFrame({"study": ["A", "B"], "y": [-1.5, -1.4], "se": [0.2, 0.2]})
    priors = {
        name: {"effect": f"normal(0, {sd})", "tau": "half_normal(0.2)"} for name, sd in (("P", 10), ("Q", 5))
    }
    result = counterprior.meta(studies, measure="MD", better="lower", priors=priors)
    assert "The prior on the between-study SD (τ) was never varied." in said(result)
    assert "tau" in outcome(result)["not_varied"]


def test_the_liver_example_varies_its_prior_on_heterogeneity():
    assert "tau" not in (outcome(counterprior.example("liver"))["not_varied"] or "")


def test_no_decision_is_stable_if_no_likelihood_fits():
    rng = np.random.default_rng(2)
    y = rng.normal(size=120) + np.repeat([0, 8], 60)
    y[[0, 60]] += 12
    frame = pd.DataFrame({"arm": np.repeat(["Placebo", "Drug"], 60), "y": y})
    result = counterprior.arms(frame, better="higher", likelihoods={"Normal": "normal()"})
    assert result.tables["decision_verdict"][0]["verdict"] == "not established"
    assert "no likelihood that was tried fits the data" in said(result)


def test_a_kind_can_withhold_reassurance(monkeypatch):
    def trial():
        return counterprior.trial(
            "HR 0.7 (95% CI 0.65-0.76)", better="lower", priors=["normal(0, 5)", "normal(0, 9)"]
        )

    assert "the data decide" in said(trial())

    def doubt(sweep, findings):
        findings.withhold("effect", "half were lost", "Next, trace them.")

    monkeypatch.setattr("counterprior.commands.run.STAGES", (*STAGES, doubt))
    result = trial()
    assert (
        "not established, because half were lost" in said(result)
        and result.summary[-1] == "Next, trace them."
    )
    assert {row["verdict"] for row in result.tables["verdicts"]} == {"not available"}
    assert_coherent(result)


def test_a_design_gives_the_priors_worth_and_power_with_its_effect():
    summary = said(counterprior.example("historical-design"))
    assert "is worth 5.6 to 103 patients" in summary and "for a true risk difference of 25.0%" in summary
    assert "Borrowing raises the type I error." in summary and len(summary.split()) <= 150


def test_what_does_not_fit_is_kept_and_a_warning_is_pointed_to():
    findings, sentences = Findings("", "trial"), [f"{'word ' * 59}{place}." for place in range(4)]
    for sentence in sentences:
        findings.say(sentence, Part.WARNING)
    assert findings.summary == [*sentences[:2], "See the details for further warnings."]
    assert findings.details == sentences[2:]


def assert_coherent(result):
    summary, tables = said(result), result.tables
    everything = " ".join([summary, *result.details])
    assert len(summary.split()) <= 150 and result.summary[-1].startswith("Next, ")
    assert not re.search(r"\bnan\b|\bNone\b|  |enthusiast who", everything)

    movement = {row["quantity"]: row for row in tables["movement"]}
    primary = tables["fit"][0]
    for row in tables.get("verdicts", ()):
        own = movement.get(row["quantity"])
        if row["verdict"] == "the data decide":
            assert not (own["priors_move"] or own["conclusion_changes"])
            # From the posterior table itself, and not from the verdict's reading of it.
            rows = result.findings.rows("posterior", quantity=row["quantity"], likelihood=row["likelihood"])
            widths, medians = [r["upper"] - r["lower"] for r in rows], [r["median"] for r in rows]
            assert not rows or (max(widths) <= 1.25 * min(widths) and np.ptp(medians) <= 0.25 * rows[0]["sd"])
        if own and (row["prior"], row["likelihood"]) == (primary["prior"], primary["likelihood"]):
            assert own["verdict"] == row["verdict"]
    subjects = re.findall(
        r"(?:^|\. )For ([^.]+?), (?:the data decide|the prior decides|prior and data both)", everything
    )
    assert len(subjects) == len(set(subjects))

    first = outcome(result)
    if "the data decide" in summary:
        assert all(row["verdict"] == "the data decide" for row in movement.values() if row["main"])
        assert not re.search(
            "depends? on|decision changes|not established, because|move .* noticeably:", summary
        )
    if not all(row["reliable"] for row in tables["fit"]):
        assert first["verdict"] != "survives" and not any(words in summary for words in REASSURANCE)
    if first["verdict"] == "not established":
        assert "not established" in summary and "is stable" not in summary
    for row in tables["overall_verdict"][:1]:
        for pair in row["dissenting"].split("; ") if row["dissenting"] else ():
            assert any(f'"{name}"' in summary for name in pair.split(" / "))
        if row["about"] == "conclusion":
            chances = result.findings.rows("probability", statement=row["statement"], reliable=True)
            answers = {each["probability"] >= result.provenance["certainty"] for each in chances}
            assert row["verdict"] == "not established" or (len(answers) > 1) == bool(row["dissenting"])
    if "is stable" in summary:
        assert tables["decision_verdict"][0]["verdict"] == "stable"
        assert len({row["winner"] for row in tables["winners"] if row["compared"]}) == 1


def random_analysis(kind, rng):
    effect, better = rng.normal(0, 0.6), str(rng.choice(["lower", "higher"]))
    size = int(rng.choice([15, 60, 2000]))

    def priors():
        return {
            f"P{i}": f"normal({rng.normal(0, 0.2):.2f}, {rng.choice([0.2, 1, 10])})"
            for i in range(rng.integers(1, 4))
        }

    def events(shift):
        return int(rng.binomial(size, 1 / (1 + np.exp(1 - shift))))

    if kind == "trial":
        counts = f"{events(effect)}/{size} vs {events(0)}/{size}"
        return counterprior.trial(counts, measure="OR", better=better, priors=priors())
    if kind == "single_arm":
        stated = {f"P{i}": f"beta({rng.integers(1, 9)}, {rng.integers(1, 30)})" for i in range(2)}
        return counterprior.single_arm(events(effect), size, priors=stated)
    if kind == "linear":
        return counterprior.linear(["a"], [[1]], [effect], [size**-0.5], priors=priors(), better=better)
    if kind == "draws":
        draws = pd.DataFrame({"b": rng.normal(effect, size**-0.5, 2000)})
        stated = {name: {"b": text} for name, text in priors().items()}
        return counterprior.draws(
            draws, fitted_priors={"b": "normal(0, 10)"}, priors=stated, conclusion="b < 0"
        )
    if kind == "arms":
        y = rng.standard_t(4, 60) + np.repeat([0, effect, 2 * effect], 20)
        return counterprior.arms(
            pd.DataFrame({"arm": np.repeat(["Placebo", "A", "B"], 20), "y": y}), better=better
        )
    drugs = "AAA" if kind == "meta" else "AABC"
    rows = [
        {"study": f"S{place}", "treatment": arm, "events": events(shift), "n": size}
        for place, drug in enumerate(drugs)
        for arm, shift in (("Placebo", 0), (drug, rng.normal(effect, 0.2)))
    ]
    return getattr(counterprior, kind)(pd.DataFrame(rows), measure="OR", better=better)


@pytest.mark.parametrize(
    ("kind", "count"),
    [
        ("trial", 12),
        ("single_arm", 8),
        ("linear", 12),
        ("draws", 10),
        ("arms", 2),
        ("meta", 3),
        ("network", 2),
    ],
)
def test_no_summary_contradicts_itself_or_a_table(kind, count):
    for seed in range(count):
        assert_coherent(random_analysis(kind, np.random.default_rng(seed)))
