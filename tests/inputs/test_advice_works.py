"""The options that a question offers give the clean table's result, and the usual headers need none.

The headers are those of data sets in metadat and meta, and of Stata's metan and meta.
"""

import shlex

import numpy as np
import pytest

import counterprior
from counterprior.analysis.schema import validate
from counterprior.analysis.spec import Spec
from counterprior.commands.kind import load_evidence
from counterprior.errors import Ambiguous
from counterprior.inputs.files import Files
from counterprior.options import conditions, definitions

COUNTS = "study,ai,n1i,ci,n2i\nA,9,120,15,118\nB,4,60,7,61\n"
MEANS = "study,m1i,sd1i,n1i,m2i,sd2i,n2i\nA,4.1,2.5,40,5.3,2.6,41\nB,17,6,55,19,7,57\n"
LOGS = "study,logHR,se\nA,0.8,0.2\nB,1.1,0.3\n"
RATIOS = "study,HR,lower,upper\nA,0.8,0.6,1.07\nB,0.9,0.7,1.16\n"
MEDIANS = "study,treatment,n,median,q1,q3\nA,Placebo,24,12,8,19\nA,Drug,15,31,20,37\n"


def headed(header, text=COUNTS):
    return header + text[text.index("\n") :]


def effects(folder, text, typed=()):
    """Each study's effect against the reference, and its variance, under options as they are typed."""
    (folder / "studies.csv").write_text(text, encoding="utf-8")
    given = {"--column": [], "--where": [], "--measure": [], "--reference": []}
    for flag, value in zip(typed[::2], typed[1::2], strict=True):
        given[flag].append(value)
    keys = {"columns": definitions(given.pop("--column")), "where": conditions(given.pop("--where"))}
    keys |= {flag[2:]: values[-1] for flag, values in given.items() if values}
    document = {"evidence": {"kind": "meta", "data": "studies.csv", **keys}}
    evidence = load_evidence(validate(Spec, document), Files(folder))
    trials = evidence.main.trials
    sign = np.where(trials.treatment == evidence.design.reference, -1, 1)
    return [np.bincount(trials.study, x) for x in (sign * trials.outcome.estimate, trials.outcome.variance)]


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        *(
            (headed(header), COUNTS)
            for header in (
                "id,xt,nt,xc,nc",
                "author,ev.exp,n.exp,ev.cont,n.cont",
                "trial,xTi,nTi,xCi,nCi",
                "study,resp.intv,n.intv,resp.plac,n.plac",
                "id,tcases,ttotal,ccases,ctotal",
            )
        ),
        *(
            (headed(header, MEANS), MEANS)
            for header in (
                "id,tmean,tsd,tsample,cmean,csd,csample",
                "id,mt,sdt,nt,mc,sdc,nc",
                "id,mti,sdti,nti,mci,sdci,nci",
            )
        ),
        *(
            (headed(header, LOGS), LOGS)
            for header in ("id,logTE,selogTE", "_meta_studylabel,_meta_es,_meta_se", "id,lnHR,selnHR")
        ),
        ("id,logOR,varlogOR\nA,0.8,0.04\nB,1.1,0.09\n", LOGS),
        *(
            (headed(header, RATIOS), RATIOS)
            for header in (
                "id,HR,low_ci,up_ci",
                "id,HR,lowHR,uppHR",
                "id,or,or.lb,or.ub",
                "id,RR,RR_lower,RR_upper",
            )
        ),
        *(
            (
                f"id,treatment,{events},randomized\nA,Drug,9,120\nA,Placebo,15,118\nB,Drug,4,60\nB,Placebo,7,61\n",
                COUNTS,
            )
            for events in ("death", "responder")
        ),
    ],
)
def test_usual_headers(tmp_path, text, clean):
    np.testing.assert_allclose(effects(tmp_path, text), effects(tmp_path, clean))


def long(header, *rows):
    arms = ("A,Drug", "A,Placebo", "B,Drug", "B,Placebo")
    return "\n".join([f"study,treatment,{header}", *map(",".join, zip(arms, rows, strict=True))])


SEVERAL = ("120,20,9", "118,25,15", "60,11,4", "61,12,7")
TWO_MEANS = ("40,60,9,4.1,2.5", "41,61,8,5.3,2.6", "55,58,7,17,6", "57,59,9,19,7")
# The table, a word of each reading to choose, the clean table, and options that are given from the start.
QUESTIONED = {
    "two known outcomes": (long("n,deaths,strokes", *SEVERAL), ["strokes"], COUNTS, ""),
    "two lesser outcomes": (long("n,falls,fractures", *SEVERAL), ["fractures"], COUNTS, ""),
    "unknown outcomes": (long("total,exac,Any flare", *SEVERAL), ["flare"], COUNTS, ""),
    "two sizes": (
        long("randomised,analysed,events", "130,120,9", "125,118,15", "66,60,4", "62,61,7"),
        ["analysed"],
        COUNTS,
        "",
    ),
    "outcomes of each arm": (
        "study,treat.total,treat.death,treat.infarction,cont.total,cont.death,cont.infarction\n"
        "A,120,1,9,118,2,15\nB,60,3,4,61,0,7\n",
        ["infarction"],
        COUNTS,
        "",
    ),
    "outcomes of named arms": (
        "study,N (P2Y12),Deaths (P2Y12),Stroke (P2Y12),N (usual care),Deaths (usual care),Stroke (usual care)\n"
        "A,120,1,9,118,2,15\nB,60,3,4,61,0,7\n",
        ["stroke"],
        COUNTS,
        "",
    ),
    "outcomes beside a rating whose header ends in R": (
        "study,drug.mi,drug.death,drug.total,plac.mi,plac.death,plac.total,rob.R\n"
        "A,9,1,120,15,2,118,low\nB,4,3,60,7,0,61,high\n",
        ["mi"],
        COUNTS,
        "",
    ),
    "one letter for the events": (headed("study,d.asp,n.asp,d.plac,n.plac"), ["d"], COUNTS, ""),
    "ratings of bias that read like a header": (
        "study,h.caf,n.caf,h.none,n.none,D1,D2,D3\nA,9,120,15,118,low,low,low\nB,4,60,7,61,low,low,high\n",
        ["h"],
        COUNTS,
        "",
    ),
    "run-together headers": (headed("trial,ep1t,nt,ep1c,nc"), ["ep1"], COUNTS, ""),
    "outcomes of numbered arms": (
        "id,treatment1,n1,resp1,remi1,treatment2,n2,resp2,remi2\nA,Drug,120,50,9,Placebo,118,40,15\n"
        "B,Drug,60,30,4,Placebo,61,20,7\n",
        ["remi"],
        COUNTS,
        "",
    ),
    "two means": (long("n,sleep_mean,sleep_sd,pain_mean,pain_sd", *TWO_MEANS), ["pain"], MEANS, ""),
    "two means in single cells": (
        long(
            "n,Sleep mean (SD),Pain mean (SD)",
            "40,6 (1),4.1 (2.5)",
            "41,6 (2),5.3 (2.6)",
            "55,7 (1),17 (6)",
            "57,8 (2),19 (7)",
        ),
        ["pain"],
        MEANS,
        "",
    ),
    "two means of each arm": (
        "study,n.e,n.c,pain.mean.e,pain.sd.e,pain.mean.c,pain.sd.c,qol.mean.e,qol.sd.e,qol.mean.c,qol.sd.c\n"
        "A,40,41,4.1,2.5,5.3,2.6,1,2,3,4\nB,55,57,17,6,19,7,5,6,7,8\n",
        ["pain"],
        MEANS,
        "",
    ),
    "events and means": (
        long("n,events,mean,sd", "40,9,4.1,2.5", "41,8,5.3,2.6", "55,7,17,6", "57,9,19,7"),
        ["means"],
        MEANS,
        "",
    ),
    "two medians": (
        "study,treatment,n,ICU median (IQR),Ward median (IQR)\n"
        "A,Placebo,24,1 (0-2),12 (8-19)\nA,Drug,15,2 (1-3),31 (20-37)\n",
        ["ward"],
        MEDIANS,
        "",
    ),
    "brackets after a median": (
        "study,treatment,n,median\nA,Placebo,24,12 (8-19)\nA,Drug,15,31 (20-37)\n",
        ["quartiles"],
        MEDIANS,
        "",
    ),
    "two effects": (
        "study,OS_HR,OS_lower,OS_upper,PFS_HR,PFS_lower,PFS_upper\nA,1,0.5,2,0.8,0.6,1.07\nB,2,1,4,0.9,0.7,1.16\n",
        ["pfs"],
        RATIOS,
        "",
    ),
    "an effect named for its outcome": (headed("study,OS HR,lower,upper", RATIOS), ["os"], RATIOS, ""),
    "two pasted effects": (
        "study,OS,PFS\nA,HR 1 (0.5-2),HR 0.8 (0.6-1.07)\nB,HR 2 (1-4),HR 0.9 (0.7-1.16)\n",
        ["PFS"],
        RATIOS,
        "",
    ),
    "two measures": (
        "study,measure,estimate,lower,upper\nA,HR,0.8,0.6,1.07\nC,OR,1,0.5,2\nB,HR,0.9,0.7,1.16\n",
        ["HR"],
        RATIOS,
        "",
    ),
    "ratios or differences": (headed("study,estimate,lower,upper", RATIOS), ["hazard"], RATIOS, ""),
    "a y near 1": (headed("study,y,se", LOGS), ["logarithms"], LOGS, "--measure HR"),
    "an estimate without limits": (headed("study,effect,se", LOGS), ["logarithms"], LOGS, "--measure HR"),
    "two units": (
        "study,m1i,sd1i,n1i,m2i,sd2i,n2i,unit\nA,4.1,2.5,40,5.3,2.6,41,mm\nC,1,1,9,2,1,9,cm\nB,17,6,55,19,7,57,mm\n",
        ["mm"],
        MEANS,
        "",
    ),
    "an outcome for each study": (
        'study,ai,n1i,ci,n2i,outcome\nA,9,120,15,118,"a ""bad"" $1 event"\nB,4,60,7,61,death\n',
        ["several names"],
        COUNTS,
        "",
    ),
    "arms under an unknown header": (
        "id,int,resp,n\nA,Drug,9,120\nA,Placebo,15,118\nB,Drug,4,60\nB,Placebo,7,61\n",
        ["resp", "arms of each study"],
        COUNTS,
        "",
    ),
    "bare numbers for the arms": (headed("study,r1,n1,r2,n2"), ["against arm 2"], COUNTS, ""),
}


@pytest.mark.parametrize(("text", "picks", "clean", "options"), QUESTIONED.values(), ids=QUESTIONED)
def test_following_the_advice_gives_the_clean_tables_result(tmp_path, text, picks, clean, options):
    typed = shlex.split(options)
    for pick in picks:
        with pytest.raises(Ambiguous) as asked:
            effects(tmp_path, text, typed)
        answer = next(answer for reading, answer in asked.value.readings.items() if pick in reading)
        assert answer in str(asked.value)
        typed += shlex.split(answer)
    np.testing.assert_allclose(effects(tmp_path, text, typed), effects(tmp_path, clean), rtol=1e-9)


@pytest.mark.parametrize(
    ("text", "options", "clean"),
    [
        (headed("study,a1,b1,c1,d1"), "ai=a1 n1i=b1 ci=c1 n2i=d1", COUNTS),
        (
            headed("study,w,x,y,z"),
            "'events aspirin=w' 'n aspirin=x' 'events placebo=y' 'n placebo=z'",
            COUNTS,
        ),
        (
            headed("author,ai,n1i,ci,n2i,when", "\nA,9,120,15,118,1990\nA,4,60,7,61,1995\n"),
            "year=when",
            COUNTS,
        ),
        (headed("study,treatment,n,a,b,c", MEDIANS), "median=a q1=b q3=c", MEDIANS),
        (QUESTIONED["two means in single cells"][0], "'mean=Pain mean (SD)'", MEANS),
    ],
)
def test_any_column_can_be_named(tmp_path, text, options, clean):
    typed = [word for each in shlex.split(options) for word in ("--column", each)]
    np.testing.assert_allclose(effects(tmp_path, text, typed), effects(tmp_path, clean))


def test_a_result_holds_only_the_chosen_outcome_and_repeats(tmp_path):
    path = tmp_path / "studies.csv"
    path.write_text(QUESTIONED["outcomes of each arm"][0], encoding="utf-8")
    columns = {"events treat": "treat.infarction", "events cont": "cont.infarction"}
    result = counterprior.meta(path, columns=columns, effects="common", priors="normal(0, 1)")
    assert "death" not in result.findings.provenance["data"]["studies.csv"]["text"]
    result.save(tmp_path / "result.json")
    path.unlink()
    assert "figures still agree" in counterprior.run(tmp_path / "result.json").summary[0]
