"""What a systematic review holds: O − E, generic effects beside counts, empty cells, and studies to leave out."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.table import read_table
from counterprior.options import conditions, definitions

QUICK = {"effects": "common", "priors": "normal(0, 100)", "checks": {"run": False}}
STUDIES = {"Study": ["A 2001", "B 2002", "C 2003"]}
O_E, V = np.array([-15.2, -20, -4.5]), np.array([20.1, 44, 12])
ARMS = ["Experimental cases", "Experimental N", "Control cases", "Control N"]


def counts(*rows):
    return dict(zip(ARMS, np.array(rows).T, strict=True))


COUNTS = counts([40, 100, 45, 101], [90, 203, 95, 200], [25, 61, 25, 64])


def printed(y, se, back=np.exp):
    y, se = np.array(y), np.array(se)
    return {"Mean": back(y), "CI start": back(y - 1.96 * se), "CI end": back(y + 1.96 * se)}


def data_rows(columns):
    """RevMan Web's export, which has zeros in the columns that it does not use."""
    size = len(next(iter(columns.values())))
    means = [f"{arm} {name}" for arm in ("Experimental", "Control") for name in ("mean", "SD")]
    unused = dict.fromkeys(["GIV Mean", "GIV SE", *means, *ARMS, "O-E", "Variance"], 0)
    outline = {"Analysis group": 1, "Analysis number": 1, "Analysis name": "Death", "Subgroup": ""}
    names = {"Study": [f"{letter} {2001 + row}" for row, letter in enumerate("ABCDE"[:size])]}
    return pd.DataFrame(outline | names | unused | columns).round(6)


def pooled(data, **options):
    effect = counterprior.meta(data, **QUICK, **options).fit()["effect"]
    return [effect.mean, effect.sd]


LOG_RANK = data_rows(COUNTS | {"O-E": O_E, "Variance": V} | printed(O_E / V, V**-0.5))
GENERIC = {"GIV Mean": O_E / V, "GIV SE": V**-0.5} | printed(O_E / V, V**-0.5)
VERSION_5 = pd.read_csv(
    io.StringIO(
        "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Effect Measure,Events 1,Total 1,"
        "Events 2,Total 2,O-E,Var,Effect Estimate,CI Start,CI End\n1,1,0,Survival,IPD,Hazard Ratio\n"
        "1,1,0,A,,,40,100,45,101,-15.2,20.1,0.47,0.30,0.73\n1,1,0,B,,,90,203,95,200,-20,44,0.63,0.47,0.85\n"
        "1,1,0,C,,,25,61,25,64,-4.5,12,0.69,0.39,1.21\n"
    )
)


@pytest.mark.parametrize("measure", [None, "HR"])
@pytest.mark.parametrize(
    "data",
    [
        STUDIES | {"O-E": O_E, "V": V},
        STUDIES | {"O − E": O_E, "Var(O−E)": V},
        STUDIES | {"Observed minus expected": O_E, "Variance": V, "logHR": O_E / V},
        STUDIES | COUNTS | {"O.E": O_E, "V": V},
        LOG_RANK,
        VERSION_5,
        data_rows(COUNTS | GENERIC),
    ],
)
def test_observed_minus_expected_pools_as_peto_does_whatever_stands_beside_it(data, measure):
    assert pooled(data, measure=measure) == pytest.approx([O_E.sum() / V.sum(), V.sum() ** -0.5], abs=1e-4)


def test_observed_minus_expected_is_no_difference_and_observed_over_expected_is_not_it():
    with pytest.raises(InputError, match="holds the ratio"):
        read_studies(STUDIES | {"O-E": O_E, "V": V}, measure="MD")
    with pytest.raises(InputError):
        read_studies(STUDIES | {"O/E": [0.8, 0.9, 1.1], "V": V})
    with pytest.raises(InputError, match="variance above zero"):
        read_studies(STUDIES | {"O-E": O_E, "V": [20, 0, 12]})


def test_leftover_columns_that_did_not_give_the_estimates_are_passed_over():
    a, n1, c, n2 = COUNTS.values()
    stale = {"O-E": O_E, "Variance": V, "GIV Mean": O_E / V, "GIV SE": 0.3}
    studies = read_studies(data_rows(COUNTS | stale | printed(np.log(a / n1 * n2 / c), 0.2)))
    assert (studies.measure, studies.has("events"), studies.has("y")) == ("RR", True, False)


@pytest.mark.parametrize(
    ("rows", "estimates", "measure"),
    [
        ([[1, 10, 0, 18]], printed([np.log(1.5 / 11 / (0.5 / 19))], 1.6), "RR"),
        ([[1, 10, 0, 18]], printed([np.log(1.5 / 9.5 / (0.5 / 18.5))], 1.7), "OR"),
        ([[0, 116, 5, 120], [3, 70, 3, 70]], printed([np.log(0.5 / 117 / (5.5 / 121)), 0], 1), "RR"),
        ([[0, 56, 0, 56], [0, 64, 2, 65]], printed([0, -2 / 65], 0.02, back=np.array), "RD"),
        ([[0, 63, 0, 60], [0, 30, 0, 30]], printed([0, 0], 0.02, back=np.array), "RD"),
    ],
)
def test_studies_with_empty_cells_show_the_measure(rows, estimates, measure):
    assert read_studies(data_rows(counts(*rows) | estimates)).measure == measure


GAPPED = data_rows(
    {name: [*values, 0] for name, values in GENERIC.items()} | {"Experimental N": 50, "Control N": 50}
)


def test_a_study_that_is_not_estimable_is_named_and_left_out():
    studies = read_studies(GAPPED)
    assert studies.labels("study")[::2] == STUDIES["Study"]
    assert 'not estimable, as in RevMan: "D 2004"' in studies.notes[0]


def test_an_exports_study_is_never_a_pooled_row_and_its_cohorts_are_heeded():
    y, se = [-0.734, -0.2877, -0.1649, -0.2877, -0.2744], [0.1398, 0.03723, 0.08146, 0.0577, 0.0577]
    assert len(read_studies(data_rows({"GIV Mean": y, "GIV SE": se} | printed(y, se)))) == 10
    twins = {"GIV Mean": [-0.6349] * 2, "GIV SE": [0.1857] * 2} | printed([-0.6349] * 2, 0.1857)
    with pytest.raises(Ambiguous, match="cohort"):
        read_studies(data_rows(twins))
    assert len(read_studies(data_rows(twins | {"cohort": ["a", "b"]}))) == 4


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("package.zip", "PK\x03\x04", "data-rows.csv"),
        ("review.rm5", "<?xml?>", "as CSV"),
        ("overall.csv", "Analysis number,Mean,CI start,CI end,Heterogeneity df\n1,0.9,0.8,1,6\n", "pooled"),
    ],
)
def test_a_reviews_other_files_say_where_the_studies_are(tmp_path, name, text, words):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        read_studies(tmp_path / name)


YEARS = {"study": list("ABCD"), "year": [1999, 2000, 2010, ""], "age>65": ["y", "n", "n", "y"]}


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        *(([f"study {sign} b"], "ACD") for sign in ("!=", "<>", "~=", "^=", "≠")),
        (["study != A", "study!=D"], "BC"),
        (["year >= 2000", "year !="], "BC"),
        (["year > 1999", "year<2010", "study != D"], "B"),
        (["year ≤ 2000", "age>65 = n"], "B"),
    ],
)
def test_where_leaves_out_and_compares(typed, kept):
    assert "".join(read_table(YEARS, where=conditions(typed)).labels("study")) == kept


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"study !": "A"}, "no column"),
        ({"!study": "A"}, "no column"),
        ({"age<65": "y"}, "no column"),
        ({"study !=": "E"}, "'study != A'"),
        ({"year >": 2000}, "'year !='"),
        ({"study >": "A"}, "needs a number"),
        ({"study": "A", "year >": 2000}, "no row where"),
    ],
)
def test_no_sign_is_taken_for_equality_or_passed_over(where, words):
    with pytest.raises(InputError, match=words):
        read_table(YEARS, where=where)


@pytest.mark.parametrize(("data", "study"), [(LOG_RANK, "B 2002"), (VERSION_5, "B"), (GAPPED, "B 2002")])
def test_a_result_without_one_study_says_so_and_repeats(tmp_path, data, study):
    result = counterprior.meta(data, where={"study !=": study}, **QUICK)
    assert result.fit()["effect"].mean == pytest.approx(O_E[::2].sum() / V[::2].sum(), abs=1e-4)
    assert f'study is not "{study}"' in result.summary[0]
    result.save(tmp_path / "result.json")
    assert "still agree" in " ".join(counterprior.run(tmp_path / "result.json").summary)
    result.save_analysis(tmp_path / "analysis.toml")
    again = counterprior.run(tmp_path / "analysis.toml")
    assert again.fit()["effect"].mean == pytest.approx(result.fit()["effect"].mean)


def test_a_length_of_follow_up_is_not_taken_for_person_time():
    arms = {"study": list("AABB"), "treatment": ["Placebo", "Drug"] * 2, "r": [34, 43, 20, 29]}
    arms |= {"n": [2213, 1081, 424, 416], "E": [5.8, 5.8, 4.7, 4.7]}
    with pytest.raises(Ambiguous) as asked:
        read_studies(arms)
    for answer, name in zip(asked.value.readings.values(), ("time", "exposure"), strict=True):
        studies = read_studies(arms, definitions(shlex.split(answer)[1:]))
        assert studies.headers.keys() & {"time", "exposure"} == {name}


def test_a_suffix_on_every_winbugs_name_is_passed_over():
    wide = {"t[,1]": [1, 1], "t[,2]": [3, 2], "y[,1]": [-1.2, -0.7], "y[,2]": [-1.5, -2.4]}
    wide |= {"se[,1]": [0.5, 0.28], "se[,2]": [0.44, 0.26], "na[]": [2, 2]}
    suffixed = {header.replace("[", ".a["): cells for header, cells in wide.items()}
    assert read_studies(suffixed).to_csv() == read_studies(wide).to_csv()


def test_headers_with_an_explanation_or_cut_short():
    explained = read_studies(STUDIES | {"yi (log-OR)": O_E / V, "sei (SE)": V**-0.5})
    assert explained.measure == "OR"
    np.testing.assert_allclose(explained.numbers("se", allow_missing=True)[1::2], V**-0.5)
    arms = {"Study": ["A", "A"], "Treat": ["Drug", "Placebo"], "events": [3, 6], "n": [50, 51]}
    assert read_studies(arms).labels("treatment") == read_table(arms).labels("arm") == ["Drug", "Placebo"]
