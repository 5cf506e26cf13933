"""Pasted results. The sentences imitate journals' styles and are not quotations."""

import itertools
import json
import math
import random
import subprocess
import sys

import pytest
from scipy.special import ndtri

from counterprior.errors import InputError
from counterprior.inputs.pasted import (
    Counts,
    estimate_from_interval,
    estimate_from_se,
    read_count,
    read_measure,
    read_result,
)

HR = ("HR", 0.87, 0.75, 1.01, 0.95)
MD = ("MD", -1.2, -2.0, -0.4, 0.95)
RD = ("RD", -0.056, -0.096, -0.016, 0.95)
REDUCTION = ("ratio", 0.8, 0.73, 0.87, 0.95)

# Text, the reading as (measure, estimate, lower, upper, level), and a word from each warning.
INTERVALS = [
    ("hazard ratio, 0.87; 95% confidence interval [CI], 0.75 to 1.01; P=0.06", HR),
    ("aHR 0·87 (95%CI: 0·75–1·01)", HR),
    ("HR\u2009=\u20090.87, 95\u202f% CI\u00a0=\u00a00.75\u2009–\u20091.01", HR),
    ("HR (95% CI): 0.87 (0.75-1.01)", HR),
    ("HR=0,87 IC95% [0,75;1,01]", HR),
    ("ＨＲ＝０．８７（９５％ＣＩ：０．７５～１．０１）", HR),
    ("HR0.87(95%CI.75-1.01)", HR),
    ("HR 0.87 (95 percent confidence interval from 0.75 to 1.01)¹²", HR),
    ("HR 0.87 (95% CI 0.75-1.01; one-sided P=0.03) in patients aged 18-65 years", HR),
    ("HR 0.87 (95% CI 0.75 to 1.01; SE 0.08)", HR),
    ("The hazard ratio for death at 28 days with the 10 mg dose was 0.87 (95% CI 0.75 to 1.01)", HR),
    ("HR for 1 mg vs placebo 0.87; 95% CI, 0.75 to 1.01", HR),
    ("a 13% reduction in risk (HR 0.87; 95% CI 0.75-1.01)", HR),
    (
        "Median survival was 12.1 months (95% CI 10.2-14.0) vs 9.3 (95% CI 8.1-10.5); HR 0.87 (95% CI 0.75-1.01)",
        HR,
    ),
    (
        "386 of 2,373 patients (16.3%) and 440 of 2,371 (18.6%) died (hazard ratio, 0.87; 95% CI, 0.75 to 1.01).",
        HR,
    ),
    ("adjusted hazard ratio 0.87, 0.75 to 1.01", HR, "level"),
    ("HR\t0.87\t0.75\t1.01", HR, "level"),
    ("HR 0.87 (95% CrI 0.75 to 1.01); posterior probability 97%", HR, "credible"),
    ("HR 0.87 (97.5% multiplicity-adjusted confidence interval 0.75-1.01)", (*HR[:4], 0.975)),
    ("HR 0.87 (0.75-1.01, 90% CI)", (*HR[:4], 0.9)),
    ("HR 0.87 (one-sided 95% CI 0.75-1.01)", (*HR[:4], 0.9), "one-sided"),
    ("rate ratio [RR] 0.87 (95% CI 0.75-1.01)", ("IRR", *HR[1:])),
    ("(risk ratio (RR) 0.87, 95% CI 0.75 to 1.01; 95% PI 0.5 to 1.5; I² = 34%; 12 studies)", ("RR", *HR[1:])),
    ("There was no difference in mortality (0.87, 95% CI 0.75 to 1.01)", ("ratio", *HR[1:]), "not named"),
    ("OR 0.10 (95% CI 0.002-0.75)", ("OR", 0.1, 0.002, 0.75, 0.95), "not symmetric"),
    ("HR 1.00 (95% CI 0.99-1.01)", ("HR", 1, 0.99, 1.01, 0.95), "coarsely rounded"),
    ("mean difference (MD) ‐1.20 mmHg, 95% CI ‐2.00 to ‐0.40; 5 studies, 1,204 participants", MD),
    ("mean difference –1·2 kg (95% CI –2·0 kg to –0·4 kg)", MD),
    ("MD − 1.2 (95% CI − 2.0 – − 0.4)", MD),
    ("MD 1.2 lower (95% CI 2.0 lower to 0.4 lower)", MD),
    ("difference, -1.2 mL/min/1.73 m² at 1 year (95% CI, -2.0 to -0.4)", MD),
    ("The mean (SD) score was 12.1 (3.4) vs 13.3 (3.1) (difference, -1.2 [95% CI, -2.0 to -0.4])", MD),
    ("rate difference −1.2 per 100 person-years (95% CI −2.0 to −0.4)", MD),
    ("HbA1c fell further (difference, −1.2 percentage points; 95% CI, −2.0 to −0.4)", MD, "measurement"),
    ("MD -1.2 (95% CI -2.0 -0.4)", MD, "minus sign"),
    ("mean difference −£1 234 (95% CI −£2,012 to −£456)", ("MD", -1234, -2012, -456, 0.95)),
    ("SMD = -.34, 95% CI [-.52, -.16], z = -3.7, p < .001", ("SMD", -0.34, -0.52, -0.16, 0.95)),
    ("RD -0.056 (95% CI -0.096 to -0.016)", RD),
    ("20.1% vs 25.7% (difference -5.6; 95% CI -9.6 to -1.6)", RD),
    ("risk difference 56 fewer per 1000 (95% CI 96 fewer to 16 fewer)", RD),
    ("risk difference -0.56 per 10 (95% CI -0.96 to -0.16)", RD),
    ("risk difference 0.50 per 1,000 women (95% CI 0.10 to 0.90)", ("RD", 0.0005, 0.0001, 0.0009, 0.95)),
    ("RD -56‰ (95% CI -96 to -16)", RD),
    ("At a mean age of 64, mortality was 20.1% vs 25.7% (difference, −5.6% [95% CI, −9.6% to −1.6%])", RD),
    ("mean difference, 1.2 points lower with the drug (95% CI, 0.4 to 2.0)", MD, "minus sign"),
    ("MD 1.2 in the lower dose group (95% CI 0.4 to 2.0)", ("MD", 1.2, 0.4, 2.0, 0.95)),
    ("absolute risk reduction 5.6% (95% CI 1.6% to 9.6%)", RD, "swaps"),
    ("5.1% vs 5.4% (risk difference -0.30; 95% CI -0.90 to 0.30)", ("RD", -0.003, -0.009, 0.003, 0.95)),
    ("reduced the risk by 20% (95% CI 13 to 27)", REDUCTION, "swaps"),
    ("a 20% proportional reduction (95% CI 13-27; p<0.0001)", REDUCTION, "swaps"),
    (
        "vaccine efficacy against COVID-19 was 20·0% (95% CI 13·0–27·0; 80 of 5807 vs 101 of 5829)",
        REDUCTION,
        "swaps",
    ),
    ("vaccine efficacy 21.9% (95% CI, −49.9 to 59.8)", ("ratio", 0.781, 0.402, 1.499, 0.95), "swaps"),
    ("log HR -0.14 (95% CI -0.29 to 0.01)", ("HR", math.exp(-0.14), math.exp(-0.29), math.exp(0.01), 0.95)),
]

REFUSALS = [
    ("", "found no estimate"),
    ("P<0.001", "needs a named estimate"),
    ("HR 0.80, P<0.001", "is a bound"),
    ("HR 1.02; P=0.01 for noninferiority", "test of no effect"),
    ("HR 1.00, P=0.99", "does not give a standard error"),
    ("HR 0.87 (95% CI 0.75), P=0.06", "two limits"),
    ("HR 0.70 (95% CI 0.75-1.01)", "outside its interval"),
    ("HR 0.87 (95% CI 1.01-0.75)", "not below"),
    ("HR 0.87 (95% CI 0.75-10.1)", "lopsided"),
    ("HR 0.87 (5% CI 0.75-1.01)", "level"),
    ("OR 2.1 (95% CI 0 to 4.2)", "above zero"),
    ("OR 12.5 (95% CI 2.1 to ∞)", "no events"),
    ("OR 1,234 (1,100 to 1,385)", "decimals or thousands"),
    ("HR 0.87 (SE 0.08)", "log scale"),
    ("log10 HR -0.06 (SE 0.03)", "natural logarithm"),
    ("MD -1.2 ± 0.4", "how precise"),
    ("HR 0.87 (IQR 0.75-1.01)", "how precise"),
    ("HR 0.80 (0.73-0.87) for death and 0.91 (0.80-1.03) for stroke", "found 2 results"),
    ("HR 0.87, P=0.06; 0.91 (0.80-1.03) for stroke", "0.87 or 0.91"),
    ("HR 0.87 at 2 years; length of stay 5 (95% CI 3-7)", "outside its interval"),
    ("The primary efficacy outcome occurred in 35% (95% CI 27 to 44)", "one arm"),
    ("with reduced ejection fraction, mortality was 35% (95% CI 27 to 44)", "one arm"),
    ("5.0 (95% CI 1.0 to 9.0)", "not named"),
    ("mean difference 0.5 (95% CI 0.1 to 0.9) points lower", "reverse its sign"),
    ("risk difference 0.5 per mille (95% CI 0.1 to 0.9)", "not a known unit"),
    ("NNT 20 (95% CI 12 to 50)", "cannot be re-analysed"),
    ("20% vs 60% (risk difference 0.05; 95% CI 0.01 to 0.09)", "proportion or in percentage points"),
    ("144/124 vs 57/125", "144 events but only 124"),
    ("4.5/124 vs 57/125", "not a count"),
    ("44/124 vs 57/125 vs 60/130", "3 arms"),
    ("44/1240 patient-years vs 57/1250 patient-years", "in time"),
    ("1" * 2001, "limit is 2,000"),
]


def assert_reads(result, measure, estimate, lower, upper, level):
    scale = math.log if result.scale == "log" else float
    assert (result.measure, result.level) == (measure, level)
    assert (result.estimate, result.lower, result.upper) == pytest.approx((estimate, lower, upper), rel=1e-12)
    assert result.y == pytest.approx(scale(estimate), rel=1e-9)
    assert result.se == pytest.approx((scale(upper) - scale(lower)) / 2 / ndtri(0.5 + level / 2), rel=1e-9)


def test_the_reference_spellings(reference):
    for case in json.loads((reference / "reanalysis" / "spellings.json").read_text("utf-8"))["cases"]:
        if case["outcome"] == "refuse":
            with pytest.raises(InputError):
                read_result(case["text"])
            continue
        result, expected = read_result(case["text"]), case["reading"]
        assert len(result.warnings) == len(case["warnings"]), case["text"]
        if isinstance(result, Counts):
            assert (list(result.events), list(result.n)) == (expected["events"], expected["n"])
        else:
            for name, value in expected.items():
                found = getattr(result, "name" if name == "measure" else name)
                assert found == (pytest.approx(value, rel=1e-9) if isinstance(value, float) else value), case[
                    "text"
                ]


@pytest.mark.parametrize("case", INTERVALS, ids=range(len(INTERVALS)))
def test_intervals_in_journals_styles(case):
    text, reading, *warnings = case
    result = read_result(text)
    assert_reads(result, *reading)
    assert len(result.warnings) == len(warnings), result.warnings
    assert all(word in warning for word, warning in zip(warnings, result.warnings, strict=True))


def test_every_mixture_of_styles_gives_the_same_reading():
    effects = [
        ("odds ratio", "OR", "1.27", "0.99", "1.63"),
        ("mean difference", "MD", "-1.00", "-1.97", "-0.02"),
    ]
    styles = itertools.product(
        effects,
        ["", "At 90 days, 57 of 125 (46%) vs 50 of 124 (40%) had died; adjusted "],
        [" ", ", ", " = ", ": ", " was "],
        [" ({}{})", "; {}{}", " [{}{}]; P = .06", ", {}({})"],
        ["95% CI ", "95%CI: ", "95 % confidence interval [CI], ", "IC 95 % : ", "95%-KI "],
        [" to ", "–", " - ", ", ", "; "],
        ".·,",
        "-−–",
    )
    for effect, lead, link, frame, level, between, point, minus in random.Random(1).sample(
        list(styles), 1000
    ):
        estimate, lower, upper = (number.replace(".", point).replace("-", minus) for number in effect[2:])
        lead = lead if effect[1] == "OR" else lead.replace("57 of 125 (46%)", "49 of 125 (39%)")
        result = read_result(
            lead + effect[0] + link + estimate + frame.format(level, lower + between + upper)
        )
        assert_reads(result, effect[1], *map(float, effect[2:]), 0.95)
        assert not result.warnings


@pytest.mark.parametrize(
    ("text", "se"),
    [
        ("HR 0.87, P=0.06", -math.log(0.87) / ndtri(0.97)),
        ("HR 0.87, one-sided P=0.03", -math.log(0.87) / ndtri(0.97)),
        ("HR 0.87; p=2.1×10⁻⁵", math.log(0.87) / ndtri(1.05e-5)),
        ("HR 0.92 (upper bound of the one-sided 97.5% CI, 1.14)", math.log(1.14 / 0.92) / ndtri(0.975)),
        ("HR 0.92 (1-sided 95% CI, 0 to 1.14)", math.log(1.14 / 0.92) / ndtri(0.95)),
        ("risk difference 1.2% (one-sided 97.5% CI, −∞ to 4.1%)", 0.029 / ndtri(0.975)),
        ("vaccine efficacy 60% (lower bound of the one-sided 95% CI, 20%)", math.log(2) / ndtri(0.95)),
        ("ln(HR) -0.14, SE=0.08", 0.08),
        ("difference -5.6 percentage points (standard error 2.0)", 0.02),
    ],
)
def test_standard_errors_without_two_limits(text, se):
    assert read_result(text).se == pytest.approx(se, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        (
            "At 60 days, 44 of 124 patients (35%) in the ECMO group and 57 of 125 (46%) in the control group had died",
            0,
        ),
        ("44 (35%) of 124 patients versus 57 (46%) of 125", 0),
        ("35% (44/124) vs 46% (57/125), P=0.09", 0),
        ("44/124 (35%, 95% CI 27-44) vs 57/125 (46%, 95% CI 37-55)", 0),
        ("As compared with placebo, death occurred in 44/124 vs 57/125", 0),
        ("44 of 124 with drug plus standard care vs 57 of 125", 0),
        ("44 of 124 with intensive control vs 57 of 125", 0),
        ("Disease control: 44/124 vs 57/125", 0),
        ("placebo 57/125 vs drug 44/124", 1),
        ("57 of 125 in the placebo group and 44 of 124 in the ECMO group", 1),
        ("With placebo and drug, 57/125 and 44/124 died, respectively", 1),
        ("44/124 (37%) vs 57/125 (46%)", 1),
        ("44/124 vs 57/125 (RR 0.78, P=0.1)", 1),
    ],
)
def test_counts_put_the_treatment_first(text, warnings):
    result = read_result(text)
    assert (result.events, result.n, len(result.warnings)) == ((44, 57), (124, 125), warnings)


def test_counts_with_separators_and_in_words():
    assert read_result("1,463/10,060 vs 1 613/10\u2009067") == Counts((1463, 1613), (10060, 10067))
    assert read_result("nine of 124 patients vs none of 125").events == (9, 0)
    assert read_count("6 out of 30") == (6, 30)
    for text in ("31/30", "6", "6/30 vs 7/30", "-1/30", "0/0", "6/30 (60%)"):
        with pytest.raises(InputError):
            read_count(text)


@pytest.mark.parametrize(("text", "reason"), REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_give_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        read_result(text)


def test_a_stated_measure_names_or_chooses_but_never_converts():
    both = "hazard ratio, 0.87 [95% CI, 0.75 to 1.01]; risk difference, −5.6% [95% CI, −9.6% to −1.6%]"
    assert_reads(read_result(both, "HR"), *HR)
    assert_reads(read_result(both, "risk difference"), *RD)
    assert_reads(read_result("5.0 (95% CI 1.0 to 9.0)", "MD"), "MD", 5, 1, 9, 0.95)
    assert_reads(read_result("difference -1.2% (95% CI -2.0 to -0.4)", "MD"), *MD)
    assert read_result("0.87 (95% CI 0.75-1.01)", "or").warnings == ()
    with pytest.raises(InputError, match="cannot be turned into"):
        read_result("HR 0.87 (95% CI 0.75-1.01)", "OR")


def test_units_are_kept():
    assert read_result("mean difference -2.3 mm Hg (95% CI -3.1 to -1.5)").unit == "mm Hg"
    assert read_result("mean difference $1,234 (95% CI $456 to $2,012)").unit == "$"


def test_constructors_validate_as_pasted_text_does():
    assert_reads(estimate_from_interval("hazard ratio", 0.87, 0.75, 1.01), *HR)
    assert estimate_from_se("OR", -0.53, 0.145).estimate == pytest.approx(math.exp(-0.53))
    for build in (
        lambda: estimate_from_interval("HR", 0.87, 0.75, 1.01, level=95),
        lambda: estimate_from_interval("RD", -5.6, -9.6, -1.7),
        lambda: estimate_from_interval("MD", math.nan, 0, 1),
        lambda: estimate_from_se("MD", 1, 0),
        lambda: estimate_from_se("OR", 1000, 1),
        lambda: read_measure("odds"),
    ):
        with pytest.raises(InputError):
            build()


def test_reading_text_and_small_tables_needs_no_heavy_library(tmp_path):
    (tmp_path / "studies.csv").write_text("study,y,se\nA,0.1,0.2\n")
    script = (
        "import sys; from counterprior.inputs.pasted import read_result; assert 'numpy' not in sys.modules;"
        "from counterprior.inputs.layouts import read_studies; read_studies('studies.csv');"
        "print([name for name in ('pandas', 'scipy') if name in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "[]"
