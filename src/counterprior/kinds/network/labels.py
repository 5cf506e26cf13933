"""How the quantities of a network are named for readers."""

from counterprior.findings import Label, Scale
from counterprior.inputs.measures import NAMES
from counterprior.models.network.design import NetworkDesign


def labels_of(design: NetworkDesign, measure: str | None, noun: str = "effect") -> dict[str, Label]:
    """Label each quantity; "effect" names the measure. Differences, slopes and τ stay on the analysis scale."""
    treatments, pairwise = design.trials.treatments, design.specification.pairwise
    scale: Scale = "log" if design.specification.ratio else "identity"
    noun = NAMES.get(measure or "", noun)
    analysed = f"log {noun}" if scale == "log" else noun

    def effect(title: str, *, shown: bool = True) -> Label:
        """One that has a table of its own is not `shown` in the main table of estimates."""
        return Label(title, scale, percent=measure == "RD", shown=shown)

    labels = {"effect": effect(noun.capitalize()), "tau": Label("Between-study SD (τ)")}
    if pairwise:
        labels["predicted"] = effect(f"{noun.capitalize()} in a new study")
        labels["intercept"] = effect(f"{noun.capitalize()} with every covariate at zero", shown=False)
    else:
        for name, (one, other) in design.comparisons.items():
            labels[name] = effect(f"{treatments[one]} vs {treatments[other]}")
        for one in design.others:
            labels[design.name("predicted", one)] = effect(
                f"{treatments[one]} vs {treatments[design.reference]}, in a new study", shown=False
            )
    for treatment in treatments if design.specification.baseline_risk else ():
        labels[f"risk[{treatment}]"] = Label(f"Risk on {treatment}", percent=True, shown=False)
    for name in design.parameters:
        family, _, inside = name.removesuffix("]").partition("[")
        if family == "component":
            labels[name] = effect(f"Adding {inside}")
        elif family == "slope" and (subgroup := _subgroup_of(design, name)):
            treatment = inside.removeprefix(design.covariate_of[name]).removeprefix(": ")
            labels[name] = Label(
                f"Difference in the {analysed}{f' of {treatment}' if treatment else ''}, {subgroup}"
            )
        elif family == "slope":
            labels[name] = Label(
                f"Change in the {analysed} for each unit of {inside or design.covariate_of[name]}"
            )
        elif family == "prognostic":
            labels[name] = Label(f"Change in the outcome for each unit of {inside}")
    for name, arms in design.study_effects.items():
        comparator, treatment = (treatments[design.trials.treatment[arm]] for arm in arms)
        study, comparison = name.removeprefix("study[")[:-1], f": {treatment} vs {comparator}"
        labels[name] = effect(study if pairwise or comparison in study else study + comparison, shown=False)
    return labels


def _subgroup_of(design: NetworkDesign, slope: str) -> str | None:
    """The two subgroups that a slope compares, if its covariate is text."""
    for covariate, (usual, *others) in design.trials.levels.items():
        for level in others:
            if design.covariate_of[slope] == f"{covariate} = {level}":
                return f"{covariate} = {level} against {usual}"
    return None
