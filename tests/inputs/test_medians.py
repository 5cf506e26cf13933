"""Medians with quartiles or ranges give the means and SDs that metafor's conv.fivenum (4.8.0) gives."""

import numpy as np
import pytest

import counterprior
from counterprior.errors import InputError
from counterprior.inputs.layouts import read_studies
from counterprior.numerics.five_numbers import from_five_numbers, from_quartiles, from_range


@pytest.mark.parametrize(
    ("found", "mean", "sd", "skewed"),
    [
        (from_quartiles(24, 12, (8, 19)), 13.074375, 8.66863282, False),
        (from_quartiles(110, 5, (4.1, 9.5)), 6.26638182, 4.05651067, True),
        (from_quartiles(15, 31, (20, 37)), 29.185, 13.90419567, False),
        (from_range(9, 7, (2, 15)), 7.65244678, 4.35028521, False),
        (from_range(40, 4, (1, 30)), 6.31092901, 6.72430804, True),
        (from_five_numbers(61, 14, (9, 18), (3, 29)), 13.87065539, 6.1610358, False),
    ],
)
def test_against_metafor(found, mean, sd, skewed):
    assert (found.mean, found.sd) == pytest.approx((mean, sd), abs=1e-7)
    assert found.skewed is skewed


def saved(folder, text):
    (folder / "studies.csv").write_text(text, encoding="utf-8")
    return folder / "studies.csv"


MIXED = (
    "study,treatment,n,mean,sd,median,q1,q3\nA,Placebo,24,,,12,8,19\nA,Drug,15,,,31,20,37\n"
    "B,Placebo,30,14,7,,,\nB,Drug,31,11.5,6,11,7,15\n"
)


@pytest.mark.parametrize(
    "text",
    [
        MIXED,
        MIXED.replace("median,q1,q3", "Median,Lower quartile,Upper quartile"),
        MIXED.replace("median,q1,q3", "med,IQR_low,IQR_high"),
        MIXED.replace("median,q1,q3", "Median (days),Q1 (days),Q3 (days)"),
        'study,treatment,n,Mean (SD) or median (IQR)\nA,Placebo,24,"12 (8,19)"\nA,Drug,15,"31 (20,37)"\n'
        "B,Placebo,30,14 (7)\nB,Drug,31,11.5 (6)\n",
        ",Drug,,,,,Control,,,,\nstudy,N,Mean,SD,Median,IQR,N,Mean,SD,Median,IQR\n"
        "A,15,,,31,20-37,24,,,12,8-19\nB,31,11.5,6,,,30,14,7,,\n",
        MIXED.replace(",", ";").replace(".", ","),
        "study,treatment,n,mean (SD),median (IQR)\nA,Placebo,24,,12 (8–19)\nA,Drug,15,,31 (20 to 37)\n"
        "B,Placebo,30,14 (7),\nB,Drug,31,11.5 (6),\n",
        'study,treatment,n,Mean (SD) or median (IQR)\nA,Placebo,24,"12 [8, 19]"\nA,Drug,15,31 (20-37)\n'
        "B,Placebo,30,14 (7)\nB,Drug,31,11.5 ± 6\n",
        "study,treatment,n,mean,sd,median,IQR\nA,Placebo,24,,,12,8-19\nA,Drug,15,,,31,(20; 37)\n"
        "B,Placebo,30,14,7,NR,NR\nB,Drug,31,11.5,6,,\n",
        "study,n.e,mean.e,sd.e,median.e,q1.e,q3.e,n.c,mean.c,sd.c,median.c,q1.c,q3.c\n"
        "A,15,,,31,20,37,24,,,12,8,19\nB,31,11.5,6,,,,30,14,7,,,\n",
        "study,Aspirin n,Aspirin mean (SD),Aspirin median (Q1-Q3),Placebo n,Placebo mean (SD),Placebo median (Q1-Q3)\n"
        "A,15,,31 (20-37),24,,12 (8-19)\nB,31,11.5 (6),,30,14 (7),\n",
    ],
)
def test_each_layout_gives_the_clean_table(tmp_path, text):
    studies = read_studies(saved(tmp_path, text))
    arms = sorted(zip(*(studies.numbers(name) for name in ("n", "mean", "sd")), strict=True))
    expected = [(15, 29.185, 13.90419567), (24, 13.074375, 8.66863282), (30, 14, 7), (31, 11.5, 6)]
    np.testing.assert_allclose(arms, expected)
    controls = zip(studies.labels("treatment"), studies.numbers("n"), strict=True)
    assert {n for arm, n in controls if arm in ("Placebo", "control")} == {24, 30}
    assert studies.from_medians == {"A": False}


def test_ranges_and_five_numbers(tmp_path):
    text = "study,treatment,n,min,q1,median,q3,max\nA,Placebo,9,2,,7,,15\nA,Drug,61,3,9,14,18,29\n"
    np.testing.assert_allclose(read_studies(saved(tmp_path, text)).numbers("sd"), [4.35028521, 6.1610358])
    text = "study,treatment,n,median (range)\nA,Placebo,9,7 (2-15)\nA,Drug,40,4 (1-30)\n"
    np.testing.assert_allclose(read_studies(saved(tmp_path, text)).numbers("mean"), [7.65244678, 6.31092901])


@pytest.mark.parametrize(
    "text",
    [
        "study,treatment,events,n,median,q1,q3\nA,Placebo,3,24,12,8,19\nA,Drug,2,15,31,20,37\n",
        "study,n,logHR,se,median,IQR\nA,24,-0.3,0.1,12,8-19\n",
        "study,treatment,n,mean,sd,median age,IQR age\nA,Placebo,24,3,1,12,8-19\nA,Drug,15,2,1,31,20-37\n",
    ],
)
def test_a_median_that_is_not_the_outcome_is_left_alone(tmp_path, text):
    assert not read_studies(saved(tmp_path, text)).from_medians


@pytest.mark.parametrize(
    ("cells", "message"),
    [("24,12,19,8", "row 2: these do not rise"), ("24,12,,", "two quartiles"), ("3,12,8,19", "n of 5")],
)
def test_what_cannot_be_converted_is_refused(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read_studies(
            saved(tmp_path, f"study,treatment,n,median,q1,q3\nA,Placebo,{cells}\nA,Drug,15,31,20,37\n")
        )


def test_a_comma_is_not_taken_for_a_decimal_mark_between_quartiles(tmp_path):
    text = 'study,treatment,n,median,IQR\nA,Placebo,24,12,"8,19"\nA,Drug,15,31,"20,37"\n'
    with pytest.raises(InputError, match='such as "8 to 19"'):
        read_studies(saved(tmp_path, text))
    text = "study;treatment;n;median (IQR)\nA;Placebo;24;1,2 (1,1)\nA;Drug;15;3,1 (1,7)\n"
    np.testing.assert_allclose(read_studies(saved(tmp_path, text)).numbers("sd"), [0.866863282, 1.390419567])


def test_the_summary_names_the_studies_and_the_skewed_and_the_result_repeats(tmp_path):
    path = saved(tmp_path, MIXED + "C,Placebo,110,,,5,4.1,9.5\nC,Drug,100,,,5,3,7\n")
    result = counterprior.meta(path, effects="common", priors="normal(0, 10)")
    assert (
        "from medians for A and C; those of C may be biased, since the data are skewed." in result.summary[0]
    )
    assert any("Luo D" in work for work in result.findings.references)
    result.save(tmp_path / "result.json")
    path.unlink()
    assert "figures still agree" in " ".join(counterprior.run(tmp_path / "result.json").summary)
