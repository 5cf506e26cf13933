"""A trial's further answers: absolute effects, Bayes factors, exaggeration and wrong signs."""

import numpy as np

from counterprior.distributions import Distribution, Normal
from counterprior.findings import Findings, Row
from counterprior.kinds.trial.evidence import TrialSweep
from counterprior.kinds.trial.reading import Reading
from counterprior.kinds.trial.tables import BAYES_FACTORS, REPLICATION
from counterprior.numerics.roots import find_root
from counterprior.priors.language import parsed
from counterprior.stages.absolute import add_at_baseline_risk, add_in_own_patients

# The SDs of the alternatives to no effect: on the log scale for a ratio, else in standard errors.
_LOG_RATIO_WIDTHS = np.array([0.05, 0.1, 0.2, 0.5, 1])
_WIDTHS_IN_SES = np.array([0.5, 1, 2, 5, 10])


def add_absolute_effects(sweep: TrialSweep, findings: Findings) -> None:
    reading = sweep.evidence.reading
    if sweep.question.baseline_risk is not None:
        add_at_baseline_risk(sweep, findings, reading.measure, reading.name, {"effect": {}})
    elif reading.measure == "RD" or (reading.has_counts and reading.measure != "IRR"):
        add_in_own_patients(sweep, findings, say=reading.published is None or reading.published.of_events)


def add_bayes_factors(sweep: TrialSweep, findings: Findings) -> None:
    """Weigh no effect against normal alternatives about it, and give two bounds over such alternatives."""
    reading, (model, control) = sweep.evidence.reading, sweep.evidence.on_its_own(sweep.primary)
    widths = _LOG_RATIO_WIDTHS if reading.ratio else reading.se * _WIDTHS_IN_SES
    if reading.measure == "RD":
        widths = widths[widths < 0.5]
    # Under a normal likelihood these are the best alternatives exactly, and otherwise the grids find them.
    best_width = np.sqrt(max(reading.y**2 - reading.se**2, 1e-12 * reading.se**2))
    tried = np.concatenate([widths, best_width * np.geomspace(0.25, 4, 17)])
    alternatives = Normal(0, tried)
    marginals = model.fit({"effect": alternatives, **control}).log_marginal
    assert marginals is not None
    heights = model.log_likelihood(np.append(0, reading.y + reading.se * np.linspace(-10, 10, 2001)), control)
    null, (lower, upper) = heights[0], alternatives.interval(sweep.question.level)

    def add(alternative: str, log_marginal: float, **spread: float) -> None:
        with np.errstate(over="ignore"):
            factor = np.exp(null - log_marginal)
        row: Row = {"likelihood": sweep.primary.likelihood, "alternative": alternative}
        row |= spread or dict.fromkeys(("sd", "lower", "upper"))
        row |= {"bf_null": factor, "p_null": factor / (1 + factor), "bound": not spread}
        findings.add(BAYES_FACTORS, [row])

    for at, width in enumerate(widths):
        add(f"normal(0, {width:.3g})", marginals[at], sd=width, lower=lower[at], upper=upper[at])
    add("Minimum over normal alternatives centred on no effect", max(marginals.max(), null))
    add("Minimum over all alternatives", heights.max())


def add_replication(sweep: TrialSweep, findings: Findings) -> None:
    reading = sweep.evidence.reading
    for case in sweep.cases:
        if (
            reading.y != 0
            and "effect" in case.priors
            and "cochrane" in parsed(case.definitions["effect"]).calls
        ):
            findings.add(REPLICATION, [{**case.tag, **_replication(reading, case.fit["effect"])}])


def _replication(reading: Reading, posterior: Distribution) -> Row:
    """How far the estimate probably overstates the truth, |estimate| / |effect|, and whether its sign is wrong."""
    quartiles = np.array([0.75, 0.5, 0.25])
    reach = np.abs(posterior.interval(0.9)).max()
    sizes = find_root(lambda size: posterior.cdf(size) - posterior.cdf(-size) - quartiles, np.zeros(3), reach)
    lower, median, upper = abs(reading.y) / sizes
    return {
        "exaggeration": median,
        "exaggeration_lower_quartile": lower,
        "exaggeration_upper_quartile": upper,
        "shrinkage": 1 - posterior.mean / reading.y,
        "wrong_sign": posterior.sf(0) if reading.y < 0 else posterior.cdf(0),
    }
