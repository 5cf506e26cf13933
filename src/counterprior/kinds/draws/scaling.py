"""Beyond the sensitivities: the powers that can be trusted, and the estimates at larger ones."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from counterprior.analysis.sweep import Sweep
from counterprior.checks.power_scaling import POWERS
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row
from counterprior.kinds.draws.sentences import say_powers, say_probabilities, say_sensitivity
from counterprior.kinds.draws.series import COMPONENTS, SHOWN_POWERS, offer_series, powered, quantities_of
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.fit import DrawsFit
from counterprior.numerics.sampling_error import moment_errors

# Outwards from 1. Below ½ the true k of a normal posterior passes ½, and its estimate is not to be relied on.
_LADDERS = ((0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5), (1.01, 1.05, 1.1, 1.25, 1.5, 1.75, 2.0))
_MOST_SCALED = 40


def add_scaling(sweep: Sweep, model: DrawsModel, chosen: Sequence[str], findings: Findings) -> None:
    """Tables `powers` and `scaled`. Quantities that the user named lead, and then the most sensitive."""
    sensitivities = _add_pareto_k(sweep, model, findings)
    if not sensitivities:
        return
    prior, likelihood = (sensitivities[component] for component in COMPONENTS)
    leaning = prior if any(row["value"] for row in prior.values()) else likelihood
    ranked = sorted(leaning, key=lambda name: -(leaning[name]["value"] or 0)) or list(
        sweep.evidence.reported(sweep.primary.fit)
    )
    leading = list(dict.fromkeys([*sweep.quantities, *chosen, *ranked]))[:_MOST_SCALED]
    if len(ranked) > _MOST_SCALED and not chosen:
        places = {name: place for place, name in enumerate([*sweep.quantities, *ranked])}
        findings.tables["posterior"].sort(key=lambda row: places.get(row["quantity"], len(places)))
    findings.add(
        "powers", (_trusted_powers(sweep, model, component) | sweep.primary.tag for component in COMPONENTS)
    )
    if scaled := _scaled_rows(sweep, model, leading):
        findings.tables["scaled"] = scaled
    if sweep.primary.fit.accuracy.reliable:
        say_sensitivity(sensitivities, ranked, findings)
        say_probabilities(findings, [*sweep.quantities, *chosen] or leading)
        say_powers(findings)
        offer_series(sweep, model, leading, findings)


def _add_pareto_k(sweep: Sweep, model: DrawsModel, findings: Findings) -> dict[str, dict[str, Row]]:
    """Put k beside each sensitivity in the `checks` table, and return the primary prior's rows."""
    if "checks" not in findings.tables:
        return {}
    powers = POWERS[sweep.spec.checks.distance]
    shapes: dict[tuple[str, str], float | None] = {}
    for case in sweep.cases:
        for component in COMPONENTS:
            try:
                found = [
                    powered(model.reweighted, case, component, power).accuracy.pareto_k for power in powers
                ]
            except NotAvailable:
                found = []
            shapes[case.prior, f"{component}_sensitivity"] = max(
                (k for k in found if k is not None), default=None
            )
    primary: dict[str, dict[str, Row]] = {f"{component}_sensitivity": {} for component in COMPONENTS}
    for row in findings.tables["checks"]:
        if row["statistic"] in primary:
            row["pareto_k"] = shapes[row["prior"], row["statistic"]]
            if row["prior"] == sweep.primary.prior:
                primary[row["statistic"]][row["quantity"]] = row
    return dict(zip(COMPONENTS, primary.values(), strict=True))


def _trusted_powers(sweep: Sweep, model: DrawsModel, component: str) -> Row:
    def untrusted(power: float) -> bool:
        return not powered(model.reweighted, sweep.primary, component, power).accuracy.reliable

    def furthest(ladder: Sequence[float], shown: float) -> float:
        # Most fits can be trusted to the very end, so look there once the shown power has passed.
        if not (untrusted(shown) or untrusted(ladder[-1])):
            return ladder[-1]
        return (1.0, *ladder)[bisect_left(ladder[:-1], True, key=untrusted)]

    row: Row = {
        "component": component,
        "lowest": None,
        "highest": None,
        "note": sweep.primary.fit.accuracy.note,
    }
    if not sweep.primary.fit.accuracy.reliable:
        return row
    try:
        lowest, highest = map(furthest, _LADDERS, SHOWN_POWERS)
    except NotAvailable as reason:
        return row | {"note": str(reason)}
    return row | {"lowest": lowest, "highest": highest}


def _scaled_rows(sweep: Sweep, model: DrawsModel, names: Sequence[str]) -> list[Row]:
    base = sweep.primary.fit
    assert isinstance(base, DrawsFit)
    fits: dict[tuple[str, float], DrawsFit] = {}
    for component in COMPONENTS:
        try:
            fits |= {
                (component, power): powered(model.fit, sweep.primary, component, power)
                for power in SHOWN_POWERS
            }
        except NotAvailable:
            continue
    if not fits:
        return []
    unscaled, tag = quantities_of(sweep, base, names), sweep.primary.tag
    binary = (unscaled.quantiles([0, 1]).T == [0, 1]).all(axis=1)
    if binary.any():
        binary &= np.isin(unscaled.values, [0, 1]).all(axis=0)
    before, problems = unscaled.mean, unscaled.problems().tolist()
    rows: dict[str, list[Row]] = {name: [] for name in names}
    together = unscaled.moments_under([fit.weights for fit in fits.values()])
    for ((component, power), fit), means, sds in zip(fits.items(), *together, strict=True):
        moved = unscaled
        if fit.saved is not base.saved:
            moved = quantities_of(sweep, fit, names)
            means, sds = moved.mean, moved.sd
        errors = moment_errors(moved.values.T, unscaled.weights if fit.weights is None else fit.weights)
        known = np.where(np.isfinite(errors), errors, np.array(None)).T.tolist()
        columns = means.tolist(), sds.tolist(), np.where(binary, means - before, np.nan).tolist(), known
        accuracy = fit.accuracy
        for name, mean, sd, change, (mean_error, sd_error), problem in zip(
            names, *columns, problems, strict=True
        ):
            gap = None if mean == mean else f"Not available: {problem or 'log_density does not give it'}."
            rows[name].append(
                {
                    **tag,
                    "quantity": name,
                    "component": component,
                    "power": power,
                    "mean": mean if mean == mean else None,
                    "sd": sd if sd == sd else None,
                    "mean_error": mean_error,
                    "sd_error": sd_error,
                    "probability_change": change if change == change else None,
                    "pareto_k": accuracy.pareto_k,
                    "method": accuracy.method,
                    "reliable": accuracy.reliable,
                    "note": accuracy.note or gap,
                }
            )
    return [row for own in rows.values() for row in own]
