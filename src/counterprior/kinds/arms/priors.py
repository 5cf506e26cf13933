"""The priors that a multi-arm trial gets when none are given. They follow the data's scale, and favour no arm."""

import math

import numpy as np

from counterprior.analysis.spec import PriorSpec
from counterprior.models.arms.observations import Observations

# Name -> the prior of every arm, or of each by name; and the reason for it.
Members = dict[str, tuple[str | dict[str, str], str]]

_NINETY_FIVE = 1.6448536269514722


def default_community(data: Observations, control: str | None, margin: float | None) -> dict[str, PriorSpec]:
    """With a margin, no prior pulls the arms together, for that would favour non-inferiority."""
    members = {"binary": _risks, "count": _rates, "continuous": _means}[data.outcome](
        data, margin is not None
    )
    if margin is not None and control is not None:
        members["Sceptical"] = (
            _at_the_margin(data, control, margin),
            f"centred on a difference of {margin:.12g}, the margin, with about a 5% chance of no harm at all",
        )
    elif data.sameness:
        members = {
            "Level": (_levelled(data), "leaves arms of any size level"),
            **dict([*members.items()][:1]),
        }
    return {
        name: PriorSpec(
            on={"arm": text}
            if isinstance(text, str)
            else {f"arm[{arm}]": each for arm, each in text.items()},
            source=f"Default: {why}",
        )
        for name, (text, why) in members.items()
    }


def default_nuisance_prior(data: Observations, name: str, likelihood: str) -> str:
    if name == "rho":
        return "beta(1, 4)" if likelihood == "beta_binomial" else "beta(0.5, 0.5)"
    return "log_normal(1, 2)" if name == "k" else f"half_normal({5 * data.pooled_sd:.3g})"


def _risks(data: Observations, margin: bool) -> Members:
    if margin:
        return {
            "Jeffreys": ("beta(0.5, 0.5)", "adds half an event to each arm"),
            "Uniform": ("beta(1, 1)", "every risk is equally likely"),
        }
    members: Members = {
        "Neutral": (
            "beta(1/3, 1/3)",
            "leaves each arm's median at about its observed risk, whatever its size",
        )
    }
    if not data.sameness:
        risk = float(np.nanmean(data.averages))
        weight = 1 / min(risk, 1 - risk)
        members["Weak"] = (
            f"beta({weight * risk:.3g}, {weight * (1 - risk):.3g})",
            "adds one of the rarer outcome, at the average risk of the arms",
        )
    return members


def _rates(data: Observations, margin: bool) -> Members:
    rate = (data.rows.y.sum() + 0.5) / data.rows.size.sum()
    if margin:
        return {"Vague": (f"gamma(0.5, {0.001 / rate:.3g})", "adds half an event, and next to no exposure")}
    return {
        "Vague": (f"gamma(1/3, {0.001 / rate:.3g})", "leaves each arm's median at about its observed rate"),
        "Weak": (f"gamma(2, {2 / rate:.3g})", "adds two events at the rate of all arms together"),
    }


def _means(data: Observations, margin: bool) -> Members:
    rows = data.rows
    mean = float(np.average(rows.y, weights=rows.size))
    sd = math.sqrt((rows.squares.sum() + rows.size @ (rows.y - mean) ** 2) / rows.size.sum()) or 1.0
    centre = f"{round(mean, 2 - math.floor(math.log10(sd))) + 0.0:.15g}"
    members: Members = {
        "Vague": (f"normal({centre}, {10 * sd:.3g})", "ten SDs wide, about the mean of all arms together")
    }
    if not margin:
        members["Weak"] = (
            f"normal({centre}, {sd:.3g})",
            "about one patient's worth, at the mean of all arms together",
        )
    return members


def _levelled(data: Observations) -> dict[str, str]:
    """With no events, any common prior ranks the arms by size. These make up what each lacks of the largest."""
    sizes = [rows.size.sum() for rows in data.by_arm]
    lacking = {arm: max(sizes) - size for arm, size in zip(data.arms, sizes, strict=True)}
    if data.outcome == "count":
        return {arm: f"gamma(0.5, {each + max(sizes) / 100:.12g})" for arm, each in lacking.items()}
    form = "beta({:.12g}, 0.5)" if data.rows.y.any() else "beta(0.5, {:.12g})"
    return {arm: form.format(each + 0.5) for arm, each in lacking.items()}


def _at_the_margin(data: Observations, control: str, margin: float) -> dict[str, str]:
    """The control and the others lie half the margin to each side of the level that best fits the data."""
    sd = abs(margin) / _NINETY_FIVE / math.sqrt(2)
    offsets = np.array([-margin / 2 if arm == control else margin / 2 for arm in data.arms])
    sizes = np.array([rows.size.sum() for rows in data.by_arm])
    if data.outcome == "continuous":
        variances = data.sds**2
    else:
        level = (data.rows.y.sum() + 0.5) / (sizes.sum() + (data.outcome == "binary"))
        variances = np.full(sizes.size, level * (1 - level) if data.outcome == "binary" else level)
    seen = sizes > 0
    weights = 1 / (sd**2 + variances[seen] / sizes[seen])
    middle = float(np.average((data.averages - offsets)[seen], weights=weights))
    if data.outcome != "continuous":
        middle = max(middle, abs(margin))
    if data.outcome == "binary":
        middle = min(middle, 1 - abs(margin))

    def prior(mean: float) -> str:
        if data.outcome == "continuous":
            return f"normal({round(mean, 3 - math.floor(math.log10(sd))) + 0.0:.15g}, {sd:.3g})"
        if data.outcome == "count":
            return f"gamma({(mean / sd) ** 2:.6g}, {mean / sd**2:.6g})"
        weight = mean * (1 - mean) / sd**2 - 1
        return f"beta({weight * mean:.6g}, {weight * (1 - mean):.6g})"

    return {arm: prior(middle + offset) for arm, offset in zip(data.arms, offsets, strict=True)}
