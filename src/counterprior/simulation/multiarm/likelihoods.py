"""What each likelihood makes of the outcomes so far, in many trials at once."""

from dataclasses import dataclass, field

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.multiarm.patients import Outcome, Truth

# The likelihoods of each outcome, with the numbers that they may be given.
SUITED: dict[Outcome, dict[str, tuple[str, ...]]] = {
    "normal": {"separate_sds": (), "normal": ("sigma",), "student_t": ("df",), "random_clusters": ()},
    "binary": {"binomial": (), "beta_binomial": (), "design_effect": ("rho",)},
    "count": {"negative_binomial": (), "poisson": ()},
}
_ROBUST_STEPS = 12


@dataclass
class Data:
    """Each arm's units, the sum of their totals and of those totals' squares, and the patients' squares.

    `patients` is kept only for a likelihood that needs them: each stage's outcomes and arms, as (trial, patient).
    """

    sums: Array
    patients: list[tuple[Array, Array]] = field(default_factory=list)

    def only(self, trials: Array) -> "Data":
        return Data(self.sums[..., trials], [(y[trials], arm[trials]) for y, arm in self.patients])


@dataclass(frozen=True)
class Kernel:
    """An arm's likelihood is exp(−D/2), with D the deviance of `estimate` from `size` patients or exposure.

    If `size` rests on a spread with `df` degrees of freedom, that is integrated out: (1 + D/df)^(−(df + 1)/2).
    For a mean, `size` is the precision.
    """

    estimate: Array
    size: Array
    df: Array | None = None

    def only(self, trials: Array) -> "Kernel":
        df = None if self.df is None else self.df[:, trials]
        return Kernel(self.estimate[:, trials], self.size[:, trials], df)


def kernel_of(name: str, settings: dict[str, float], data: Data, truth: Truth) -> Kernel:
    """Of the `truth`, only what the trial's staff know is used: the cluster size and the exposure."""
    units, total, unit_squares, squares = data.sums
    each = truth.cluster_size
    n = units * each
    mean, between = total / n, unit_squares - total**2 / units
    pooled_df = np.broadcast_to((units - 1).sum(axis=0), n.shape)
    match name:
        case "binomial":
            return Kernel(mean, n)
        case "design_effect":
            return Kernel(mean, n / (1 + (each - 1) * settings["rho"]))
        case "beta_binomial":
            by_chance = ((units - 1) * each * mean * (1 - mean)).sum(axis=0)
            dispersion = np.maximum(between.sum(axis=0) / np.maximum(by_chance, 1e-12), 1)
            return Kernel(mean, n / dispersion, pooled_df)
        case "poisson":
            return Kernel(mean / truth.exposure, n * truth.exposure)
        case "negative_binomial":
            count = total / units
            excess = (between - (units - 1) * count).sum(axis=0)
            spread = np.maximum(excess, 0) / np.maximum(((units - 1) * count**2).sum(axis=0), 1e-12)
            return Kernel(mean / truth.exposure, n * truth.exposure / (1 + spread * count), pooled_df)
        case "random_clusters":
            return Kernel(mean, n**2 * (units - 1) / (units * between), units - 1)
    within, df = squares - n * mean**2, np.broadcast_to((n - 1).sum(axis=0), n.shape)
    if name == "separate_sds":
        return Kernel(mean, n * (n - 1) / within, n)
    if "sigma" in settings:
        return Kernel(mean, n / settings["sigma"] ** 2)
    variance = within.sum(axis=0) / df[0]
    if name == "normal":
        return Kernel(mean, n / variance, df)
    centres, precision = _robust_fit(data, mean, variance, settings.get("df", 4))
    return Kernel(centres, n * precision, df)


def _robust_fit(data: Data, centres: Array, variance: Array, df: float) -> tuple[Array, Array]:
    """The Student-t's locations by EM (Kent, Tyler and Vardi 1994), and one patient's observed information."""
    y, arm = (np.concatenate(parts, axis=1) for parts in zip(*data.patients, strict=True))
    arms, trials = centres.shape
    counted = floats(arm >= 0)
    cell, n = np.maximum(arm, 0) * trials + np.arange(trials)[:, None], counted.sum(axis=1)
    errors = y - centres.ravel()[cell]
    squares, variance = errors**2, variance * df / (df + 2)
    for _ in range(_ROBUST_STEPS):
        weights = counted / (df * variance[:, None] + squares)
        moved, weight = (np.bincount(cell.ravel(), part.ravel()) for part in (weights * errors, weights))
        step = moved / weight
        centres = centres + step.reshape(arms, trials)
        errors -= step[cell]
        np.square(errors, out=squares)
        variance = np.einsum("tp,tp->t", weights, squares) / weights.sum(axis=1)
    scaled = squares / variance[:, None]
    curvature = (counted * (df + 1) * (df - scaled) / (df + scaled) ** 2).sum(axis=1) / n
    return centres, np.maximum(curvature, 0.1) / variance * (n - arms) / n
