"""Node-splits, unrelated mean effects, and each study against the rest, all under the primary prior."""

from collections.abc import Iterator

import numpy as np

from counterprior import progress
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.inference.accuracy import Accuracy
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkCase, NetworkSweep, deviance_columns, fit_of
from counterprior.kinds.network.results import summaries, trust
from counterprior.models.network import consistency

TSD_4 = "Dias S and others (2011). NICE DSU Technical Support Document 4, on inconsistency in networks."
SURPRISING = 0.05
DIC_GAP = 5.0
# Unless all are asked for, node-splits stop once they have refitted this many studies at 4,096 draws.
_SPLIT_WORK = 4000
_FEWEST_SPLITS = 6
_ORDINARY_STUDIES, _ORDINARY_SPLITS = 150, 40
_USUAL_UNRELATED = 100
_ASK_FOR_ALL = 'Left out to save time; set consistency = "all".'


def check_consistency(sweep: NetworkSweep, findings: Findings) -> None:
    case, level, wanted = sweep.primary, sweep.question.level, sweep.evidence.keys.consistency
    model, everything = case.model, wanted == "all"
    if wanted == "none" or not case.fit.accuracy.reliable:
        return
    if len(model.trials.treatments) > 2:
        pairs = consistency.splittable(model)
        findings.add(tables.NODE_SPLITS, _node_splits(case, pairs, level, everything))
        if pairs:
            _add_unrelated(case, findings, level, everything)
            findings.describe_method(
                "Consistency was examined by node-splitting and with an unrelated mean effects model.", TSD_4
            )
        _say_consistency(findings)
    if len(model.trials.studies) > 1:
        findings.add(tables.LEAVE_ONE_OUT, _left_out(case, level))
        findings.describe_method("Each study was compared with its prediction from the other studies.")
        _say_outliers(findings)


def _tested(p_value: float, accuracy: Accuracy) -> Row:
    return {"p_value": p_value, "flagged": p_value < SURPRISING} | trust(accuracy)


def _failure(reason: Exception | str) -> Row:
    return {"p_value": None, "flagged": None, "reliable": None, "note": str(reason)}


def _node_splits(
    case: NetworkCase, pairs: list[tuple[int, int]], level: float, everything: bool
) -> Iterator[Row]:
    model = case.model
    labels, has = model.trials.treatments, model.trials.membership
    studies = {pair: int(np.sum(has[:, pair[0]] & has[:, pair[1]])) for pair in pairs}
    effort = len(has) * max(fit_of(case).posterior.draws_made // 4096, 1)
    fewest = _ORDINARY_SPLITS if len(has) <= _ORDINARY_STUDIES else _FEWEST_SPLITS
    most = len(pairs) if everything else max(_SPLIT_WORK // effort, fewest)
    for place, pair in enumerate(
        progress.track(sorted(pairs, key=lambda pair: -studies[pair]), "Splitting nodes")
    ):
        row = case.tag | {
            "treatment": labels[pair[0]],
            "comparator": labels[pair[1]],
            "studies": studies[pair],
        }
        if place >= most:
            yield row | _failure(_ASK_FOR_ALL)
            continue
        try:
            split = consistency.node_split(model, case.priors, *pair)
        except (InputError, NotAvailable) as reason:
            yield row | _failure(reason)
            continue
        parts = zip(("direct", "indirect", "difference"), summaries(split.estimates, level), strict=False)
        estimates = {f"{part}_{key}": value for part, summary in parts for key, value in summary.items()}
        yield row | estimates | _tested(split.p_value, split.accuracy)


def _add_unrelated(case: NetworkCase, findings: Findings, level: float, everything: bool) -> None:
    model, own = case.model, fit_of(case).deviance
    labels = model.trials.treatments
    tau: Row = {"tau": case.fit["tau"].median} if "tau" in case.fit else {}
    row = case.tag | {"model": "Consistency"}
    findings.add(tables.CONSISTENCY, [row | deviance_columns(own) | tau | trust(case.fit.accuracy)])
    row = case.tag | {"model": "Unrelated mean effects"}
    try:
        if len(findings.rows(tables.DIRECT_COMPARISONS)) > _USUAL_UNRELATED and not everything:
            raise NotAvailable(_ASK_FOR_ALL)
        unrelated = consistency.unrelated_means(model, case.priors)
    except (InputError, NotAvailable) as reason:
        findings.add(tables.CONSISTENCY, [row | {"dic": None, "reliable": None, "note": str(reason)}])
        return
    estimates, trusted = summaries(unrelated.estimates, level), trust(unrelated.accuracy)
    tau = dict.fromkeys(tau, estimates[-1]["median"])
    findings.add(tables.CONSISTENCY, [row | deviance_columns(unrelated.deviance) | tau | trusted])
    for (a, b), each in zip(unrelated.pairs, estimates, strict=False):
        pair = {"treatment": labels[a], "comparator": labels[b]}
        findings.add(tables.UNRELATED_MEANS, [case.tag | pair | each | trusted])
    for name, one, other in zip(model.trials.studies, own.by_study, unrelated.deviance.by_study, strict=True):
        deviances = {"study": name, "consistency": one, "unrelated_means": other}
        findings.add(tables.STUDY_DEVIANCE, [case.tag | deviances | trusted])


def _left_out(case: NetworkCase, level: float) -> Iterator[Row]:
    left_out = consistency.LeaveOneOut(case.model, case.priors)
    for study, name in enumerate(progress.track(case.model.trials.studies, "Leaving each study out")):
        row = case.tag | {"study": name}
        try:
            predictions = left_out.predictions(study)
        except (InputError, NotAvailable) as reason:
            yield row | {"quantity": None} | _failure(reason)
            continue
        for each in predictions:
            median, lower, upper = each.predicted.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
            own = {"quantity": each.name, "observed": each.observed}
            predicted = {"median": median, "lower": lower, "upper": upper}
            yield row | own | predicted | _tested(each.p_value, each.accuracy)


def _beyond_chance(rows: list[Row]) -> list[Row]:
    """The rows that stay surprising after allowing for how many were looked at."""
    return sorted(
        (row for row in rows if row["p_value"] < SURPRISING / len(rows)), key=lambda row: row["p_value"]
    )


def _say_consistency(findings: Findings) -> None:
    rows, tested = findings.rows(tables.NODE_SPLITS), findings.rows(tables.NODE_SPLITS, reliable=True)
    if not rows:
        findings.say(
            "No comparison has both direct and independent indirect evidence, so consistency cannot be checked.",
            Part.HANGS_ON,
        )
        return
    flagged, strong = [row for row in tested if row["flagged"]], _beyond_chance(tested)
    count = wording.counted(len(tested), "comparison") + (
        f" of the {len(rows):,} that have both" if len(tested) < len(rows) else ""
    )
    named = wording.listing(
        [
            f"{row['treatment']} vs {row['comparator']} (p {_equals(row['p_value'])})"
            for row in strong or flagged
        ],
        most=3,
    )
    if strong:
        sentence = f"Direct and indirect evidence are inconsistent for {named}."
        advice = "Next, look for a difference between those studies before relying on the network."
        findings.withhold(None, "the network is inconsistent", advice)
    elif flagged:
        sentence = (
            f"Direct and indirect evidence may be inconsistent for {named}, which chance "
            f"could explain among {count}."
        )
    elif tested:
        sentence = (
            f"Direct and indirect evidence show no inconsistency in {count}, though "
            "such checks have little power."
        )
    else:
        sentence = "Direct and indirect evidence could not be compared."
    dics = [row["dic"] for row in findings.rows(tables.CONSISTENCY, reliable=True)]
    if len(dics) == 2 and dics[0] - dics[1] > DIC_GAP:
        sentence += (
            f" A model that does not assume consistency fits better, by {dics[0] - dics[1]:.0f} in DIC."
        )
    findings.say(sentence, Part.WARNING if strong else Part.HANGS_ON)


def _say_outliers(findings: Findings) -> None:
    if outliers := _beyond_chance(findings.rows(tables.LEAVE_ONE_OUT, reliable=True)):
        names = list(dict.fromkeys(f'"{row["study"]}"' for row in outliers))
        findings.say(
            f"The other studies do not predict {wording.listing(names, most=3)}. Check the data, and "
            f"what set {'them' if names[1:] else 'it'} apart.",
            Part.HANGS_ON,
        )


def _equals(p_value: float) -> str:
    text = wording.probability(p_value)
    return f"< {text[1:]}" if text.startswith("<") else f"= {text}"
