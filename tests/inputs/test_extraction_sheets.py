"""Extraction sheets give the clean table's effects, or a question whose advice gives them."""

import shlex

import numpy as np
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts import read_studies
from counterprior.options import conditions, definitions

COUNTS = "study,ai,n1i,ci,n2i\nA,9,120,15,118\nB,4,60,7,61\n"
ARMS = "study,treatment,events,n\nA,Drug,9,120\nA,Placebo,15,118\nB,Drug,4,60\nB,Placebo,7,61\n"
MEANS = (
    "study,treatment,n,mean,sd\nA,Drug,49,4.1,2.5\nA,Placebo,41,5.3,2.6\nB,Drug,64,7,4\nB,Placebo,81,9,4.5\n"
)
RATIOS = "study,HR,lower,upper\nA,0.8,0.6,1.07\nB,0.9,0.7,1.16\n"
BY_OUTCOME = (
    "study,N drug,N control,Deaths drug,Deaths control,MI drug,{}\nA,120,118,1,2,9,15\nB,60,61,3,5,4,7\n"
)
SURVIVAL = "study,OS HR,OS 95% CI,PFS HR,PFS 95% CI\nA,0.8,0.6-1.07,1,0.5-2\nB,0.9,0.7-1.16,2,1-4\n"


def beside(text, header, *cells):
    return "\n".join(map(",".join, zip(text.splitlines(), (header, *cells), strict=True))) + "\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "studies.csv").write_text(text, encoding="utf-8")
        return tmp_path / "studies.csv"

    return save


@pytest.fixture
def read(saved):
    def studies(text, typed=""):
        words, given = shlex.split(typed), {"--column": [], "--where": [], "--measure": [None]}
        for flag, value in zip(words[::2], words[1::2], strict=True):
            given[flag].append(value)
        columns, where = definitions(given["--column"]), conditions(given["--where"])
        return read_studies(saved(text), columns, given["--measure"][-1], where=where)

    return studies


def assert_same(found, clean):
    assert (found.labels("study"), found.measure) == (clean.labels("study"), clean.measure)
    for name in clean.headers.keys() - {"study", "treatment"}:
        np.testing.assert_allclose(found.numbers(name, True), clean.numbers(name, True))


CLEAR = {
    "n and N": ("study,Drug n,Drug N,Control n,Control N\nA,9,120,15,118\nB,4,60,7,61\n", "", COUNTS),
    "n and N of each arm": (ARMS.replace("events,n", "n,N"), "", ARMS),
    "counts with percentages": (
        "study,Drug n (%),Drug N,Control n (%),Control N\nA,9 (7.5),120,15 (12.7),118\nB,4 (6.7%),60,7 (11%),61\n",
        "",
        COUNTS,
    ),
    "events with percentages": (
        "study,treatment,Events (%),n\nA,Drug,9 (7.5),120\nA,Placebo,15 (12.7),118\nB,Drug,4 (6.7),60\n"
        "B,Placebo,7 (11.5),61\n",
        "",
        ARMS,
    ),
    "other layouts' names": (SURVIVAL, '--column "HR = OS HR" --column "95% CI = OS 95% CI"', RATIOS),
    "events and the others": (
        "study,a_ho,a_no_ho,b_ho,b_no_ho\nA,9,111,15,103\nB,4,56,7,54\n",
        '--column "events treatment = a_ho" --column "nonevents treatment = a_no_ho" '
        '--column "events control = b_ho" --column "nonevents control = b_no_ho"',
        COUNTS,
    ),
    "a spread whose kind each row gives": (
        "study,treatment,n,mean,spread,Dispersion type\nA,Drug,49,4.1,2.5,SD\nA,Placebo,41,5.3,2.6,SD\n"
        "B,Drug,64,7,0.5,SEM\nB,Placebo,81,9,0.5,SEM\n",
        '--column "sd = spread"',
        MEANS,
    ),
    "spreads that were converted": (beside(MEANS, "Original dispersion", "SD", "SD", "SE", "SE"), "", MEANS),
    "a statistic of the patients": (
        beside(MEANS, "Age statistic", "mean", "mean", "median", "median"),
        "",
        MEANS,
    ),
    "sleep efficiency": (beside(MEANS, "Outcome", *["SE"] * 4), "", MEANS),
    "notes under the last column": (
        beside(COUNTS, "risk", "high risk", "low risk")
        + ",,,,,\n,,,,,To make a plot:\n,,,,,Copy the rows of data\n",
        "",
        COUNTS,
    ),
    "a value in quotes": (
        beside(COUNTS + "C,1,30,2,33\n", "risk", "'<30%'", "'<30%'", "'>40%'"),
        "--where \"risk = '<30%'\"",
        COUNTS,
    ),
    "a sign that tells values apart": (
        beside(COUNTS + "C,1,30,2,33\n", "subgroup", "HER2+", "HER2+", "HER2-"),
        '--where "subgroup = HER2+"',
        COUNTS,
    ),
    "every row included": (beside(COUNTS, "Include", "yes", "Y"), "", COUNTS),
    "counts of patients excluded": (beside(COUNTS, "Excluded", "1", "12"), "", COUNTS),
}


@pytest.mark.parametrize(("text", "typed", "clean"), CLEAR.values(), ids=CLEAR)
def test_a_clear_sheet_needs_no_question(read, text, typed, clean):
    assert_same(read(text, typed), read(clean))


# The table, the options given from the start, the reading to choose, and the clean table.
ASKED = {
    "one arm's column": (
        BY_OUTCOME.format("MI control"),
        '--column "events drug = MI drug"',
        "the columns that match it",
        COUNTS,
    ),
    "a mean without its SD": (
        "study,treatment,n,change_mean,change_sd,mean,sd\nA,Drug,49,4.1,2.5,50,9\nA,Placebo,41,5.3,2.6,51,8\n"
        "B,Drug,64,7,4,60,7\nB,Placebo,81,9,4.5,61,9\n",
        '--column "mean = change_mean"',
        "the columns that match it",
        MEANS,
    ),
    "a ratio without its limits": (
        "study,Adjusted HR,Adjusted lower,Adjusted upper,HR,lower,upper\nA,0.8,0.6,1.07,0.8,0.5,1.28\n"
        "B,0.9,0.7,1.16,0.9,0.6,1.35\n",
        '--column "estimate = Adjusted HR"',
        "the columns that match it",
        RATIOS,
    ),
    "limits in one column": (SURVIVAL, "", '"os"', RATIOS),
    "a unit after the time": (
        beside(COUNTS, "week", "12", "12 wks"),
        '--where "week = 12"',
        "one thing",
        COUNTS,
    ),
    "words in another order": (
        beside(COUNTS, "outcome", "All-cause mortality", "Deaths (all cause)*"),
        '--where "outcome = all-cause mortality"',
        "one thing",
        COUNTS,
    ),
    "a row that is not included": (
        beside(COUNTS + "C,1,30,2,33\n", "Include in MA", "yes", "yes", "no"),
        "",
        "the other rows",
        COUNTS,
    ),
    "a row that is excluded": (
        beside(COUNTS + "C,1,30,2,33\n", "exclude", "", "", "1"),
        "",
        "the other rows",
        COUNTS,
    ),
    "two drugs in one study": (
        beside(COUNTS + "A,1,30,2,33\n", "treatment", "toci", "toci", "sari"),
        "",
        '"toci"',
        COUNTS,
    ),
    "two sizes of one arm": (beside(COUNTS, "Control N", "130", "70"), "", '"n2i"', COUNTS),
    "t1 against t2": (
        "study,t1,t2,logHR,se\nA,Drug,Placebo,0.8,0.2\nB,Drug,Placebo,1.1,0.3\n",
        "",
        "t1 against t2",
        "study,logHR,se\nA,0.8,0.2\nB,1.1,0.3\n",
    ),
    "t2 against t1": (
        "study,t1,t2,logHR,se\nA,Placebo,Drug,0.8,0.2\nB,Placebo,Drug,1.1,0.3\n",
        "",
        "t2 against t1",
        "study,logHR,se\nA,0.8,0.2\nB,1.1,0.3\n",
    ),
}


@pytest.mark.parametrize(("text", "typed", "reading", "clean"), ASKED.values(), ids=ASKED)
def test_the_advice_gives_the_clean_table(read, text, typed, reading, clean):
    with pytest.raises(Ambiguous) as asked:
        read(text, typed)
    assert_same(read(text, f"{typed} {asked.value.readings[reading]}"), read(clean))


@pytest.mark.parametrize(
    ("text", "typed", "message"),
    [
        (BY_OUTCOME.format("Infarcts"), '--column "events drug = MI drug"', 'with "Deaths control"'),
        (beside(MEANS, "Dispersion type", "SD", "SD", "SE", "SE"), "", 'row 4: "Dispersion type" says "SE"'),
        (beside(MEANS, "Statistic", "", "", "median (IQR)", "median (IQR)"), "", 'under "median"'),
        (beside(MEANS, "Notes", "", "", '"SE, not SD"', ""), "", "row 4"),
        (
            "study,ai,n1i,ci,n2i\nDeath,,,,\nA,9,120,15,118\nBleeding,,,,\nB,4,60,7,61\n",
            "",
            "Are these headings",
        ),
        (
            "study,Drug n (%),Drug N,Control n (%),Control N\nA,9 (7.5),120,15 (12.7),118\n"
            "B,4 (6.7),60,7 (11.5),61\nC,30 (3.0),100,9 (9.0),100\n",
            "",
            "row 4.*do not give the 3",
        ),
        (SURVIVAL, '--column "HR = OS HR" --column "95% CI = OS 95% CI" --measure OR', "Change one"),
        (RATIOS.replace("HR", "OS"), '--column "HR = OS" --measure OR', "named as HR"),
        ("study,events drug,events control,size A,size B\nA,9,15,120,118\n", "", "n treatment = HEADER"),
        ("study,treatment,dose_mg,n\nA,Drug,5,120\nA,Placebo,0,118\n", "", "each arm needs"),
    ],
)
def test_a_sheet_that_contradicts_itself_gives_no_answer(read, text, typed, message):
    with pytest.raises(InputError, match=message):
        read(text, typed)


def test_studies_lost_to_a_like_value_are_named(read):
    text = beside(
        COUNTS + "C,1,30,2,33\nD,2,40,3,44\n", "outcome", "death", "death", "cardiac death", "stroke"
    )
    (note,) = read(text, '--where "outcome = death"').notes
    assert '"C" ("cardiac death")' in note
    assert '"D"' not in note


@pytest.mark.parametrize(
    ("header", "one", "other"),
    [
        ("Higher is better", "no", "yes"),
        ("Reversed", "", "yes"),
        ("Scoring", "lower = better", "higher = better"),
    ],
)
def test_scales_that_run_opposite_ways_are_asked_about(saved, header, one, other):
    path = saved(beside(MEANS, header, one, one, other, other))
    with pytest.raises(Ambiguous, match="do not all run the same way") as asked:
        counterprior.meta(path, measure="SMD")
    where = conditions(shlex.split(asked.value.readings["means that agree already"])[1::2])
    result = counterprior.meta(path, measure="SMD", effects="common", where=where)
    assert result.fit()["effect"].interval(0.95)[1] < 0


def test_a_study_in_another_unit_is_named(saved):
    path = saved(MEANS + "C,Drug,30,98,44\nC,Placebo,33,107,47\n")
    assert 'SDs of "C" are at least 10 times larger' in " ".join(
        counterprior.meta(path, effects="common").warnings
    )


def test_a_report_repeats_with_the_column_that_named_the_spreads(saved, tmp_path):
    text, _, _ = CLEAR["a spread whose kind each row gives"]
    result = counterprior.meta(saved(text), columns={"sd": "spread"}, effects="common")
    result.save(tmp_path / "result.json")
    saved("")
    # Inverse-variance weights by hand, with B's standard errors of 0.5.
    expected = np.average([-1.2, -2], weights=[1 / (2.5**2 / 49 + 2.6**2 / 41), 1 / 0.5])
    for each in (result, counterprior.run(tmp_path / "result.json")):
        assert np.mean(each.fit()["effect"].interval(0.5)) == pytest.approx(expected, abs=0.005)
