"""The headers by which people and other tools know each of our columns."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

from counterprior.errors import InputError, suggestion
from counterprior.inputs.measures import find_measure
from counterprior.inputs.tabular.quantile_names import quantile_column

LABELS = ("study", "treatment", "comparator", "arm", "cluster", "stage")
VERSUS = r"(?i)\s(?:vs?\.?|versus|against|compared (?:with|to)|relative to)\s"

# Headers as `key` folds them. Those after the bar count only in a column of numbers, when none before it is
# there. Among labels the first listed wins; two rivals among numbers are refused.
_SYNONYMS = {
    "study": "studyc studlab studyname studylabel studyorsubgroup trialname slab trial studyid trialid studyn "
    "studies studynumber studyno metastudylabel authoryear author authors firstauthor",
    "treatment": "trtc treatmentname trt treat intervention drug trtn treatmentid treatments tx t "
    "trt01p trtp trt01a trta trt01pn trtpn",
    "comparator": "comp control",
    "arm": "treatmentarm treatmentgroup studyarm trialarm armname group",
    "cluster": "clusterid",
    "stage": "interim look",
    "events": "event responders r cases nevents numevents numberofevents noofevents successes | "
    "deaths responses count counts xi",
    "n": "samplesize total ni npatients numberofpatients noofpatients ntotal totaln | "
    "patients participants subjects size randomised randomized analysed analyzed trials enrolled evaluable "
    "denominator nrandomised nrandomized nanalysed nanalyzed nenrolled nevaluable nparticipants nsubjects "
    "numberrandomised numberrandomized numberanalysed numberanalyzed norandomised norandomized totalpatients "
    "numberofparticipants noofparticipants numberofsubjects",
    "exposure": "personyears patientyears persontime pyears pyrs py timeatrisk exposuretime | e ti",
    "time": "",
    "mean": "means meanchange | average mi",
    "sd": "stddev stdev standarddeviation std | sdi",
    "y": "yi te diff givmean logor logrr loghr logirr lnor lnrr lnhr lor lhr logoddsratio logriskratio "
    "loghazardratio lograteratio logte metaes | outcome response value change score aval chg pchg",
    "se": "sei sete stderr stderror standarderror givse selogor selogrr seloghr selnor selnrr selnhr selogte "
    "sees metase logorse logrrse loghrse | "
    "sediff sem sey sigma",
    "variance": "vi var varlogor varlogrr varloghr | v",
    "estimate": "effectestimate effectsize pointestimate est or rr hr irr rd md smd oddsratio riskratio "
    "relativerisk hazardratio rateratio riskdifference meandifference rd% riskdifference% | "
    "effect es difference ratio",
    "lower": "cilower lowerci cistart cilb lcl lci ll lowerlimit lowerbound conflow cilow lowercl lowci "
    "metacil lowhr hrlower lowerhr orlb orlower loweror rrlower lowerrr | low lo lb",
    "upper": "ciupper upperci ciend ciub ucl uci ul upperlimit upperbound confhigh cihigh uppercl "
    "highci upci metaciu upphr hrupper upperhr orub orupper upperor rrupper upperrr | high hi ub",
}
# These are the events only in a table that has no plainer outcome.
EVENT_WORDS = (
    r"(?:n|no|num|number)?(?:of)?(?:strokes|exacerbations|relapses|recurrences|infections|falls|fractures|seizures"
    r"|bleeds|(?:re)?admissions|hospitali[sz]ations|attacks|episodes|remissions|remitters|cures|failures)"
    r"|(?:n|num|numberof|noof)(?:deaths|responders|cases)|death|died|dead|responder|responded|cured"
)
NAMES = tuple(_SYNONYMS)
_OF_STUDIES = (
    "year",
    "class",
    "cohort",
    "na",
    "measure",
    "level",
    "comparison",
)  # found by their own headers
_RANKS = {
    synonym: (name, position if name in LABELS else min(position, 1) + tier)
    for name, synonyms in _SYNONYMS.items()
    for tier, words in enumerate(f"{name} {synonyms}".split("|"))
    for position, synonym in enumerate(words.split(), start=tier)
}

_ARMS = {
    **dict.fromkeys(
        [
            "t",
            "e",
            "i",
            "trt",
            "treat",
            "treatment",
            "treated",
            "exp",
            "experimental",
            "int",
            "intv",
            "intervention",
            "active",
            "drug",
        ],
        "treatment",
    ),
    **dict.fromkeys(
        ["c", "ctl", "ctrl", "con", "cont", "control", "controls", "comparator", "placebo", "plac", "pbo"],
        "control",
    ),
}
_PER_ARM = {
    **{key: name for key, (name, _) in _RANKS.items() if name in ("treatment", "events", "n", "mean", "sd")},
    **{key: name for key, (name, _) in _RANKS.items() if name in ("exposure", "se")},
    "e": "events",
    "x": "events",
    "ev": "events",
    "resp": "events",
    "m": "mean",
    "y": "y",
    "diff": "y",
    "time": "exposure",
    "pos": "events",
    "death": "events",
    "died": "events",
    "responder": "events",
    "nodeath": "others",
    "nodeaths": "others",
    "nonresponders": "others",
    "neg": "others",
    "nonevents": "others",
    "noevents": "others",
    "noevent": "others",
}
# metafor's arguments and other run-together headers, as (treatment, control).
_PAIRED = {
    "events": "ai ci x1i x2i tpos cpos rt rc ee ec xt xc tdeath cdeath tdeaths cdeaths tevent cevent "
    "tevents cevents xti xci tcases ccases",
    "others": "bi di tneg cneg tnodeath cnodeath tnodeaths cnodeaths tnoevent cnoevent tnoevents cnoevents",
    "n": "n1i n2i nt nc ne nc nti nci nei nci tsample csample ttotal ctotal",
    "mean": "m1i m2i mti mci mt mc tmean cmean",
    "sd": "sd1i sd2i sdti sdci sdt sdc tsd csd",
    "exposure": "t1i t2i",
}
_RUN_TOGETHER = {
    header: (name, ("treatment", "control")[position % 2])
    for name, headers in _PAIRED.items()
    for position, header in enumerate(headers.split())
}


def key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", header).casefold()
    return re.sub(r"[^\w%]|_", "", folded) or folded


def arm_column(header: str) -> tuple[str, str] | None:
    """For a column that belongs to one arm, our name for it and the arm: "treatment", "control" or a number.

    >>> arm_column("events_trt"), arm_column("r[,2]"), arm_column("Control N"), arm_column("year")
    (('events', 'treatment'), ('events', '2'), ('n', 'control'), None)
    """
    if key(header) in _RUN_TOGETHER:
        return _RUN_TOGETHER[key(header)]
    if found := re.fullmatch(r"E(?:\[ ?, ?|\.+)(\d\d?)[\].]?", header):  # WinBUGS, where r holds the events
        return "exposure", found[1]
    words = re.findall(r"[^\W\d_]+|\d+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
    if len(words) < 2 or key(header) in ("treatmentarm", "treatmentgroup"):
        return None
    words = [word for word in words if word not in ("group", "arm", "in")] or words
    for marker, rest in ((words[-1], words[:-1]), (words[0], words[1:])):
        name = _PER_ARM.get("".join(rest))
        if name and marker.isdecimal() and len(marker) <= 2:
            return name, str(int(marker))
        if name and name != "treatment" and marker in _ARMS:
            return name, _ARMS[marker]
    return None


def named_arm_column(header: str) -> tuple[str, str] | None:
    """For a header that may join one of our outcomes to any arm's name, the two.

    >>> named_arm_column("Deaths (TXA)"), named_arm_column("Usual care N"), named_arm_column("Events (%)")
    (('events', 'TXA'), ('n', 'Usual care'), None)
    """
    words = re.findall(r"[^\s_()\[\],:.-]+(?:\.\d\S*)?", header)
    for size in range(min(len(words) - 1, 3), 0, -1):
        for own, rest in ((words[-size:], words[:-size]), (words[:size], words[size:])):
            name = _PER_ARM.get(key("".join(own)))
            if name in ("events", "n", "exposure", "mean", "sd", "se") and "%" not in rest:
                return name, " ".join(rest)
    return None


def is_interval(header: str) -> bool:
    """Whether a header is that of both limits in one column: "95% CI"."""
    return bool(re.fullmatch(r"(?:\d+%?)?(?:cr?i|cl|confidence(?:interval|limits))(?:\d+%?)?", key(header)))


def is_known(header: str) -> bool:
    """Whether a cell reads like the header of a column that we use."""
    return len(header) < 80 and (_rank(header) is not None or arm_column(header) is not None)


def name_columns(
    headers: Sequence[str], chosen: Mapping[str, str], is_numeric: Callable[[str], bool]
) -> tuple[dict[str, str], dict[str, str]]:
    """The header for each of our names, and a rival header for any that has one as good.

    `chosen` is the user's own mapping.
    """
    names = _chosen(headers, chosen)
    rivals: dict[str, list[tuple[int, str]]] = {}
    for header in headers:
        found = None if header in names.values() or arm_column(header) else _rank(header)
        if found and (found[0] in LABELS or found[1] < 2 or is_numeric(header)):
            rivals.setdefault(found[0], []).append((found[1], header))
    if "n" in rivals and "events" not in {*rivals, *names}:  # beside n and no events, these are the events
        for name, word in (("exposure", "e"), ("y", "response")):
            if [key(header) for _, header in rivals.get(name, [])] == [word] and "se" not in rivals:
                rivals["events"] = rivals.pop(name)
    if {"events", "mean"} & {*rivals, *names} or sum(
        bool(arm_column(header)) for header in headers
    ) > 3:  # then a "score" is a covariate
        rivals["y"] = [candidate for candidate in rivals.get("y", []) if candidate[0] < 2]
    outcomes = [name for name in ("events", "y", "mean", "estimate") if rivals.get(name) or name in names]
    if not outcomes and sum(bool(arm_column(header)) for header in headers) < 2:
        free = [header for header in headers if header not in names.values()]
        rivals["events"] = [
            (2, each) for each in free if re.fullmatch(EVENT_WORDS, key(each)) and is_numeric(each)
        ]
    if "treatment" in rivals:  # then a "group" may be of age or of anything else
        rivals["arm"] = [candidate for candidate in rivals.get("arm", []) if key(candidate[1]) != "group"]
    ties = {}
    for name, candidates in rivals.items():
        if candidates and name not in names:
            (rank, names[name]), *others = sorted(candidates, key=lambda candidate: candidate[0])
            if others and others[0][0] == rank:
                ties[name] = others[0][1]
    return names, ties


def _rank(header: str) -> tuple[str, int] | None:
    if found := _RANKS.get(key(header)):
        return found
    # "Lower 95% CI", "Mean (kg)"; but "Events (%)" is not a count.
    bare = re.sub(r"\d\d(?:\.\d)? ?%|(?<!\d)9[059](?!\d)", "", header)
    found = _RANKS.get(key(bare)) or _RANKS.get(key(re.sub(r"[(\[][^%]*[)\]]\s*$", "", bare)))
    # "Adjusted HR", "Hedges g", "HR, drug vs placebo"
    lead = re.split(r"[(\[,:]", bare)[0] if re.search(VERSUS, bare) else re.sub(r"\([^%]*\)\s*$", "", bare)
    if not found and (find_measure(lead) or (re.search(VERSUS, lead) and find_measure(lead.split()[0]))):
        return "estimate", 3
    return found and (found[0], found[1] + 1)


def _chosen(headers: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    by_key = {key(header): header for header in headers}
    names = {}
    for name, header in chosen.items():
        if name not in NAMES and header in NAMES and key(name) in by_key:  # written the other way round
            name, header = header, name
        if name not in (*NAMES, *_OF_STUDIES) and not (
            arm_column(name) or named_arm_column(name) or quantile_column(name) or is_interval(name)
        ):
            raise InputError(f'`columns` has "{name}", which is not one of ours. {suggestion(name, NAMES)}')
        if key(header) not in by_key:
            raise InputError(f'there is no column "{header}" to use as {name}. {suggestion(header, headers)}')
        names[name] = header if header in headers else by_key[key(header)]
    return names
