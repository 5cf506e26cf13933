"""An efficacy is shown as one, and thresholds may be in the unit in which a result is printed."""

import pytest

import counterprior
from counterprior.api.typed import call_with, read_number
from counterprior.errors import Ambiguous

VACCINE = "Vaccine efficacy was 60% (95% CI 20 to 80)"
FLAT = {"priors": ["flat()"]}


def statements(result):
    return {row["title"]: row["statement"] for row in result.findings.rows("probability")}


def test_an_efficacy_is_shown_as_one(tmp_path):
    result = counterprior.trial(VACCINE, **FLAT)
    # Under a flat prior the posterior is the published interval.
    assert (
        "the vaccine efficacy is 60.0% (95% credible interval 20.0% to 80.0%)" in result.findings.summary[0]
    )
    result.save(tmp_path / "report.html")
    assert "60.0% (20.0% to 80.0%)" in (tmp_path / "report.html").read_text("utf-8")
    for better in "higher", "lower":
        assert statements(counterprior.trial(VACCINE, better=better, **FLAT))["Any benefit"] == "ratio < 1"


@pytest.mark.parametrize(
    ("text", "key", "typed", "bound"),
    [
        (VACCINE, "meaningful", "30%", "ratio < 0.7"),
        (VACCINE, "meaningful", "60", "ratio < 0.4"),
        (VACCINE, "meaningful", "0.7", "ratio < 0.7"),
        (VACCINE, "margin", "-10%", "ratio < 1.1"),
        ("difference, 2.1 percentage points (95% CI -3.1 to 7.3)", "margin", "10", "effect < 0.1"),
        ("difference 2.1% (95% CI -3.1 to 7.3)", "margin", "10", "effect < 0.1"),
        ("difference 2.1% (95% CI -3.1 to 7.3)", "margin", "10%", "effect < 0.1"),
        ("44/124 vs 40/125 (risk difference 3.5%)", "margin", "10", "effect < 0.1"),
        ("HbA1c mean difference 0.1% (95% CI -0.1 to 0.3)", "margin", "0.4%", "effect < 0.4"),
    ],
)
def test_thresholds_in_the_results_own_unit(text, key, typed, bound):
    result = call_with(
        counterprior.trial, {"result": text, key: read_number(typed), "better": "lower", **FLAT}
    )
    assert statements(result)["Non-inferiority" if key == "margin" else "Meaningful benefit"] == bound


def test_what_the_unit_leaves_open_is_asked():
    with pytest.raises(Ambiguous, match=r'"ratio < 0\.7".*margin=1\.3'):
        counterprior.trial(VACCINE, margin=30)
    with pytest.raises(Ambiguous, match=r"margin=0\.02, meaningful=-0\.003"):
        counterprior.trial("RD 0.2% (95% CI -1.4 to 1.8)", better="lower", margin=2, meaningful=-0.3)


def test_only_the_picked_results_words_count():
    text = "Survival was longer (HR 0.70; 95% CI 0.55 to 0.89), and discharge came sooner (HR 1.30; 1.10 to 1.54)."
    assert statements(counterprior.trial(text, pick=2, better="higher", **FLAT))["Any benefit"] == "ratio > 1"
    with pytest.raises(Ambiguous, match='better="lower"'):
        counterprior.trial(text, pick=1, better="higher")
