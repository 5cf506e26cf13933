"""The panels of "Try your own prior". Every setting is fitted here, so that the page only looks values up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.refitting import with_priors
from counterprior.analysis.sweep import Sweep
from counterprior.checks.verdict import Verdict
from counterprior.distributions import Beta, Distribution, Gamma, HalfNormal, Normal, Uniform
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Label
from counterprior.findings.tables.checks import POWER_SCALING
from counterprior.findings.tables.decision import ECONOMICS
from counterprior.models.base import Batches, family_of
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.normal import probabilities_below
from counterprior.stages.checks import check_readings
from counterprior.stages.curves import plotting_grid
from counterprior.stages.slider_grid import Grid, Panel, Slider, prior_on

# Steps of a centre and a width, by whether the model's fits are cheap and whether they are made at once.
_STEPS = {(True, True): (31, 17), (True, False): (11, 6), (False, False): (5, 4)}
_WIDTH_STEPS = 7
_DIAL_STEPS = {True: 41, False: 11}
# Half the sensitivity at which power-scaling flags a prior.
_NOTICEABLE = 0.025

Build = Callable[[Array, Array], Distribution]


def explore(sweep: Sweep, findings: Findings) -> None:
    name = _quantity(sweep, findings) if sweep.primary.fit.accuracy.reliable else None
    parameters = _parameters(sweep, findings, name) if name else []
    priced = bool(findings.rows(ECONOMICS, **sweep.primary.tag))

    def panels() -> Iterator[Panel]:
        if priced:
            yield {"willingness_to_pay": True}
        if name and (parameters or sweep.dials):
            yield from _panels(Grid(sweep, findings, name), parameters)

    if priced or parameters or (name and sweep.dials):
        findings.defer("explorer", lambda: list(panels()))


def _quantity(sweep: Sweep, findings: Findings) -> str | None:
    """The main quantity. Among several on a par, as in a network, it is the one that a prior moves most."""
    fit = sweep.primary.fit
    if main := sweep.evidence.headline(fit):
        return main[0]
    names = sweep.evidence.reported(fit)
    moved = dict.fromkeys((name for name in names if family_of(name) == family_of(names[0])), 0.0)
    for row in findings.rows(POWER_SCALING, **sweep.primary.tag, component="prior"):
        if row["quantity"] in moved and _takes_a_prior(sweep, row["quantity"]):
            moved[row["quantity"]] += row["sensitivity"] or 0
    return max(moved, key=moved.__getitem__, default=None)


def _takes_a_prior(sweep: Sweep, name: str) -> bool:
    priors = sweep.primary.priors
    return name in priors or (family_of(name) in priors and name in sweep.evidence.parameters)


def _parameters(sweep: Sweep, findings: Findings, name: str) -> list[str]:
    """Whose priors get sliders: the quantity's own, and the two others that matter most, the stronger first."""
    primary = sweep.primary
    rows = findings.rows(POWER_SCALING, **primary.tag, quantity=name, component="prior")
    sensitivity = {row["term"]: row["sensitivity"] or 0 for row in rows}
    own = [name] if _takes_a_prior(sweep, name) else []

    blamed = {
        row["quantity"]
        for row in check_readings(findings)
        if primary.tag.items() <= row.items() and row["verdict"] in (Verdict.PRIOR, Verdict.CONFLICT)
    }

    def pull(term: str) -> float:
        found = float(sensitivity.get(term, sensitivity.get(family_of(term), 0)))
        disputed = len({case.definitions.get(term) for case in sweep.prior_cases} - {None}) > 1
        # Power-scaling leaves a uniform prior as it is, and so cannot clear it.
        suspect = term not in own and (
            disputed or term in blamed or isinstance(primary.priors[term], Uniform)
        )
        return found + (_NOTICEABLE if suspect else 0)

    others = [
        term
        for term in primary.priors
        if not (own and family_of(term) == family_of(name)) and pull(term) >= _NOTICEABLE
    ]
    return sorted([*own, *sorted(others, key=pull)[-2:]], key=pull, reverse=True)


def _panels(grid: Grid, parameters: Sequence[str]) -> Iterator[Panel]:
    work = [
        partial(_own_prior_panel if name == grid.name else _width_panel, grid, name) for name in parameters
    ]
    for dial in grid.sweep.dials:
        if case := next((case for case in grid.sweep.cases if dial in grid.dials_in(case)), None):
            work.append(partial(_dial_panel, grid, case, dial))
    for make in work:
        with suppress(NotAvailable):
            yield make()


def _own_prior_panel(grid: Grid, name: str) -> Panel:
    case = grid.sweep.primary
    centre_steps, width_steps = _STEPS[isinstance(case.model, Batches), grid.at_once]
    support, centres = _support(grid.sweep, name), grid.values(centre_steps)
    if not grid.at_once:
        # Few steps are better spent where the data lie.
        centres = plotting_grid([case.fit[name]], grid.sweep.evidence.marks(), 0, centre_steps)
    if centres[0] < 0 < centres[-1]:
        centres = centres - centres[np.abs(centres).argmin()]
    listed = _moments(grid, name, support)
    build, width = _family(support, _bulk(case.fit[name]), listed, width_steps, grid.label)
    # An improper prior has no centre, and stands at the middle step or at no effect.
    middle = 0 if centres[0] < 0 < centres[-1] else centres[len(centres) // 2]
    centre = Slider("Centre of the prior", centres, np.nan_to_num(listed[0], nan=middle), grid.label)

    def refit(values: Sequence[Array]) -> Case:
        return with_priors(case, {name: build(*values)})

    panel = grid.tabulate([centre, width], refit, grid.cases, name, at_once=grid.at_once)
    return panel | _described(grid, name, build(centres[:1], width.values[:1]))


def _width_panel(grid: Grid, name: str) -> Panel:
    """For a prior that acts through another parameter, such as τ, only how much it allows."""
    case, label = grid.sweep.primary, grid.findings.label(name)
    prior = case.priors[name]
    support = _support(grid.sweep, name)
    fitted = name in case.fit
    if not (fitted or prior.proper):
        raise NotAvailable("Nothing gives the slider a scale.")
    bulk = _bulk(case.fit[name] if fitted else prior)
    build: Callable[[Array], Distribution]
    # Draws do not state a parameter's range, and then their prior's stands for it.
    if np.isinf(support[1]) and max(support[0], float(prior.support[0])) >= 0:
        priors = (prior_on(each, name) for each in grid.cases)
        medians = _rounded(
            floats([float(each.median) if each and each.proper else np.inf for each in priors])
        )
        title = "Median of the prior"
        slider = Slider(title, _rounded(sum(bulk) * np.geomspace(1 / 16, 4, _WIDTH_STEPS)), medians, label)
        build = _half_normal_with_median
    else:
        listed = _moments(grid, name, support)
        family, slider = _family(support, bulk, listed, _WIDTH_STEPS, label)
        build = partial(family, np.nan_to_num(listed[0, 0], nan=bulk[0]))

    panel = grid.tabulate(
        [slider], lambda values: with_priors(case, {name: build(values[0])}), grid.cases, name
    )
    return panel | _described(grid, name, build(floats(slider.values[0])))


def _support(sweep: Sweep, name: str) -> tuple[float, float]:
    lowest, highest = sweep.evidence.context(name).support
    return float(lowest), float(highest)


def _half_normal_with_median(median: Array) -> Distribution:
    return HalfNormal(median / HalfNormal(1).median)


def _described(grid: Grid, name: str, example: Distribution) -> Panel:
    return {
        "title": f"{grid.findings.label(name).title}: its prior",
        "under": grid.sweep.primary.tag,
        "family": type(example).__name__.replace("Half", "half-").lower(),
        "priors": [case.prior for case in grid.cases],
    }


def _rounded(values: Array) -> Array:
    """To six figures, so that settings which differ by rounding error share a step."""
    return floats(np.vectorize(lambda value: float(f"{value:.6g}"))(values))


def _bulk(distribution: Distribution) -> tuple[float, float]:
    """The median and half the width of the central 68%, which for a normal are its mean and SD."""
    lower, centre, upper = distribution.quantiles(probabilities_below([-1.0, 0, 1]))
    if float(upper - lower) ** 2 == 0:
        raise NotAvailable("The posterior is piled against its bound, so it gives the sliders no scale.")
    return float(centre), float(upper - lower) / 2


def _moments(grid: Grid, name: str, support: tuple[float, float]) -> Array:
    """The centre and SD of each listed prior, as two rows. An improper one has no centre, and no limit."""

    def of(prior: Distribution | None) -> tuple[float, float]:
        if prior is None or not prior.proper:
            return np.nan, np.inf
        if np.isfinite(support[0]) and np.isfinite(prior.sd):
            return float(prior.mean), float(prior.sd)
        centre, spread = _bulk(prior)
        return 0 if abs(centre) < 1e-9 * spread else centre, spread

    return _rounded(floats([of(prior_on(case, name)) for case in grid.cases]).T)


def _family(
    support: tuple[float, float], bulk: tuple[float, float], listed: Array, steps: int, label: Label
) -> tuple[Build, Slider]:
    """How a centre and a width make a prior for the parameter's range, and the slider for that width."""
    (centre, spread), (means, sds) = bulk, listed
    if np.isinf(support[0]):
        title = f"Width of the prior (SD{' of the log' if label.scale == 'log' else ''})"
        values = spread * np.geomspace(0.25, 16, steps)
        return Normal, Slider(title, values, sds, Label("", percent=label.percent))
    if np.isfinite(support[1]):
        values = np.geomspace(2, 8 * centre * (1 - centre) / spread**2 + 40, steps).round(1)
        slider = Slider("Worth of the prior (patients)", values, _worth(means * (1 - means) / sds**2 - 1))
        return lambda mean, size: Beta(mean * size, (1 - mean) * size), slider
    values = np.geomspace(0.5, 8 * (centre / spread) ** 2 + 10, steps).round(1)
    slider = Slider("Worth of the prior (events)", values, _worth((means / sds) ** 2))
    return lambda mean, events: Gamma(events, events / mean), slider


def _worth(values: Array) -> Array:
    """An improper prior is worth nothing, and stands at the lowest step."""
    return floats(np.where(values > 0, _rounded(values.round(4)), -np.inf))


def _dial_panel(grid: Grid, case: Case, dial: str) -> Panel:
    spec = grid.sweep.spec.dials[dial]
    values = np.linspace(spec.lower, spec.upper, _DIAL_STEPS[isinstance(case.model, Batches)])
    title = spec.title[:1].upper() + spec.title[1:] if spec.title else dial
    # One value at a time, since a dial may reach a limit, such as no borrowing, that a batch cannot hold.
    panel = grid.tabulate(
        [Slider(title, values, floats([spec.value]))],
        lambda moved: grid.sweep.refit(case, {dial: moved[0]}),
        [case],
        grid.name,
    )
    return panel | {"title": title, "under": case.tag}
