"""What priors on many regression coefficients say together."""

from inspect import signature
from typing import Any

import numpy as np

from counterprior import limits, progress
from counterprior.commands.prior.spec import PriorFile, RegressionSpec
from counterprior.commands.prior.tables import COEFFICIENT_SCALE, PREDICTED_RISK, R_SQUARED
from counterprior.distributions import WeightedDraws, restrict
from counterprior.distributions.base import POSITIVE
from counterprior.errors import InputError, located
from counterprior.findings import Findings, Part, wording
from counterprior.inputs.files import Files
from counterprior.numerics.arrays import Array
from counterprior.priors import regression
from counterprior.priors.arguments import checked
from counterprior.priors.context import Context
from counterprior.priors.language import PriorLike, parsed, read_call, resolve, text_of
from counterprior.priors.regression import JOINT_PRIORS, JointPrior, Predictors
from counterprior.stages.estimates import summary_columns

_DRAWS = 20_000
_HIGH_R2 = 0.9
_EXTREME_RISK = 0.05
_EDGES = np.linspace(0, 1, 51)


def describe_regression(spec: PriorFile, model: RegressionSpec, files: Files, findings: Findings) -> None:
    design = _design(model, files, findings)
    logistic = model.outcome == "logistic"
    rng = np.random.default_rng(spec.seed)
    sigma = np.full(_DRAWS, regression.LOGISTIC_SD) if logistic else _residual_sds(model.sigma, rng)
    intercept = _sampled(model.intercept, "intercept", rng)
    priors = spec.priors or _usual_priors(design)
    shapes: dict[str, dict[str, Array]] = {"r2": {}, "risk": {}}
    for name in progress.track(priors, "Simulating"):
        with located(f'prior "{name}"'):
            implied = regression.implied_r2(
                _joint(priors[name]), design, sigma, np.random.default_rng(spec.seed)
            )
        tag = {"prior": name, "definition": text_of(priors[name])}
        for kind, values in ("realised", implied.realised), ("expected", implied.expected):
            row = {"kind": kind, **_summaries(values, spec.level), "above_0.9": np.mean(values > _HIGH_R2)}
            findings.add(R_SQUARED, [tag | row | {"mean_mcse": values.std() / np.sqrt(_DRAWS)}])
        shapes["r2"][name] = np.histogram(implied.realised, _EDGES, density=True)[0]
        if logistic:
            risks = implied.risks(intercept)
            extreme = np.mean(np.abs(risks - 0.5) > 0.5 - _EXTREME_RISK)
            findings.add(PREDICTED_RISK, [tag | _summaries(risks, spec.level) | {"extreme": extreme}])
            shapes["risk"][name] = np.histogram(risks, _EDGES, density=True)[0]
    findings.defer("r_squared", lambda: {"x": (_EDGES[1:] + _EDGES[:-1]) / 2, **shapes})
    _say(findings, design, spec.level)
    if model.wanted_r2:
        scale = regression.scale_for_r2(model.wanted_r2, design, sigma, rng)
        findings.add(COEFFICIENT_SCALE, [{"wanted_r2": model.wanted_r2, "sd": scale}])
        findings.say(
            f"For a median R² of {model.wanted_r2:g}, give each coefficient normal(0, {wording.number(scale)})."
        )
    residual = "R² on the latent logistic scale" if logistic else f"a residual SD of {model.sigma}"
    findings.describe_method(
        f"Each prior was simulated {_DRAWS:,} times, with {residual}. A horseshoe's global scale assumes "
        f"{wording.counted(design.observations, 'observation')}."
    )


def _usual_priors(design: Predictors) -> dict[str, PriorLike]:
    few = f"horseshoe(expected={min(3, design.predictors / 2):g})"
    return {"Independent": "normal(0, 2.5)", "Scaled": "scaled_normal()", "Horseshoe": few, "R2D2": "r2d2()"}


def _joint(prior: PriorLike) -> JointPrior:
    if not isinstance(prior, str) or parsed(prior).outermost_call not in JOINT_PRIORS:
        return regression.independent(resolve(prior))
    choices = {name: checked(name, function, signature(function)) for name, function in JOINT_PRIORS.items()}
    return read_call(prior, choices, "joint prior", Context("coefficient"))


def _design(model: RegressionSpec, files: Files, findings: Findings) -> Predictors:
    if (model.design is None) == (model.predictors is None):
        raise InputError(
            "[regression] needs either predictors, their number, or design, a table with a column for each."
        )
    if model.design is None:
        return Predictors(model.predictors or 1, model.observations)
    from counterprior.inputs.table import read_further_table

    table = read_further_table(files.locate(model.design))
    findings.warnings.extend(table.notes)
    columns = {name: table.numbers(name) for name in table.names}
    varying = {name: values for name, values in columns.items() if np.ptp(values) > 0}
    if constant := [table.header(name) for name in columns if name not in varying]:
        findings.warn(f"Constant columns explain nothing, and were left out: {wording.listing(constant)}.")
    if not varying:
        raise InputError(f"{table.source}: no column varies, so there are no predictors.")
    limits.require_within(len(varying), limits.PREDICTORS, "predictors")
    rows = np.column_stack(list(varying.values()))
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) if model.standardise else 1)
    return Predictors(rows.shape[1], len(rows), rows, model.standardise)


def _residual_sds(sigma: float | str, rng: np.random.Generator) -> Array:
    if isinstance(sigma, str) and parsed(sigma).calls:
        return _sampled(sigma, "sigma", rng)
    value = parsed(sigma).numbers() if isinstance(sigma, str) else sigma
    if not 0 < value < np.inf:
        raise InputError(f"sigma is {sigma}, but a residual SD is above zero.")
    return np.full(_DRAWS, value)


def _sampled(text: str, name: str, rng: np.random.Generator) -> Array:
    with located(name):
        prior = restrict(resolve(text), POSITIVE) if name == "sigma" else resolve(text)
        if not prior.proper:
            raise InputError(f"{text} is improper, so nothing can be simulated from it.")
    return prior.sample(_DRAWS, rng)


def _summaries(values: Array, level: float) -> dict[str, Any]:
    return summary_columns(WeightedDraws(values), level)


def _say(findings: Findings, design: Predictors, level: float) -> None:
    for row in findings.rows(R_SQUARED, kind="realised"):
        risks = findings.rows(PREDICTED_RISK, prior=row["prior"])
        extreme = (
            f", and {wording.percent(risks[0]['extreme'])} of predicted risks lie below 5% or above 95%"
            if risks
            else ""
        )
        findings.say(
            f'Under "{row["prior"]}" the median R² is {row["median"]:.2f} ({wording.given(100 * level)}% from '
            f"{row['lower']:.2f} to {row['upper']:.2f}), with a chance of "
            f"{wording.percent(row['above_0.9'])} that it is above 0.9{extreme}."
        )
    kind = (
        "uncorrelated standardised"
        if design.rows is None
        else "standardised"
        if design.standardised
        else "unstandardised"
    )
    findings.say(
        f"The coefficients are those of {wording.counted(design.predictors, f'{kind} predictor')}.",
        Part.DETAIL,
    )
