"""Each tool's layout gives the same long table as our own. The data are illustrative.

Headers follow the help pages of gemtc (mtc.network), multinma (its data sets), metafor (escalc) and netmeta,
MetaInsight's sample files, WinBUGS's rectangular format, and the RevMan exports that ship with R's meta.
"""

import math

import numpy as np
import pytest
from scipy.special import ndtri

from counterprior.errors import InputError
from counterprior.inputs.layouts import read_studies

NETWORK = "study,treatment,events,n\nS1,A,9,140\nS1,B,23,141\nS1,C,10,138\nS2,A,75,731\nS2,C,363,714\n"
MEANS = (
    "study,treatment,n,mean,sd\nS1,A,54,-1.22,3.7\nS1,B,95,-1.53,4.28\nS2,A,172,0,3.7\nS2,C,173,-2.4,3.4\n"
)
ARM_ERRORS = "study,treatment,mean,se\nS1,A,-1.22,0.5\nS1,B,-1.53,0.4\nS2,A,0,0.3\nS2,C,-2.4,0.2\n"
RATES = "study,treatment,events,exposure\nS1,A,113,1917\nS1,B,111,1925.5\n"
# The arms of S1 have variances 0.09, 0.16 and 0.27.
CONTRASTS = "study,treatment,y,se\nS1,A,,0.3\nS1,B,-2.3,0.5\nS1,C,-0.9,0.6\nS2,A,,\nS2,C,0.55,0.4\n"
PAIRWISE = (
    "study,treatment,events,n\nS1,control,11,139\nS1,treatment,4,123\nS2,control,29,303\nS2,treatment,0,306\n"
)
TWO_MEANS = "study,treatment,n,mean,sd\nS1,control,13,6.5,3.8\nS1,treatment,14,5,4.7\n"
EFFECTS = "study,treatment,y,se\nS1,control,,\nS1,treatment,-0.5,0.2\nS2,control,,\nS2,treatment,0.25,0.5\n"


def from_limits(*rows, level=0.95):
    lines = [
        f"S{number},control,,\nS{number},treatment,{y},{(upper - lower) / 2 / ndtri(0.5 + level / 2)}\n"
        for number, (y, lower, upper) in enumerate(rows, start=1)
    ]
    return "study,treatment,y,se\n" + "".join(lines)


RATIOS = np.log([[0.87, 0.75, 1.01], [1.25, 0.8, 1.95]])
WEB = (
    "Analysis group,Analysis number,Analysis name,Subgroup,Applicability,Study,Study year,GIV Mean,GIV SE,"
    "Experimental mean,Experimental SD,Experimental cases,Experimental N,Control mean,Control SD,Control cases,"
    "Control N,O-E,Variance,Weight,Mean,CI start,CI end,Footnotes\n"
)
REVMAN_5 = (
    "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Effect Measure,Events 1,Mean 1,SD 1,Total 1,"
    "Events 2,Mean 2,SD 2,Total 2,Effect Estimate,SE,CI Start,CI End,Weight,Q,df\n1,0,0,Drug or not,,,,,,,,,,,,,,,,,\n"
)


def web(*rows):
    return WEB + "".join(
        f"1,1,Death,,OVERALL_ONLY,S{number},2001,{row},\n" for number, row in enumerate(rows, 1)
    )


LAYOUTS = {
    "gemtc counts": (NETWORK, NETWORK.replace("events,n", "responders,sampleSize")),
    "gemtc means": (MEANS, MEANS.replace("n,mean,sd", "sampleSize,mean,std.dev")),
    "gemtc standard errors": (ARM_ERRORS, ARM_ERRORS.replace(",se", ",std.err")),
    "gemtc contrasts": (CONTRASTS, CONTRASTS.replace("y,se", "diff,std.err").replace(",,", ",NA,")),
    "baselines as zero": (CONTRASTS, CONTRASTS.replace("y,se", "diff,se").replace(",,", ",0,")),
    "multinma rates": (
        RATES,
        '"","studyn","studyc","trtn","trtc","r","E"\n"1",1,S1,1,A,113,1917\n"2",1,S1,2,B,111,1925.5\n',
    ),
    "multinma means": (ARM_ERRORS, ARM_ERRORS.replace("study,treatment,mean", "studyn,trtn,y")),
    "multinma means and contrasts": (
        ARM_ERRORS,
        "studyn,trtn,y,se,diff,se_diff\nS1,A,-1.22,0.5,NA,0.5\nS1,B,-1.53,0.4,-0.31,0.64\n"
        "S2,A,0,0.3,NA,0.3\nS2,C,-2.4,0.2,-2.4,0.36\n",
    ),
    "merged study cells": (
        NETWORK,
        NETWORK.replace("S1,B", ",B").replace("S1,C", ",C").replace("S2,C", ",C"),
    ),
    "metainsight long": (NETWORK, NETWORK.replace("study,treatment,events,n", "Study,T,R,N")),
    "metainsight wide": (
        NETWORK,
        "Study,T.1,R.1,N.1,T.2,R.2,N.2,T.3,R.3,N.3\nS1,A,9,140,B,23,141,C,10,138\nS2,A,75,731,C,363,714,,,\n",
    ),
    "metainsight wide means": (
        MEANS,
        "Study,T.1,N.1,Mean.1,SD.1,T.2,N.2,Mean.2,SD.2\nS1,A,54,-1.22,3.7,B,95,-1.53,4.28\nS2,A,172,0,3.7,C,173,-2.4,3.4\n",
    ),
    "winbugs": (
        NETWORK,
        "list(ns=2, nt=3)\nr[,1] n[,1] r[,2] n[,2] r[,3] n[,3] t[,1] t[,2] t[,3] na[]\n"
        "9 140 23 141 10\t138 A B C 3 # S1\n75  731 363 714 NA 1 A C NA 2 # S2\nEND\n\n",
    ),
    "winbugs in a spreadsheet": (
        RATES,
        '"t[,1]","t[,2]","r[,1]","r[,2]","E[,1]","E[,2]",na[],#ID\nA,B,113,111,1917,1925.5,2,S1\nEND,,,,,,,\n',
    ),
    "winbugs means": (
        ARM_ERRORS,
        "t[,1]\tt[,2]\ty[,1]\ty[,2]\tse[,1]\tse[,2]\tna[]\t#\n"
        "A\tB\t-1.22\t-1.53\t0.5\t0.4\t2\t# S1\nA\tC\t0\t-2.4\t0.3\t0.2\t2\t# S2\nEND\n",
    ),
    "winbugs contrasts": (
        CONTRASTS,
        "t[,1] t[,2] t[,3] y[,2] y[,3] se[,2] se[,3] na[] V[]\n"
        "A B C -2.3 -0.9 0.5 0.6 3 0.09 # S1\nA C NA 0.55 NA 0.4 NA 2 NA # S2\nEND",
    ),
    "netmeta": (
        CONTRASTS,
        f"TE,seTE,treat1,treat2,studlab\n-2.3,0.5,B,A,S1\n0.55,0.4,C,A,S2\n0.9,0.6,a,C,S1\n-1.4,{0.43**0.5},B,C,S1\n",
    ),
    "netmeta counts": (
        NETWORK,
        "studlab,treat1,treat2,TE,seTE,event1,n1,event2,n2\nS1,B,A,1,0.4,23,141,9,140\nS1,C,A,NA,NA,10,138,9,140\n"
        "S1,B,C,0.9,0.4,23,141,10,138\nS2,C,A,2.2,0.1,363,714,75,731\n",
    ),
    "treatment and comparator": (
        EFFECTS.replace("control", "A").replace(",treatment,-", ",B,-").replace(",treatment,0", ",C,0"),
        "study,treatment,comparator,y,se\nS1,B,A,-0.5,0.2\nS2,C,A,0.25,0.5\n",
    ),
    "metafor sizes": (PAIRWISE, "study,ai,n1i,ci,n2i\nS1,4,123,11,139\nS2,0,306,29,303\n"),
    "metafor cells": (PAIRWISE, "study,ai,bi,ci,di\nS1,4,119,11,128\nS2,0,306,29,274\n"),
    "metafor bcg": (PAIRWISE, "trial,author,tpos,tneg,cpos,cneg\nS1,X,4,119,11,128\nS2,X,0,306,29,274\n"),
    "metafor means": (TWO_MEANS, "study,m1i,sd1i,n1i,m2i,sd2i,n2i\nS1,5,4.7,14,6.5,3.8,13\n"),
    "metafor variances": (EFFECTS, "study,yi,vi\nS1,-0.5,0.04\nS2,0.25,0.25\n"),
    "metafor standard errors": (EFFECTS, '"","yi","sei"\nS1,-0.5,0.2\nS2,0.25,0.5\n'),
    "fractions": (PAIRWISE, "Study,Treatment n/N,Control\nS1,4/123,11/139 (7.9%)\nS2,0/306,29/303\n"),
    "id for study": (NETWORK, NETWORK.replace("study,treatment,events", "id,t,r")),
    "meta": (PAIRWISE, "studlab,event.e,n.e,event.c,n.c\nS1,4,123,11,139\nS2,0,306,29,303\n"),
    "forest plot's two header rows": (
        PAIRWISE,
        ",Experimental,,Control,,\nStudy or Subgroup,Events,Total,Events,Total,Weight\n"
        "S1,4,123,11,139,40%\nS2,0,306,29,303,60%\nTotal (95% CI),,429,,442,100%\nTotal events,4,,40,,\n",
    ),
    "revman web counts": (
        PAIRWISE,
        web(
            "0.0,0.0,0.0,0.0,4,123,0.0,0.0,11,139,0.0,0.0,40,0.39,0.12,1.26",
            "0,0,0,0,0,306,0,0,29,303,0,0,60,0,0,0",
        ),
    ),
    "revman web means": (TWO_MEANS, web("0.0,0.0,5.0,4.7,0,14,6.5,3.8,0,13,0.0,0.0,100,-1.5,-4.8,1.8")),
    "revman web generic": (
        EFFECTS,
        web("-0.5,0.2,,,,50,,,,50,,,86,0.61,0.41,0.9", "0.25,0.5,,,,0,,,,0,,,14,1.28,0.48,3.42"),
    ),
    "revman 5": (
        PAIRWISE,
        REVMAN_5 + "1,1,0,Death,DIC,OR,4,,,429,40,,,442,0.1,,0.04,0.3,100,4.1,1\n"
        "1,1,1,Adults,,,4,,,429,40,,,442,0.1,,0.04,0.3,100,4.1,1\n"
        "1,1,1,S1,,,4,0,0,123,11,0,0,139,0.39,0.6,0.12,1.26,40,,\n1,1,1,S2,,,0,0,0,306,29,0,0,303,0.02,1.4,0,0.25,60,,\n",
    ),
    "ratios with limits": (
        from_limits(*RATIOS),
        "study,HR,Lower 95% CI,Upper 95% CI\nS1,0.87,0.75,1.01\nS2,1.25,0.8,1.95\n",
    ),
    "90% limits": (
        from_limits(*RATIOS, level=0.9),
        "study,OR,lower90,upper90\nS1,0.87,0.75,1.01\nS2,1.25,0.8,1.95\n",
    ),
    "differences with limits": (from_limits((-1, -3, 1)), "study,estimate,ci.lb,ci.ub\nS1,-1,-3,1\n"),
    "pasted": (
        from_limits(*RATIOS),
        'study,result\nS1,HR 0·87 (95% CI 0·75–1·01)\nS2,"HR, 1.25; 95% CI, 0.80 to 1.95"\n',
    ),
    "pasted under a header": (
        from_limits(*RATIOS, level=0.9),
        "study;Odds ratio (90% CI)\nS1;0,87 (0,75–1,01)\nS2;1,25 [0,80, 1,95]\n",
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "studies.csv").write_text(text, "utf-8")
        return read_studies(tmp_path / "studies.csv", **options)

    return read


def assert_same(table, clean):
    names, *rows = (line.split(",") for line in clean.splitlines())
    assert list(table.headers) == names
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        if name in ("study", "treatment"):
            assert table.labels(name) == list(cells)
        else:
            expected = [float(cell or "nan") for cell in cells]
            np.testing.assert_allclose(table.numbers(name, allow_missing=True), expected, rtol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_equals_the_clean_file(read, layout):
    clean, text = LAYOUTS[layout]
    table = read(text)
    assert_same(table, clean)
    assert_same(read(table.to_csv()), clean)


def test_rounded_pairs_recover_a_four_arm_trial(read):
    effects, variances = np.array([0, -0.4137, 0.2519, 1.0071]), np.array([0.031, 0.052, 0.047, 0.11])
    rows = [
        f"S,T{a},T{b},{effects[a] - effects[b]:.2f},{math.sqrt(variances[a] + variances[b]):.3f}\n"
        for a in range(4)
        for b in range(a)
    ]
    table = read("studlab,treat1,treat2,TE,seTE\n" + "".join(rows))
    np.testing.assert_allclose(table.numbers("y", allow_missing=True)[1:], effects[1:], atol=0.005)
    np.testing.assert_allclose(table.numbers("se") ** 2, [0.031, *(0.031 + variances[1:])], atol=0.0005)


def test_covariates_and_the_implied_measure_are_kept(read):
    table = read("author;year;logOR;se;Dose;score\nLee;1999;-0,5;0,2;1.250;3\nLee;2004;0,25;0,5;2,5;4\n")
    assert table.labels("study") == ["Lee 1999"] * 2 + ["Lee 2004"] * 2
    assert table.numbers("dose").tolist() == [1250, 1250, 2.5, 2.5]
    assert table.measure == "OR"
    scored = read("study,treatment,r,n,score\nS,A,1,9,3\nS,B,2,9,3\n")
    assert scored.names == ("study", "treatment", "events", "n", "score")


def test_studies_that_share_a_name_are_not_merged(read):
    table = read("author,year,t,r,n\nLee,1999,A,1,9\nLee,1999,B,2,9\nLee,2004,C,1,9\nLee,2004,D,2,9\n")
    assert table.labels("study") == ["Lee 1999"] * 2 + ["Lee 2004"] * 2
    assert "analysed as one" in read("study,treatment,y,se\nS1,A,1,1\nS2,B,2,1\n").notes[0]


def test_the_measure_says_what_a_bare_estimate_is(read):
    text = "study,estimate,lower,upper\nS1,0.87,0.75,1.01\nS2,1.25,0.8,1.95\n"
    assert_same(read(text, measure="HR"), from_limits(*RATIOS))
    differences = text.replace("1.95", "1.7")
    assert_same(read(differences, measure="MD"), from_limits((0.87, 0.75, 1.01), (1.25, 0.8, 1.7)))
    with pytest.raises(InputError, match="those of ratios, but the measure is the mean difference"):
        read(text, measure="MD")
    with pytest.raises(InputError, match="ratios or differences"):
        read(text)
    with pytest.raises(InputError, match="holds the odds ratio, but the measure is set to HR"):
        read(text.replace("estimate", "OR"), measure="HR")


PAIRS = "studlab,treat1,treat2,TE,seTE\nS1,B,A,-2.30,{}\nS1,C,A,-0.90,0.60\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NETWORK.replace("23,141", "231,141"), r'row 3 \(study "S1", B\): 231 events but only 141 patients'),
        (NETWORK.replace("23,141", "2.5,141"), r'row 3, column "events" \(study "S1"\): 2.5 is not a count'),
        (NETWORK.replace("23,141", "23,"), "n is missing"),
        (NETWORK + "Total,A,84,871\nTotal,C,373,852\n", "looks like a summary"),
        (MEANS.replace("4.28", "-4.28"), "sd is -4.28"),
        (
            CONTRASTS.replace("y,se", "diff,se").replace("S2,A,,", "S2,A,1,1"),
            '"S2" has 0 rows without a difference',
        ),
        (CONTRASTS.replace(",,0.3", ",0,0.3").replace("A,,", "A,0,0.2"), "starts with a y of 0"),
        (PAIRS.format("0.50") + "S1,C,D,0.40,0.66\n", "do not show how its 4 arms are related"),
        (PAIRS.format("0.50") + "S1,B,C,1.40,0.66\n", "do not add up"),
        (PAIRS.format("1.50") + "S1,B,C,-1.40,0.66\n", "no independent arms give"),
        (PAIRS.format("0.50") + "S1,A,B,2.30,0.50\n", "is repeated"),
        ("study,t1,t2,y,se\nS1,A,B,1,1\n", "t1 against t2 or t2 against t1"),
        ("t[,1] t[,2] r[,1] r[,2] n[,1] n[,2] na[]\n1 2 3 4 9 9 3\nEND\n", "says 3 arms, but 2"),
        ("study,y,se\nS1,1,1\nS1,2,1\n", "also in row 2"),
        ("study,OR,se\nS1,0.8,0.1\n", "ratios or their logarithms"),
        ("study,yi,vi\nS1,1,-1\n", "variance cannot be -1"),
        ("study,result\nS1,OR 0.8 (0.6-1.07)\nS2,HR 0.8 (0.6-1.07)\n", "the first row as a"),
        ("study,events,n\nS1,1,9\nS2,2,9\n", 'no column "treatment"'),
        (
            web("0,0,0,0,4,9,0,0,1,9,0,0,1,1,1,1") + "1,2,Pain,,,S2,1,0,0,0,0,4,9,0,0,1,9,0,0,1,1,1,1,\n",
            "2 analyses",
        ),
    ],
    ids=range(19),
)
def test_impossible_or_ambiguous_studies_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_reference_files_read_as_pandas_reads_them(reference):
    import pandas as pd

    for path in [*reference.glob("network/data/**/*.csv"), *reference.glob("meta/data/*.csv")]:
        frame, table = pd.read_csv(path).rename(columns={"diff": "y"}), read_studies(path)
        rows = slice(None) if "treatment" in frame else slice(1, None, 2)
        assert table.labels("study")[rows] == frame["study"].tolist()
        assert not table.notes
        for name in {"events", "exposure", "time", "mean", "sd", "y", "se"} & set(frame):
            np.testing.assert_allclose(table.numbers(name, allow_missing=True)[rows], frame[name], rtol=1e-12)
