"""The figure that a prior, or any other distribution, draws of itself."""

from dataclasses import replace
from typing import TYPE_CHECKING

from counterprior.commands.prior.subjects import SUBJECTS, implied_subject
from counterprior.distributions import Distribution
from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.findings import Label
from counterprior.inputs.files import Files
from counterprior.priors.language import Recipe, resolve
from counterprior.report import plot
from counterprior.stages.curves import density, plotting_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_prior(prior: Distribution | Recipe, ax: "Axes | None" = None, on: str | None = None) -> "Figure":
    if on is None and isinstance(prior, Recipe):
        on = implied_subject(prior.text, Files(stand_ins=dict(prior.frames)))
    if on is not None and on not in SUBJECTS:
        raise InputError(f'a prior cannot be on "{on}". {suggestion(on, SUBJECTS)}')
    subject = SUBJECTS[on or "value"]
    found = resolve(prior, replace(subject.context, files=Files(), warnings=[], sources=[]))
    if found.batch_shape:
        raise NotAvailable("This holds several distributions. Plot one at a time.")
    if not found.proper:
        raise NotAvailable("The prior is improper, so it has no curve.")
    return plot.draw_with(lambda: _curve(found, str(prior), subject.label), ax)


def picture(prior: Distribution | Recipe) -> bytes | None:
    """What a notebook shows. Without a curve, it falls back on the formula."""
    try:
        return plot.export(plot_prior(prior), "png", dpi=100)
    except (InputError, NotAvailable):
        return None


def _curve(prior: Distribution, name: str, label: Label) -> "Figure":
    from counterprior.report.figures.axes import value_axis
    from counterprior.report.figures.style import add_legend, line_style, new_figure

    figure, (axes,) = new_figure(2.2)
    x = plotting_grid([prior], {})
    axes.plot(x, density(prior, x), label=name, **line_style(len(axes.lines)))
    # Not set_ylim, which would keep a later, taller curve on the same axes from being seen whole.
    axes.update_datalim([(x[0], 0)])
    axes.lines[-1].sticky_edges.y.append(0)
    axes.autoscale_view()
    axes.set_ylabel("Density")
    axes.set_yticks([])
    value_axis(axes, label)
    add_legend(figure)
    return figure
