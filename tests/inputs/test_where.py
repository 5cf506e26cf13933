"""`where` keeps one outcome, analysis or subgroup, and a sheet with several is asked about."""

import shlex

import numpy as np
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.table import read_table
from counterprior.options import conditions

CLEAN = "study,treatment,events,n\nA,control,15,118\nA,treatment,9,120\nB,control,7,61\nB,treatment,4,60\n"
LONG = (
    "study,{},treatment,events,n\nA,{b},control,31,118\nA,{b},treatment,23,120\nA,{a},control,15,118\n"
    "A,{a},treatment,9,120\nB,{a},control,7,61\nB,{a},treatment,4,60\nB,{b},control,NR,61\nB,{b},treatment,17,60\n"
)
OUTCOMES = LONG.format("outcome", a="mortality", b="stroke")
REVMAN_5 = """\
Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Effect Measure,Events 1,Mean 1,SD 1,Total 1,\
Events 2,Mean 2,SD 2,Total 2,Effect Estimate,SE,CI Start,CI End,df
1,0,0,Drug against control,,,,,,,,,,,,,,,
1,1,0,Pain,CON,MD,0,,,13,0,,,13,-1.5,,-4.8,1.8,0
1,1,0,Davis,,,0,5,4.7,13,0,6.5,3.8,13,-1.5,1.68,-4.79,1.79,
1,10,0,Death,DIC,RR,18,,,300,30,,,297,0.6,,0.3,1.1,2
1,10,1,One year,,,13,,,180,22,,,179,0.59,,0.3,1.1,1
1,10,1,A,,,9,0,0,120,15,0,0,118,0.59,0.4,0.27,1.30,
1,10,1,B,,,4,0,0,60,7,0,0,61,0.58,0.6,0.18,1.88,
1,10,2,One month,,,5,,,120,8,,,118,0.61,,0.2,1.8,0
1,10,2,A,,,5,0,0,120,8,0,0,118,0.61,0.56,0.21,1.82,
"""
REVMAN_WEB = """\
Analysis group,Analysis number,Analysis name,Subgroup,Study,GIV Mean,GIV SE,Experimental cases,Experimental N,\
Control cases,Control N,Mean,CI start,CI end
1,1,Stroke,,A,0,0,23,120,31,118,0.73,0.45,1.17
1,2,Death,One year,A,0,0,9,120,15,118,0.59,0.27,1.30
1,2,Death,One year,B,0,0,4,60,7,61,0.58,0.18,1.88
1,2,Death,One month,A,0,0,5,120,8,118,0.61,0.21,1.82
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "studies.csv").write_text(text, encoding="utf-8")
        return tmp_path / "studies.csv"

    return save


def arms_of(studies):
    return [studies.labels("study"), *(studies.numbers(name).tolist() for name in ("events", "n"))]


@pytest.mark.parametrize(
    ("text", "picks"),
    [
        (OUTCOMES, ["mortality"]),
        (LONG.format("Week", a=12, b=4), ["12"]),
        (LONG.format("time", a=12, b=4), ["12"]),
        (LONG.format("what was counted", a="death $1", b="bleeding"), ["death"]),
        (LONG.format("outcome", a="All-cause death", b="Cardiac death"), ["All-cause"]),
        (OUTCOMES.replace("\nA,m", "\n,m"), ["mortality"]),
        (
            "id,Endpoint,ai,n1i,ci,n2i\nA,ITT,9,120,15,118\nA,PP,8,100,14,99\nB,ITT,4,60,7,61\n",
            ["ITT"],
        ),
        (
            "study,outcome,visit,ai,n1i,ci,n2i\nA,death,late,9,120,15,118\nA,death,early,2,120,3,118\n"
            "A,stroke,late,23,120,31,118\nB,death,late,4,60,7,61\n",
            ["death", "late"],
        ),
        (REVMAN_5, ["Death", "One year"]),
        (REVMAN_WEB, ["Death", "One year"]),
    ],
)
def test_several_results_are_asked_about_and_the_answer_gives_the_clean_table(saved, text, picks):
    clean, typed = arms_of(read_studies(saved(CLEAN))), []
    for pick in picks:
        with pytest.raises(Ambiguous) as asked:
            read_studies(saved(text), where=conditions(typed))
        flag, condition = shlex.split(next(v for k, v in asked.value.readings.items() if pick in k))
        assert flag == "--where"
        typed.append(condition)
    assert arms_of(read_studies(saved(text), where=conditions(typed))) == clean


@pytest.mark.parametrize("analysis", ["1.10", "death", "1.10 Death"])
def test_revmans_analysis_goes_by_its_number_or_name_and_keeps_its_measure(saved, analysis):
    studies = read_studies(saved(REVMAN_5), where={"analysis": analysis, "subgroup": 1})
    assert (studies.measure, list(studies.lines)) == ("RR", [7, 7, 8, 8])
    assert read_studies(saved(REVMAN_5), where={"outcome": "1.1"}).measure == "MD"


def test_a_value_or_column_that_is_not_there_lists_those_that_are(saved):
    with pytest.raises(Ambiguous, match=r'no row has "death".*--where "outcome = mortality"'):
        read_table(saved(OUTCOMES), where={"outcome": "death"})
    with pytest.raises(InputError, match='Did you mean "outcome"'):
        read_table(saved(OUTCOMES), where={"outcom": "stroke"})
    with pytest.raises(InputError, match='takes "column = value"'):
        conditions(["age 65"])


def test_errors_keep_the_files_row_numbers(saved):
    with pytest.raises(InputError, match="row 8"):
        read_studies(saved(OUTCOMES), where={"outcome": "stroke"})


def test_values_match_however_they_are_typed():
    table = {"FL": ["Y", "", "Y", "N"], "week": [12.0, 12.0, 8.0, 4.0], "y": [1, 2, 3, 4]}
    for where, rows in [
        ({"fl": True}, [1, 3]),
        ({"FL": ""}, [2]),
        ({"week": "12"}, [1, 2]),
        ({"week": [12, 8], "FL": "y"}, [1, 3]),
        (conditions(["week == 8", "week='4'"]), [3, 4]),
    ]:
        assert read_table(table, where=where).numbers("y").tolist() == rows


def test_merged_cells_lose_no_rows():
    table = {"outcome": ["death", "", "stroke", ""], "study": list("ABAB"), "y": [1, 2, 3, 4]}
    with pytest.raises(Ambiguous, match="belong with the row above"):
        read_table(table, where={"outcome": "death"})


def test_outcomes_that_are_listed_are_pooled(saved):
    path = saved("study,outcome,ai,n1i,ci,n2i\nA,fatal event,9,120,15,118\nB,death,4,60,7,61\n")
    with pytest.raises(Ambiguous, match=r'where={"outcome": \["fatal event", "death"\]}'):
        counterprior.meta(path)
    result = counterprior.meta(path, where={"outcome": ["fatal event", "death"]}, effects="common")
    assert len(result.table("evidence")) == 4


@pytest.mark.parametrize(
    ("text", "where", "left_out"),
    [
        (OUTCOMES.replace("\nA,m", "\n,m"), {"outcome": "mortality"}, ["stroke"]),
        (REVMAN_5, {"analysis": "Death", "subgroup": "One year"}, ["Davis", "Pain", "month"]),
        (REVMAN_WEB, {"analysis": "1.2", "subgroup": "One year"}, ["Stroke", "month"]),
    ],
)
def test_a_report_says_what_was_kept_holds_only_that_and_repeats(saved, tmp_path, text, where, left_out):
    result = counterprior.meta(saved(text), where=where, effects="common", priors="normal(0, 1)")
    assert "Only rows where" in result.summary[0]
    embedded = result.findings.provenance["data"]["studies.csv"]["text"]
    assert not [word for word in left_out if word in embedded]
    result.save(tmp_path / "result.json")
    saved(text).unlink()
    again = counterprior.run(tmp_path / "result.json")
    assert again.table("evidence").equals(result.table("evidence"))
    assert "figures still agree" in again.summary[0]


def patients():
    rng = np.random.default_rng(1)
    return {
        "USUBJID": [f"P{number}" for number in range(80)] * 2,
        "PARAMCD": ["OS"] * 80 + ["PFS"] * 80,
        "TRT01P": ["Placebo", "Drug"] * 80,
        "AVAL": rng.gamma(3, 4, 160).round(1).tolist(),
    }


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("arms", {"better": "higher", "likelihoods": "normal()"}),
        ("regression", {"formula": "AVAL ~ TRT01P", "better": "higher", "likelihoods": "normal()"}),
        ("survival", {"likelihoods": "exponential()", "time_unit": "months"}),
    ],
)
def test_a_cdisc_file_gives_the_result_of_its_one_parameter(kind, options):
    both = patients() | ({"CNSR": [0, 0, 0, 1, 0] * 32} if kind == "survival" else {})
    analyse = getattr(counterprior, kind)
    with pytest.raises(Ambiguous, match=r'where={"PARAMCD": "PFS"}'):
        analyse(both, **options)
    kept = analyse(both, where={"PARAMCD": "PFS"}, **options)
    alone = analyse({header: cells[80:] for header, cells in both.items()}, **options)
    assert kept.table("posterior").equals(alone.table("posterior"))


def test_a_patients_visits_and_an_arms_outcomes_are_listed():
    visits = {"AVISIT" if header == "PARAMCD" else header: cells for header, cells in patients().items()}
    with pytest.raises(Ambiguous, match=r'where={"AVISIT": "PFS"}'):
        counterprior.arms(visits, better="higher")
    arms = {"arm": ["Placebo", "Drug"] * 2, "events": [3, 4, 9, 7], "n": [20] * 4}
    with pytest.raises(Ambiguous, match=r'where={"outcome": "stroke"}'):
        counterprior.arms(arms | {"outcome": ["death"] * 2 + ["stroke"] * 2}, better="lower")


def test_one_scenario_of_a_sheet_of_simulations():
    gain = np.random.default_rng(1).normal(0.1, 0.05, 2000)
    sheet = {"incremental cost": 1500 + 100 * gain, "incremental QALYs": gain}
    scenarios = sheet | {"scenario": ["base", "worst"] * 1000}
    with pytest.raises(Ambiguous, match=r'where={"scenario": "worst"}'):
        counterprior.psa(scenarios, willingness_to_pay=20_000)
    kept = counterprior.psa(scenarios, where={"scenario": "worst"}, willingness_to_pay=20_000)
    alone = counterprior.psa({name: x[1::2] for name, x in sheet.items()}, willingness_to_pay=20_000)
    assert kept.table("winners").equals(alone.table("winners"))


@pytest.mark.parametrize("recipe", ["pooled", "historical"])
def test_earlier_arms_are_chosen_inside_the_formula(saved, recipe):
    def mean(text, keywords=""):
        return (
            counterprior.prior(f"{recipe}({str(saved(text))!r}{keywords})").table("priors")["median"].item()
        )

    both = "study,outcome,events,n\nA,death,15,118\nA,stroke,31,118\nB,death,7,61\nB,stroke,20,61\n"
    with pytest.raises(Ambiguous) as asked:
        mean(both)
    answer = asked.value.readings['"death"']
    assert answer == "where={'outcome': 'death'}"
    assert mean(both, f", {answer}") == mean("study,events,n\nA,15,118\nB,7,61\n")


@pytest.mark.parametrize(
    "where", [{"patient_id !=": "P007"}, {"patient_id": [f"P{k:03}" for k in range(20)]}]
)
def test_choosing_patients_by_id_leaves_no_id_beside_the_analysis_file(where, tmp_path):
    ids = [f"P{k:03}" for k in range(30)]
    frame = {"patient_id": ids, "arm": ["Placebo", "Drug"] * 15, "y": [k * 7 % 11 / 3 for k in range(30)]}
    result = counterprior.arms(frame, where=where, better="higher", checks={"run": False})
    result.save_analysis(tmp_path / "a.toml")
    assert not any("P0" in path.read_text() for path in tmp_path.iterdir())
    assert counterprior.run(tmp_path / "a.toml").tables["posterior"] == result.tables["posterior"]
