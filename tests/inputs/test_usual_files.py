"""Files and numbers as other tools and people write them give what the clean ones do."""

import numpy as np
import pandas as pd
import pytest

from counterprior.errors import InputError
from counterprior.inputs.draws import read_draws
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.pasted import read_result
from counterprior.inputs.pasted.names import is_control, names_compared

DRAWS = np.random.default_rng(0).normal(size=(3, 60)).round(5)
WIDE = pd.DataFrame(
    {"Iteration": np.tile(range(30), 2), "Chain": np.repeat([1, 2], 30), "a": DRAWS[0], "b[1,2]": DRAWS[1]}
)
RISKS = "risk difference 2.3% (95% CI -1.0% to 5.6%)"


@pytest.mark.parametrize(
    "text",
    [
        "study,tdeath,tnodeath,cdeath,cnodeath\nA,12,98,21,87",
        "study,xt,nt,xc,nc\nA,12,110,21,108",
        "Study,Drug %,Drug N,Placebo %,Placebo N\nA,10.9,110,19.4,108",
        "Study,Placebo (%),Placebo n,Aspirin (%),Aspirin n\nA,19%,108,11%,110",
        "Study,Exercise,,Usual care,\n,Events,Total,Events,Total\nA,12,110,21,108",
        "Trial,Arm,Patients,Strokes\nA,Placebo,108,21\nA,Drug,110,12",
    ],
)
def test_usual_layouts_give_the_counts(text, tmp_path):
    (path := tmp_path / "studies.csv").write_text(text + "\n")
    studies = read_studies(path)
    arms = zip(studies.labels("treatment"), studies.counts("events"), studies.counts("n"), strict=True)
    assert {(is_control(name), events, n) for name, events, n in arms} == {(True, 21, 108), (False, 12, 110)}


def test_a_percentage_that_no_count_gives_is_refused():
    with pytest.raises(InputError, match="no number of patients"):
        read_studies({"Study": ["A"], "Drug %": [12.3], "Drug N": [20], "Placebo %": [15], "Placebo N": [20]})


def test_long_draws_are_the_wide_ones(tmp_path):
    long = WIDE.melt(["Iteration", "Chain"], var_name="Parameter").sample(frac=1, random_state=1)
    long.to_csv(path := tmp_path / "long.csv", index=False)
    for source in path, long:
        saved = read_draws(source)
        assert list(saved.chain_lengths) == [30, 30]
        for name in "a", "b[1,2]":
            assert np.array_equal(saved.values(name), WIDE[name])
    with pytest.raises(InputError, match="the same draws"):
        read_draws(long[1:])


def test_the_log_densities_of_sas_are_not_variables():
    saved = read_draws(WIDE.assign(LogPrior=DRAWS[1], LogLike=DRAWS[2], LogPost=DRAWS[1] + DRAWS[2]))
    assert list(saved.names) == ["a", "b[1,2]"]
    assert saved.log_likelihood.total == pytest.approx(DRAWS[2])


def test_an_outcome_is_not_an_arm():
    assert names_compared("difference in FEV1 vs placebo ").first is None
    assert names_compared("difference in FEV1 with tiotropium vs placebo ").first == "tiotropium"


def test_means_and_sds_are_pointed_to_the_options_for_arms():
    with pytest.raises(InputError, match=r"--treatment .* --control"):
        read_result("mean (SD) PHQ-9 was 11.4 (5.9) in the waiting list group and 8.7 (5.2) in the CBT group")


def test_percentages_are_hundredths(command_json):
    typed, plain = (
        command_json("trial", RISKS, "--better", "lower", "--margin", margin, "--certainty", certainty)
        for margin, certainty in (("5%", "95%"), ("0.05", "0.95"))
    )
    assert typed["tables"] == plain["tables"]


def test_a_percentage_of_a_measurement_is_asked_about(command):
    status, _, error = command("trial", "MD -12.4 (95% CI -13.4 to -11.5)", "--meaningful", "-5%")
    assert status == 2
    assert error.strip().endswith("--meaningful -5.")
