"""What the approximation to a posterior says of its shape far from the peak."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from counterprior.errors import InputError, NotAvailable
from counterprior.inference.laplace import Approximation
from counterprior.inference.mode import LogDensity, find_peak
from counterprior.models.general.parameters import FARTHEST, Coordinates, JointPrior
from counterprior.numerics.arrays import Array, floats


def require_proper(
    found: Approximation, log_density: LogDensity, coordinates: Coordinates, prior: JointPrior
) -> None:
    """Refuse a posterior that stays level in some direction, as under a flat prior when an arm has no events."""
    direction = _level_direction(found, log_density, coordinates)
    if direction is None:
        return
    loose = {
        each.name: abs(moved)
        for each, moved in zip(coordinates.order, direction / coordinates.units, strict=True)
        if each.name in prior.stated and not prior.stated[each.name].proper
    }
    raise InputError(
        f'the posterior is improper: neither its prior nor the data bound "{max(loose, key=loose.__getitem__)}". '
        "Give it a proper prior."
    )


def _level_direction(found: Approximation, log_density: LogDensity, coordinates: Coordinates) -> Array | None:
    root, units, bounded = found.root, coordinates.units, coordinates.bounded
    axes = np.linalg.svd(root / units[:, None])[2] @ root.T  # the longest first, each one SD long
    # Along a level ridge the search for the peak widens until rounding stops it.
    if np.linalg.cond(root / np.linalg.norm(root, axis=1)[:, None]) > 1e7:
        return floats(axes[0])
    steps = 1e4 * np.concatenate([root.T, -root.T, axes, -axes, np.diag(units), -np.diag(units)])
    far = found.centre + steps
    far[:, bounded] = np.clip(far[:, bounded], -FARTHEST / 2, FARTHEST / 2)
    if (heights := log_density(far)).max() > found.peak.height - 8:
        return floats(steps[np.argmax(heights)])

    def highest_across(point: Array) -> float:
        # Scales are held, since the density rises without end as one falls with its effects, but the mass does not.
        size, free = len(point) - 1, np.arange(len(point)) >= coordinates.scales

        def across(rest: Array) -> Array:
            moved = point + rest @ axes[1:] - found.centre
            return floats(log_density(found.centre + moved * free) - moved**2 @ ~free)

        return find_peak(across, np.zeros(size), np.eye(size), 0.5).height

    # A ridge that ends in a wall on one side is too narrow to meet by aiming along it.
    for step in 30 * axes[0], -30 * axes[0]:
        with suppress(NotAvailable):
            if highest_across(found.centre + step) > found.peak.height - 1:
                return floats(step)
    return None


def unfolding(found: Approximation, coordinates: Coordinates) -> Callable[[Array], tuple[Array, Array]]:
    """A smooth map from roughly standard normal points, in which effects grow with their SD, and its log Jacobian."""
    members = [(place, each.sd) for place, each in enumerate(coordinates.order) if each.sd]
    central = coordinates.values(found.centre[None])[0]

    def unfolded(points: Array) -> tuple[Array, Array]:
        line, log_jacobian = found.centre + points @ found.root.T, np.zeros(len(points))
        values = coordinates.values(line)[0] if members else {}
        for place, sd in members:
            line[:, place] *= values[sd] / central[sd]
            log_jacobian += np.log(values[sd])
        return line, log_jacobian

    return unfolded
