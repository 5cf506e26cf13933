"""What a figure is drawn on: a page of its own, or axes of the user's."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from counterprior.errors import InputError

# The user's axes, while a figure is being drawn on them.
LENT: ContextVar[Axes | None] = ContextVar("lent", default=None)


@contextmanager
def lending(axes: Axes | None) -> Iterator[None]:
    token = LENT.set(axes)
    try:
        yield
    finally:
        LENT.reset(token)


class Page(Figure):
    """A figure that a notebook shows whether or not pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png", dpi=150)
        return content.getvalue()


class Guest(Figure):
    """Stands for the user's figure while we draw, so that only the axes that they lent are touched.

    Several panels divide the place of those axes among them.
    """

    def __init__(self, lent: Axes, rows: int, columns: int, **shared: Any) -> None:
        self._panels: list[Axes] = []
        super().__init__()
        self._host, place = lent.figure, lent.get_subplotspec()
        if rows * columns == 1:
            self._panels = [lent]
            return
        if place is None:
            raise InputError("this figure has several panels, so it needs axes from subplots(), or none.")
        self._panels = list(place.subgridspec(rows, columns).subplots(squeeze=False, **shared).flat)
        lent.remove()

    @property  # type: ignore[misc]
    def axes(self) -> list[Axes]:  # type: ignore[override]
        return [axes for axes in self._panels if axes in self._host.axes]

    def colorbar(self, *values: Any, **keywords: Any) -> Any:
        bar = self._host.colorbar(*values, **keywords)
        self._panels.append(bar.ax)
        return bar

    def legend(self, *values: Any, **keywords: Any) -> Any:
        return self.axes[0].legend(*values, loc="best", fontsize="x-small", frameon=True)

    def suptitle(self, t: str, **keywords: Any) -> Any:
        return self.axes[0].annotate(t, (0, 1), (0, 24), "axes fraction", "offset points", **keywords)
