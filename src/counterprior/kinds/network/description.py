"""Echo what was read and assumed, and say what the data cannot settle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from counterprior.analysis.spec import Spec
from counterprior.findings import Findings, Part, Row, wording
from counterprior.inputs.table import Table
from counterprior.kinds.network import tables
from counterprior.kinds.network.keys import NetworkKeys
from counterprior.models.network.design import NetworkDesign
from counterprior.models.network.identification import Bound
from counterprior.models.network.likelihoods import ArmTable
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.trials import Trials
from counterprior.numerics.arrays import Array

TSD_2 = (
    "Dias S, Welton NJ, Sutton AJ, Ades AE (2011). NICE DSU Technical Support Document 2: a generalised linear "
    "modelling framework for pairwise and network meta-analysis of randomised controlled trials."
)
_FROM_MEDIANS = (
    "Luo D, Wan X, Liu J, Tong T (2018). Optimally estimating the sample mean from the sample size, median, "
    "mid-range, and/or mid-quartile range. Statistical Methods in Medical Research 27, 1785–1805.",
    "Wan X, Wang W, Liu J, Tong T (2014). Estimating the sample mean and standard deviation from the sample size, "
    "median, range and/or interquartile range. BMC Medical Research Methodology 14, 135.",
    "Shi J, Luo D, Weng H, et al. (2020). Optimally estimating the sample standard deviation from the five-number "
    "summary. Research Synthesis Methods 11, 641–654.",
    "Shi J, Luo D, Wan X, et al. (2023). Detecting the skewness of data from the five-number summary and its "
    "application in meta-analysis. Statistical Methods in Medical Research 32, 1338–1360.",
)
_COLUMNS = ("events", "n", "exposure", "time", "mean", "sd", "y", "se")


def rows_used(trials: Trials, table: Table | None) -> Iterator[Row]:
    """A row for each arm. Patients appear only as their arm's summary."""
    present = [name for name in _COLUMNS if table and table.has(name)]
    columns = {name: table.numbers(name, allow_missing=True) for name in present if table}
    for arm, (study, treatment) in enumerate(zip(trials.study, trials.treatment, strict=True)):
        if table and arm < len(table):
            read = {"row": table.lines[arm], **{name: values[arm] for name, values in columns.items()}}
        else:
            read = {
                "row": None,
                "mean": trials.outcome.estimate[arm],
                "se": trials.outcome.variance[arm] ** 0.5,
            }
        read |= {name: values[arm] for name, values in trials.covariates.items()}
        yield {"study": trials.studies[study], "treatment": trials.treatments[treatment], **read}


def describe_model(
    design: NetworkDesign,
    keys: NetworkKeys,
    spec: Spec,
    noun: str,
    sources: Sequence[Table],
    findings: Findings,
    population: Mapping[str, float] | None = None,
) -> None:
    """`population` is the design's, in the units that readers know."""
    trials, pairwise = design.trials, design.specification.pairwise
    reference, reason = trials.treatments[design.reference], design.reference_reason
    if design.specification.reference and not (keys.reference or keys.control):
        reason = "the comparator in this layout"
    compared = trials.treatments[design.others[0]] if pairwise else "each treatment"
    studies = wording.counted(len(trials.studies), "study", "studies")
    rows = [
        f"the {count} of {table.source} where {table.selection}"
        if table.selection
        else f"all {count} of {table.source}"
        for table in sources
        for count in [wording.counted(len(set(table.lines)), "row")]
    ]
    effects = "random-effects" if design.specification.random else "common-effect"
    findings.say(
        f"The {effects} model used {wording.listing(rows)} ({studies}), and gives the {noun} of {compared} against "
        f"{reference} (the reference: {reason}).",
        Part.DETAIL,
    )
    sentence = (
        f"A {effects} {'pairwise' if pairwise else 'network'} meta-analysis of {studies} "
        f"estimated the {noun} against {reference}."
    )
    if design.specification.random and design.arms.sizes.max() > 2:
        sentence += " All comparisons shared one between-study SD, with a correlation of 0.5 within multi-arm studies."
    if not trials.relative and (
        keys.baseline_on == "first" or any("baseline" in prior.on for prior in spec.priors.values())
    ):
        place = "the centre of its arms" if keys.baseline_on == "centre" else "its first arm"
        place = (
            "its reference arm"
            if "baseline_risk" in keys.covariates and not sources[0].has("baseline_risk")
            else place
        )
        sentence += f" Any prior on a study's baseline was placed on {place}."
    if design.specification.random:
        sentence += " Power-scaling raised each study's likelihood with its random effects integrated out."
    if design.specification.components:
        sentence += (
            f" The effects of the components {wording.listing(design.basic, most=12)} were taken to add up."
        )
    findings.describe_method(sentence, TSD_2)
    if design.population:
        _describe_population(design, population or design.population, keys, findings)


def describe_medians(studies: Mapping[str, bool], findings: Findings) -> None:
    """`studies` are those whose means were estimated, and whether each is skewed."""
    if not studies:
        return
    sentence = f"Means and SDs were estimated from medians for {wording.listing(list(studies), most=3)}"
    if skewed := [study for study in studies if studies[study]]:
        which = "; these" if len(skewed) == len(studies) else f"; those of {wording.listing(skewed, most=3)}"
        sentence += f"{which} may be biased, since the data are skewed"
    findings.say(f"{sentence}.", Part.WARNING)
    findings.describe_method(
        f"Means and SDs were estimated from medians with quartiles or ranges for "
        f"{wording.listing(list(studies), most=len(studies))} (Luo 2018, Wan 2014, Shi 2020), and their skewness was "
        "tested (Shi 2023).",
        *_FROM_MEDIANS,
    )


def population_in_words(design: NetworkDesign, shown: Mapping[str, float] | None = None) -> str:
    """Such as "severity is Mild and age is 65"."""
    population, levels = shown or design.population, design.trials.levels
    said = {
        name: f"{'the share with ' if ' = ' in name else ''}{name} is {value:.5g}"
        for name, value in population.items()
    }
    for covariate, subgroups in levels.items():
        for subgroup in subgroups:
            if (columns := design.subgroup(covariate, subgroup)).items() <= population.items():
                said |= dict.fromkeys(columns, f"{covariate} is {subgroup}")
    return wording.listing(list(dict.fromkeys(said.values())))


def unchosen_covariates(design: NetworkDesign) -> list[str]:
    """Those whose value in the population is ours, and not the user's."""
    levels, stated = design.trials.levels, design.specification.population
    columns = {name: set(design.subgroup(name, subgroups[0])) for name, subgroups in levels.items()}
    columns |= {
        name: {name} for name in design.population if not any(name in own for own in columns.values())
    }
    return [name for name, own in columns.items() if name not in stated and not own & stated.keys()]


def _describe_population(
    design: NetworkDesign, population: Mapping[str, float], keys: NetworkKeys, findings: Findings
) -> None:
    values = population_in_words(design, population)
    if unchosen := unchosen_covariates(design):
        findings.say(f"Set population to state effects at another {wording.listing(unchosen)}.", Part.DETAIL)
    sharing = {
        "shared": "was shared by all treatments against the reference",
        "class": "was shared by the treatments of a class",
        "specific": "differed by treatment",
    }
    findings.describe_method(
        f"Effects were adjusted to a population in which {values}. Each interaction "
        f"{sharing[keys.interactions]}."
    )
    findings.add(
        tables.POPULATION, ({"covariate": name, "value": value} for name, value in population.items())
    )


def warn_of_readings(data: ArmTable | None, trials: Trials, spec: Spec, findings: Findings) -> None:
    if data and data.measure is None:
        findings.warn(
            "No measure was given, so effects are shown as they were read. If they are log "
            "ratios, set the measure (such as OR)."
        )
    if data and not spec.likelihoods:
        if data.forms[0] == "risks" and data.why_not_binomial:
            findings.warn(
                "The counts were analysed by the normal approximation, which is poor for rare "
                f"events: {data.why_not_binomial}."
            )
        elif data.forms[0] == "contrasts" and (
            exact := {"risks": "binomial", "rates": "poisson"}.get([*data.forms, ""][1])
        ):
            findings.warn(
                "The table has both estimates and counts. The estimates were used; the likelihood "
                f"{exact}() would use the counts."
            )
    if data and data.measure == "RR" and data.forms[0] == "risks":
        _warn_of_full_studies(data.table, findings)
    warn_of_repeated_arms(trials, findings)


def _warn_of_full_studies(table: Table, findings: Findings) -> None:
    """Two risks near 1 fix their ratio so closely that one small study can outweigh all the others."""
    studies, full = table.labels("study"), table.numbers("events", True) == table.numbers("n", True)
    partial = {study for study, everyone in zip(studies, full, strict=True) if not everyone}
    if partial and (named := [study for study in dict.fromkeys(studies) if study not in partial]):
        findings.say(
            f"Every patient in {wording.listing(named, most=3)} had the event, which pulls a risk ratio strongly "
            "towards 1; an odds ratio would not be moved.",
            Part.WARNING,
        )


def warn_of_repeated_arms(trials: Trials, findings: Findings) -> None:
    arms = Counter(zip(trials.study.tolist(), trials.treatment.tolist(), strict=True))
    for (study, treatment), count in arms.items():
        if count > 1:
            findings.warn(
                f'Study "{trials.studies[study]}" has {count} arms on '
                f"{trials.treatments[treatment]}. They were kept as "
                "separate arms; remove a row if it was entered twice."
            )


def describe_structure(model: NetworkModel, findings: Findings) -> None:
    design, trials = model.design, model.trials
    identification, labels = model.identification, trials.treatments
    bounds = {index: identification.bound(design.effects[index]) for index in design.others}
    counts = trials.membership.T.astype(int) @ trials.membership
    for index in design.reference, *design.others:
        bound = bounds.get(index, Bound.DATA)
        row = {
            "treatment": labels[index],
            "reference": index == design.reference,
            "studies": counts[index, index],
        }
        note = None if bound is Bound.DATA else f"Set by the prior: {bound.value}."
        findings.add(tables.TREATMENTS, [row | {"identified": bound is Bound.DATA, "note": note}])
    for a, b in design.comparisons.values():
        if counts[a, b]:
            row = {"treatment": labels[a], "comparator": labels[b], "studies": counts[a, b]}
            findings.add(tables.DIRECT_COMPARISONS, [row])
    for caution in _cautions(model, bounds, counts):
        findings.say(caution, Part.WARNING)


def _cautions(model: NetworkModel, bounds: dict[int, Bound], counts: Array) -> Iterator[str]:
    """What only the prior identifies. `counts` are the studies that each pair of treatments share."""
    design, labels, identification = model.design, model.trials.treatments, model.identification
    reference, linked = labels[design.reference], counts[design.reference] > 0
    for _ in labels:
        linked = counts @ linked > 0
    apart = [labels[index] for index in bounds if not linked[index]]
    unseen = [labels[index] for index in bounds if linked[index] and bounds[index] is Bound.NONE]
    open_ended = [labels[index] for index in bounds if bounds[index] is Bound.ONE_SIDE]
    if apart:
        bridged = all(bounds[index] is not Bound.NONE for index in design.others if not linked[index])
        basis = (
            "the assumption that components add up" if bridged else "the priors alone, and are not evidence"
        )
        yield (
            f"The network is disconnected: no chain of studies links {wording.listing(apart)} to "
            f"{reference}. Comparisons across the gap rest on {basis}."
        )
    if unseen:
        yield (
            f"The studies cannot separate the effect of {wording.listing(unseen)} from the "
            "covariates, so only the prior identifies it in this population."
        )
    if open_ended:
        yield (
            f"The data do not bound the effect of {wording.listing(open_ended)} against "
            f"{reference}: in some arms nobody (or everybody) had an event. "
            f"The prior decides its size{', and the ranks' if len(labels) > 2 else ''}."
        )
    identity = np.eye(len(design.parameters))
    others = [
        name
        for name, row in zip(design.parameters, identity, strict=True)
        if not name.startswith("effect") and identification.bound(row) is not Bound.DATA
    ]
    if others:
        yield (
            f"Only the prior identifies {wording.listing(others)}: the studies do not vary enough to "
            f"estimate {'them' if others[1:] else 'it'}."
        )
