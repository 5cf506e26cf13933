"""The panels of "Try your own prior". Every setting is fitted here, so that the page only looks values up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.refitting import with_priors
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Beta, Distribution, Gamma, Normal
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Label
from counterprior.models.base import Batches, family_of
from counterprior.numerics.arrays import Array
from counterprior.stages.slider_grid import Grid, Panel

# Steps of centre, width and a dial, for models whose fits are cheap enough to batch and for the rest.
_STEPS = {True: (31, 17, 41), False: (7, 5, 11)}


def explore(sweep: Sweep, findings: Findings) -> None:
    case = sweep.primary
    names = sweep.evidence.headline(case.fit) or sweep.evidence.reported(case.fit)[:1]
    if case.fit.accuracy.reliable and names and (sweep.dials or _takes_a_prior(sweep, names[0])):
        findings.defer("explorer", lambda: list(_panels(Grid(sweep, findings, names[0]))))


def _takes_a_prior(sweep: Sweep, name: str) -> bool:
    priors = sweep.primary.priors
    return name in priors or (family_of(name) in priors and name in sweep.evidence.parameters)


def _panels(grid: Grid) -> Iterator[Panel]:
    if _takes_a_prior(grid.sweep, grid.name):
        with suppress(NotAvailable):
            yield _own_prior_panel(grid)
    for dial in grid.sweep.dials:
        if case := next((case for case in grid.sweep.cases if dial in grid.dials_in(case)), None):
            with suppress(NotAvailable):
                yield _dial_panel(grid, case, dial)


def _own_prior_panel(grid: Grid) -> Panel:
    case, name = grid.sweep.primary, grid.name
    batches = isinstance(case.model, Batches)
    centre_steps, width_steps, _ = _STEPS[batches]
    centres = grid.values(centre_steps)
    start = np.abs(centres - (0 if centres[0] < 0 < centres[-1] else case.fit[name].median)).argmin()
    if centres[0] < 0 < centres[-1]:
        centres = centres - centres[start]
    build, width = _family(grid, width_steps)

    def refit(values: Sequence[Array]) -> Case:
        return with_priors(case, {name: build(*values)})

    controls = [
        {"title": "Centre of the prior", "values": centres, "label": grid.label, "start": int(start)},
        {**width, "start": width_steps // 2},
    ]
    return grid.tabulate("Your own prior", controls, refit, at_once=batches)


def _family(grid: Grid, steps: int) -> tuple[Callable[[Array, Array], Distribution], Panel]:
    """How a centre and a width make a prior for the quantity's range, and the control for that width."""
    posterior = grid.sweep.primary.fit[grid.name]
    lower, upper = posterior.interval(0.68)
    centre, spread = float(posterior.median), float(upper - lower) / 2
    if spread**2 == 0:
        raise NotAvailable("The posterior is piled against its bound, so it gives the sliders no scale.")
    lowest, highest = grid.sweep.evidence.context(grid.name).support
    if np.isinf(lowest):
        title = f"Width of the prior (SD{' of the log' if grid.label.scale == 'log' else ''})"
        values = spread * np.geomspace(0.25, 16, steps)
        return Normal, {"title": title, "values": values, "label": Label("", percent=grid.label.percent)}
    if np.isfinite(highest):
        values = np.geomspace(2, 8 * centre * (1 - centre) / spread**2 + 40, steps).round(1)
        control = {"title": "Worth of the prior (patients)", "values": values}
        return lambda mean, size: Beta(mean * size, (1 - mean) * size), control
    values = np.geomspace(0.5, 8 * (centre / spread) ** 2 + 10, steps).round(1)
    return lambda mean, events: Gamma(events, events / mean), {
        "title": "Worth of the prior (events)",
        "values": values,
    }


def _dial_panel(grid: Grid, case: Case, dial: str) -> Panel:
    spec = grid.sweep.spec.dials[dial]
    values = np.linspace(spec.lower, spec.upper, _STEPS[isinstance(case.model, Batches)][2])
    start = int(np.abs(values - spec.value).argmin())
    values[start] = spec.value
    title = spec.title[:1].upper() + spec.title[1:] if spec.title else dial
    control = {"title": title, "values": values, "start": start}
    # One value at a time, since a dial may reach a limit, such as no borrowing, that a batch cannot hold.
    return grid.tabulate(
        f'{title}, under "{case.prior}"',
        [control],
        lambda moved: grid.sweep.refit(case, {dial: moved[0]}),
        at_once=False,
    )
