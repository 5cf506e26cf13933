"""Beyond the sensitivities: the powers that can be trusted, and the estimates at larger ones."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from counterprior.analysis.sweep import Sweep
from counterprior.checks.refits import COMPONENTS
from counterprior.distributions import WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row
from counterprior.findings.tables.checks import CHECKS
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.draws.evidence import DrawsEvidence
from counterprior.kinds.draws.sentences import say_powers, say_probabilities, say_sensitivity
from counterprior.kinds.draws.static import static_sensitivity
from counterprior.kinds.draws.tables import SCALED, TRUSTED_POWERS
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.fit import DrawsFit
from counterprior.numerics.sampling_error import moment_errors
from counterprior.stages.power_paths import SHOWN_POWERS, offer_power_paths

# Outwards from 1. Below ½ the true k of a normal posterior passes ½, and its estimate is not to be relied on.
_LADDERS = ((0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5), (1.01, 1.05, 1.1, 1.25, 1.5, 1.75, 2.0))
_MOST_SCALED = 40


DrawsSweep = Sweep[DrawsEvidence, DrawsModel]


def keep_to_weights(sweep: DrawsSweep, findings: Findings) -> None:
    """The last stage. A report's sliders try dozens of priors, and must not start the user's sampler."""
    sweep.primary.model.reweight_only()


def add_scaling(sweep: DrawsSweep, findings: Findings) -> None:
    """Tables `powers` and `scaled`. Quantities that the user named lead, and then the most sensitive."""
    if not sweep.spec.checks.run:
        return
    chosen, own = sweep.evidence.chosen, findings.rows(CHECKS, **sweep.primary.tag)
    sensitivities: dict[str, dict[str, Row]] = {
        component: {row["quantity"]: row for row in own if row["statistic"] == f"{component}_sensitivity"}
        for component in COMPONENTS
    }
    prior, likelihood = (sensitivities[component] for component in COMPONENTS)
    leaning = prior if any(row["value"] for row in prior.values()) else likelihood
    ranked = sorted(leaning, key=lambda name: -(leaning[name]["value"] or 0)) or list(
        sweep.evidence.reported(sweep.primary.fit)
    )
    leading = list(dict.fromkeys([*sweep.quantities, *chosen, *ranked]))[:_MOST_SCALED]
    findings.add(
        TRUSTED_POWERS, (_trusted_powers(sweep, component) | sweep.primary.tag for component in COMPONENTS)
    )
    findings.add(SCALED, _scaled_rows(sweep, leading))
    if sweep.primary.fit.accuracy.reliable:
        say_sensitivity(sensitivities, ranked, findings, alone=len(sweep.community) == 1)
        say_probabilities(findings, [*sweep.quantities, *chosen] or leading)
        say_powers(findings)
        _offer_series(sweep, leading, findings)


def _offer_series(sweep: DrawsSweep, leading: Sequence[str], findings: Findings) -> None:
    case = sweep.primary
    spreads = {row["quantity"]: row["sd"] for row in findings.rows(POSTERIOR, **case.tag)}
    varying = [name for name in leading if spreads.get(name)]
    binary = {row["quantity"] for row in findings.rows(SCALED) if row["probability_change"] is not None}
    if trusted := {
        row["component"]: (row["lowest"], row["highest"])
        for row in findings.rows(TRUSTED_POWERS)
        if row["lowest"]
    }:
        offer_power_paths(sweep, findings, varying, binary, trusted)
    base, graded = case.model.fit(case.priors), [name for name in varying if name not in binary]
    if graded and len(base.names) > (graded[0] in base):
        findings.defer(
            "static",
            lambda: static_sensitivity(base, graded[0], _as_batch(sweep, base, graded[:1]).values[:, 0]),
        )


def _as_batch(sweep: DrawsSweep, fit: DrawsFit, names: Sequence[str]) -> WeightedDraws:
    """Variables and derived quantities as one batch."""
    if all(name in fit for name in names):
        return fit.marginals(names)
    columns = [cast(WeightedDraws, sweep.read(fit, name)).values for name in names]
    return WeightedDraws(np.stack([np.broadcast_to(x, fit.saved.count) for x in columns]).T, fit.weights)


def _trusted_powers(sweep: DrawsSweep, component: str) -> Row:
    case = sweep.primary

    def untrusted(power: float) -> bool:
        return not case.model.reweighted(case.priors, **{f"{component}_power": power}).accuracy.reliable

    def furthest(ladder: Sequence[float], shown: float) -> float:
        # Most fits can be trusted to the very end, so look there once the shown power has passed.
        if not (untrusted(shown) or untrusted(ladder[-1])):
            return ladder[-1]
        return (1.0, *ladder)[bisect_left(ladder[:-1], True, key=untrusted)]

    row: Row = {"component": component, "lowest": None, "highest": None, "note": case.fit.accuracy.note}
    if not case.fit.accuracy.reliable:
        return row
    try:
        lowest, highest = map(furthest, _LADDERS, SHOWN_POWERS)
    except NotAvailable as reason:
        return row | {"note": str(reason)}
    return row | {"lowest": lowest, "highest": highest}


def _scaled_rows(sweep: DrawsSweep, names: Sequence[str]) -> list[Row]:
    model, priors = sweep.primary.model, sweep.primary.priors
    base, fits = model.fit(priors), dict[tuple[str, float], DrawsFit]()
    for component in COMPONENTS:
        with suppress(NotAvailable):
            fits |= {(component, p): model.fit(priors, **{f"{component}_power": p}) for p in SHOWN_POWERS}
    if not fits:
        return []
    unscaled, tag = _as_batch(sweep, base, names), sweep.primary.tag
    binary = (unscaled.quantiles([0, 1]).T == [0, 1]).all(axis=1)
    if binary.any():
        binary &= np.isin(unscaled.values, [0, 1]).all(axis=0)
    before, problems = unscaled.mean, unscaled.problems().tolist()
    rows: dict[str, list[Row]] = {name: [] for name in names}
    together = unscaled.moments_under([fit.weights for fit in fits.values()])
    for ((component, power), fit), means, sds in zip(fits.items(), *together, strict=True):
        moved = unscaled
        if fit.saved is not base.saved:
            moved = _as_batch(sweep, fit, names)
            means, sds = moved.mean, moved.sd
        errors = moment_errors(moved.values.T, unscaled.weights if fit.weights is None else fit.weights)
        mean_errors, sd_errors = np.where(np.isfinite(errors), errors, np.nan)
        figures = {"mean": means, "sd": sds, "mean_error": mean_errors, "sd_error": sd_errors}
        figures["probability_change"] = np.where(binary, means - before, np.nan)
        accuracy = {key: getattr(fit.accuracy, key) for key in ("pareto_k", "method", "reliable")}
        for index, name in enumerate(names):
            gap = f"Not available: {problems[index] or 'log_density does not give it'}."
            rows[name].append(
                {**tag, "quantity": name, "component": component, "power": power}
                | {column: values[index] for column, values in figures.items()}
                | {**accuracy, "note": fit.accuracy.note or (gap if math.isnan(means[index]) else None)}
            )
    return [row for own in rows.values() for row in own]
