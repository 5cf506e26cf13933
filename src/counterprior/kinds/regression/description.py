"""A regression in words: its subject, the titles of its quantities, and who was left out."""

from counterprior.findings import Findings, Label, Part, Row, Scale, wording
from counterprior.inputs.tabular.cells import plain_numbers, truth_values
from counterprior.kinds.regression.outcome import Form
from counterprior.kinds.regression.reading import Reading
from counterprior.kinds.regression.tables import EVIDENCE
from counterprior.models.base import family_of
from counterprior.models.regression.families import Family

MEANS: dict[Form, str] = {
    "continuous": "mean",
    "binary": "risk",
    "count": "mean count",
    "ordinal": "mean category",
}
_MEASURES = {
    "identity": ("MD", "Difference in means"),
    "logit": ("OR", "Odds ratio"),
    "probit": ("MD", "Difference in probits"),
    "cloglog": ("HR", "Hazard ratio"),
    "log": ("ratio", "Ratio of means"),
}
_FORMS = {
    "continuous": "a measurement",
    "binary": "an event",
    "count": "a count",
    "ordinal": "ordered categories",
}
_MANY_LEFT_OUT = 0.1


def measure_of(family: Family, form: Form) -> tuple[str, str]:
    """The code and the title of the effect."""
    if form == "ordinal" and family.link != "probit":
        # Under the cloglog link the exponential of the effect divides the hazard of stopping at a category.
        return (
            ("OR", "Odds ratio for a higher category")
            if family.link == "logit"
            else ("ratio", "Inverse hazard ratio")
        )
    return ("IRR", "Rate ratio") if form == "count" else _MEASURES[family.link]


def arm_names(reading: Reading) -> list[str]:
    """As a sentence has them: "treated = 1", where the value alone would say nothing."""
    column = reading.treatment.name if reading.treatment else ""
    coded = plain_numbers(reading.arms.levels) or truth_values(reading.arms.levels)
    return [f"{column} = {arm}" if coded else arm for arm in reading.arms.levels]


def subject(reading: Reading) -> str:
    outcome, (control, *others) = reading.outcome, arm_names(reading)
    about = outcome.name
    if outcome.event is not None:
        about = f'how often {about} is "{outcome.event}"'
    elif outcome.categories:
        about += f' (from "{outcome.categories[0]}" up to "{outcome.categories[-1]}")'
    predictor = reading.formula.predictor
    covariates = [
        each.name for each in predictor.variables if each not in (reading.treatment, *reading.modifiers)
    ]
    if not others:
        return f"A regression of {about}{' on ' if covariates else ''}{wording.listing(covariates, 3)}"
    roles = {"averaged over": [each.name for each in reading.modifiers], "adjusted for": covariates}
    roles["grouped by"] = [predictor.grouping.by.name] if predictor.grouping else []
    clauses = [f"{role} {wording.listing(names, 3)}" for role, names in roles.items() if names]
    adjusted = f", {', '.join(clauses)}," if clauses else ""
    treated = others[0] if len(others) == 1 else f"{len(others)} arms"
    return f"{treated[0].upper()}{treated[1:]} against {control}{adjusted} on {about}"


def analysed(reading: Reading) -> str:
    """How many were analysed and had the event, by which a reader can see that a table was misread."""
    outcome = reading.outcome
    everyone = f"{len(outcome.y):,} {reading.noun}"
    if outcome.form != "binary":
        return f"{everyone} were analysed."
    plain = outcome.event is None and not (reading.formula.trials or reading.formula.outcome.expression)
    value = f" ({outcome.name} = {outcome.written})" if plain else ""
    return f"Of {everyone}, {outcome.y.sum():,.0f} had the event{value}."


def labels(reading: Reading, noun: str, ratio: bool, links: set[str]) -> dict[str, Label]:
    """Under the identity link alone, `difference` only repeats the effect."""
    scale: Scale = "log" if ratio else "identity"
    mean, risks, arms = MEANS[reading.outcome.form], reading.outcome.form == "binary", reading.arms.levels
    found = {"effect": Label(noun, scale), "arm": Label(mean.capitalize(), percent=risks)}
    for name in reading.columns.names:
        inside = name.partition("[")[2][:-1]
        if family_of(name) == "effect":
            index, of = name.removeprefix("effect"), inside and f" for {inside}"
            found[name] = Label(f"{noun}{of}", scale)
            found[f"ratio{index}"] = Label(f"{noun}{of}", shown=False)
            title = "Risk difference" if risks else f"Gap in the arms' {mean}"
            found[f"difference{index}"] = Label(f"{title}{of}", percent=risks, shown=links != {"identity"})
        else:
            per = "with" if " = " in inside or ": " in inside else "per unit of"
            found[name] = Label(f"{noun if ratio else 'Change'} {per} {inside}", scale)
    found |= {f"arm[{arm}]": Label(f"{mean.capitalize()} on {arm}", percent=risks) for arm in arms if arm}
    if groups := reading.patients.groups:
        titles = (
            "SD between",
            f"SD of the slope on {groups.slope_name} between",
            "Correlation of level and slope across",
        )
        found |= {
            name: Label(f"{title} values of {groups.name}")
            for name, title in zip(groups.parameters, titles, strict=False)
        }
    sigma = "Residual SD or scale" if not ratio else "Relative residual SD"
    titles_of_rest = {
        "sigma": sigma,
        "k": "Dispersion (k)",
        "r2": "R²",
        "intercept": "Intercept",
        "cutpoints": "Mean cutpoint",
    }
    return found | {name: Label(title) for name, title in titles_of_rest.items()}


def describe(reading: Reading, formula: str, findings: Findings) -> None:
    outcome, noun, (no_outcome, *others) = reading.outcome, reading.noun, reading.left_out.values()
    no_covariate = sum(others, 0 * no_outcome)
    for place, arm in enumerate(reading.arms.levels):
        y = outcome.y[reading.arms.codes == place]
        row: Row = {"arm": arm or "All", "outcome": outcome.form, "n": len(y)}
        if outcome.form == "continuous":
            # The mean of a few would show their own values.
            row |= {"mean": y.mean(), "sd": y.std(ddof=1)} if len(y) > 2 else {"mean": None, "sd": None}
        elif outcome.form != "ordinal":
            row["events"] = int(y.sum())
        findings.add(
            EVIDENCE, [row | {"missing": no_outcome[place], "missing_covariates": no_covariate[place]}]
        )
    order = f" ({' < '.join(outcome.categories)})" if outcome.categories else ""
    findings.describe_method(
        f"The model {formula} was fitted to {len(outcome.y):,} {noun}, with the outcome taken as "
        f"{_FORMS[outcome.form]}{order}."
    )
    if reading.treatment:
        findings.describe_method(
            f"Each arm's {MEANS[outcome.form]} was standardised: it is the average over all those {noun}, had they had "
            "that arm."
        )
    if any(len(term) > 1 for term in reading.formula.predictor.terms):
        findings.describe_method(
            "In an interaction, each main effect is that at the mean of the other columns."
        )
    for name, counts in reading.left_out.items():
        if counts.any():
            by_arm = [
                f"{count:,} in {arm}" for arm, count in zip(reading.arms.levels, counts, strict=True) if arm
            ]
            where = f" ({wording.listing(by_arm)})" if by_arm else ""
            rows, were = wording.counted(counts.sum(), noun[:-1]), "was" if counts.sum() == 1 else "were"
            findings.warn(f'{rows} had no "{name}", and {were} left out{where}.')
    if (lost := int(no_covariate.sum())) > _MANY_LEFT_OUT * (total := lost + len(outcome.y)):
        findings.say(
            f"{lost:,} of the {total:,} {noun} with an outcome were left out for want of a covariate.",
            Part.WARNING,
        )
