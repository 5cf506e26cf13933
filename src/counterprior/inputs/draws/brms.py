"""What brms's names say: which columns are draws from whose prior, and what its lp__ is made of."""

import re
from collections.abc import Sequence

import numpy as np

from counterprior.inputs.draws.saved import SavedDraws
from counterprior.numerics.arrays import Array

_COEFFICIENT = re.compile(r"(b|bs|bsp|bcs|sds|sdgp|lscale)_.+")
_GROUP_LEVEL = re.compile(r"((?:sd|cor)_.+?)__(.+)")
_DISTRIBUTIONAL = ("sigma", "shape", "phi", "nu", "kappa", "zi", "hu", "zoi", "coi", "disc", "alpha")
_POSITIVE = re.compile(r"sigma|shape|phi|kappa|sd_.+__.+")
_GROUP_EFFECT = re.compile(r"r_(.+?)(?:__(.+))?\[.*,(.+)\]")


def prior_columns(names: Sequence[str]) -> dict[str, int]:
    """The column of each variable's prior draws, which brms saves as `prior_…` under `sample_prior`.

    A variable has a column of its own, or shares that of its class.

    >>> prior_columns(["b_x", "b_sigma_x", "sd_site__x", "prior_b", "prior_b_sigma", "prior_sd_site"])
    {'b_x': 3, 'b_sigma_x': 4, 'sd_site__x': 5}
    """
    columns = {name[6:]: column for column, name in enumerate(names) if name.startswith("prior_")}
    if not columns or not any(name.startswith("b_") for name in names):
        return {}
    known = set(names)
    found = {name: columns[name] for name in names if name in columns}
    shared = {key: column for key, column in columns.items() if key not in known}
    # Besides the mean, a model may predict other parameters. Those with flat priors have no column.
    predicted = {part for part in _DISTRIBUTIONAL if part not in known}
    predicted |= {match[1] for name in names if (match := re.fullmatch("b_(.+)_Intercept", name))}
    predicted |= {key[2:] for key in shared if key.startswith("b_")}
    groups: dict[str, dict[str, list[str]]] = {}
    for name in names:
        if name in found:
            continue
        if match := _GROUP_LEVEL.fullmatch(name):
            groups.setdefault(match[1], {}).setdefault(_predicted(match[2], predicted), []).append(name)
        elif match := _COEFFICIENT.fullmatch(name):
            part = _predicted(name[len(match[1]) + 1 :], predicted)
            # The prior of an intercept is on its centred form, except in a non-linear part.
            centred = "Intercept" in name and (not part or f"Intercept{part}" in known | columns.keys())
            if match[1] + part in shared and not centred:
                found[name] = shared[match[1] + part]
    for group, parts in groups.items():
        # Each term of the formula has its own column: prior_sd_site, prior_sd_site__1, and so on.
        own = [column for key, column in shared.items() if re.fullmatch(rf"{re.escape(group)}(__\d+)?", key)]
        if len(own) == len(parts):
            found |= {name: column for part, column in zip(parts.values(), own, strict=True) for name in part}
    return found


def _predicted(coefficient: str, predicted: set[str]) -> str:
    """The suffix that names the parameter which a coefficient predicts: "_sigma", or "" for the mean."""
    return max((f"_{part}" for part in predicted if coefficient.startswith(f"{part}_")), key=len, default="")


def lacks_likelihood(saved: SavedDraws, log_posterior: Array) -> bool:
    """Whether lp__ is only lprior, the Jacobians and the density of uncorrelated group effects."""
    if not saved.log_prior or not any(name.startswith("b_") for name in saved.names):
        return False
    rest = log_posterior - saved.log_prior.total
    with np.errstate(all="ignore"):
        for name in saved.names:
            if _POSITIVE.fullmatch(name):
                rest -= np.log(saved.values(name))
            elif match := _GROUP_EFFECT.fullmatch(name):
                sd = f"sd_{match[1]}__{'_'.join(filter(None, match.groups()[1:]))}"
                if sd in saved.rows:
                    rest += (saved.values(name) / saved.values(sd)) ** 2 / 2
        return bool(rest.std() < 0.01)
