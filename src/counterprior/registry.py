"""Every kind of evidence and every other program, by name. Each is imported only when it is used."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from counterprior.errors import InputError, suggestion


@dataclass(frozen=True)
class Entry:
    """`target` is "module:name". `purpose` is its line in the list of commands; without one it has no command."""

    target: str
    purpose: str | None = None

    def load(self) -> Any:
        return resolve_name(self.target)


@dataclass(frozen=True)
class Form:
    """A kind's page in the app. It shows the `main` options beside the positional ones, and folds the rest away."""

    title: str
    takes: str
    example: str
    main: tuple[str, ...]


# Each target is a `commands.kind.Kind`.
KINDS = {
    "trial": Entry(
        "counterprior.kinds.trial:TRIAL", "Re-analyse a two-arm trial under a community of priors."
    ),
    "single-arm": Entry("counterprior.kinds.single_arm:SINGLE_ARM", "Analyse one proportion, rate or mean."),
    "meta": Entry(
        "counterprior.kinds.network:META",
        "Pool studies of two treatments, under several priors on their heterogeneity.",
    ),
    "network": Entry(
        "counterprior.kinds.network:NETWORK",
        "Compare many treatments, with the prior sensitivity analysis that NICE asks for.",
    ),
    "arms": Entry(
        "counterprior.kinds.arms:ARMS",
        "See whether a trial's best arm stays best under other likelihoods and priors.",
    ),
    "regression": Entry(
        "counterprior.kinds.regression:REGRESSION",
        "Analyse a trial from its patients, with covariates, subgroups and sites.",
    ),
    "survival": Entry(
        "counterprior.kinds.survival:SURVIVAL",
        "Extrapolate survival under every standard family, and see what the gain rests on.",
    ),
    "draws": Entry(
        "counterprior.kinds.draws:DRAWS",
        "Check any fitted model from its draws: Stan, brms, PyMC, NumPyro or JAGS.",
    ),
    "psa": Entry(
        "counterprior.kinds.psa:PSA",
        "Find which input an economic model's choice hangs on, from its sheet of simulations.",
    ),
    "linear": Entry("counterprior.kinds.linear:LINEAR"),
    "own-model": Entry("counterprior.kinds.own_model:OWN_MODEL"),
}
# The first one's example needs no file: the app runs it to warm up.
FORMS = {
    "trial": Form(
        "One trial's result",
        "Paste a result from a paper, such as a hazard ratio with its interval, or the counts in two arms.",
        "paragon-hf",
        ("better", "meaningful"),
    ),
    "meta": Form(
        "Meta-analysis",
        "Add a table of studies that compare the same two treatments.",
        "three-trials",
        ("better", "meaningful", "measure", "reference"),
    ),
    "network": Form(
        "Network meta-analysis",
        "Add a table of studies that compare three or more treatments.",
        "smoking",
        ("better", "meaningful", "measure", "reference"),
    ),
    "regression": Form(
        "A trial's patients",
        "Add a row for each patient, and adjust the treatment's effect for covariates and sites.",
        "adjusted-trial",
        ("better", "meaningful", "treatment", "control"),
    ),
    "survival": Form(
        "Survival",
        "Add each patient's arm, time and event, and extrapolate beyond the follow-up.",
        "colon",
        ("control", "horizon"),
    ),
    "psa": Form(
        "Cost-effectiveness",
        "Add an economic model's sheet of simulations, and find the input that the decision hangs on.",
        "workbook",
        ("willingness_to_pay", "comparator"),
    ),
}
# The public functions that are not a kind's.
FUNCTIONS = {
    "run": Entry("counterprior.api.run:run", "Run an analysis file, or repeat the analysis in a report."),
    "prior": Entry(
        "counterprior.api.prior:prior",
        "See what a prior claims, or fit one to experts' judgements or published inputs.",
    ),
    "design": Entry(
        "counterprior.api.design:design",
        "Find the error rates and size of a planned trial: looks, arms and borrowing.",
    ),
    "calibrate": Entry(
        "counterprior.api.calibrate:calibrate",
        "Measure by simulation whether the checks catch wrong answers in a design.",
    ),
    "example": Entry("counterprior.api.example:example", "List the shipped examples, or run one."),
    "load": Entry("counterprior.api.result:load"),
    "ladder": Entry("counterprior.api.communities:ladder"),
    "experts": Entry("counterprior.api.communities:experts"),
}
# What draws a prior, for the methods of distributions and recipes, which lie below the figures.
PRIOR_PLOT = Entry("counterprior.api.prior_plot:plot_prior")
PRIOR_PICTURE = Entry("counterprior.api.prior_plot:picture")
# Programs with a file of their own, by the `kind` of their results. Each target is a `commands.kind.Program`.
PROGRAMS = {
    "design": Entry("counterprior.commands.design:DESIGN"),
    "simulated-design": Entry("counterprior.commands.design.simulated:SIMULATED_DESIGN"),
    "calibration": Entry("counterprior.commands.calibrate:CALIBRATE"),
    "prior": Entry("counterprior.commands.prior:PRIOR"),
}


def kind_named(name: object) -> Any:
    """The `Kind` that an analysis file's `[evidence]` names."""
    if not isinstance(name, str) or name not in KINDS:
        found = 'needs "kind".' if name is None else f"has no kind {name!r}."
        raise InputError(f"[evidence] {found} {suggestion(str(name or ''), KINDS)}")
    return KINDS[name].load()
