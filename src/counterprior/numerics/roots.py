"""Many bracketed roots at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from counterprior.numerics.arrays import Array, clip, floats


def find_root(
    function: Callable[[Array], Array], lower: ArrayLike, upper: ArrayLike, *, tolerance: float = 1e-13
) -> Array:
    """Where an elementwise `function` changes sign between `lower` and `upper`, to a relative `tolerance`.

    Without a change of sign, the end nearer to zero is returned. The method is inverse quadratic
    interpolation guarded by bisection (Chandrupatla 1997, Adv Eng Softw 28:145).

    >>> find_root(lambda x: x**2 - np.array([4.0, 9.0]), 0, 10).round(10).tolist()
    [2.0, 3.0]
    """
    ends = floats(lower), floats(upper)
    near, far, f_near, f_far = np.broadcast_arrays(*ends, function(ends[0]), function(ends[1]))
    floor = np.abs(far - near) * 1e-30
    active = np.sign(f_near) * np.sign(f_far) < 0
    step = np.full(near.shape, 0.5)
    for _ in range(200):
        if not active.any():
            break
        trial = np.where(active, near + step * (far - near), near)
        f_trial = function(trial)
        same_side = (np.sign(f_trial) == np.sign(f_near)) | ~active
        dropped, f_dropped = np.where(same_side, near, far), np.where(same_side, f_near, f_far)
        far, f_far = np.where(same_side, far, near), np.where(same_side, f_far, f_near)
        near, f_near = trial, f_trial
        with np.errstate(all="ignore"):
            smallest = (tolerance * np.abs(near) + floor) / np.abs(far - near)
            active &= (smallest < 0.5) & (f_near != 0)
            position, height = (near - far) / (dropped - far), (f_near - f_far) / (f_dropped - f_far)
            smooth = (height**2 < position) & ((1 - height) ** 2 < 1 - position)
            quadratic = f_near / (f_far - f_near) * f_dropped / (f_far - f_dropped) + (dropped - near) / (
                far - near
            ) * f_near / (f_dropped - f_near) * f_far / (f_dropped - f_far)
            step = np.where(active, clip(np.where(smooth, quadratic, 0.5), smallest, 1 - smallest), 0)
    return np.where(np.abs(f_near) <= np.abs(f_far), near, far)
