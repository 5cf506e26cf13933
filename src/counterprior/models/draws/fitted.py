"""What the saved log prior says about the priors that a fit used.

Replacing a prior means dividing the old one out, and a wrong old prior gives a wrong answer with nothing
to show for it. So a stated prior is checked against the saved terms, and saved terms stand in for an
unstated one only where they depend on its parameters alone.
"""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from counterprior.distributions import Distribution, Jeffreys, Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.inputs.draws import LogDensity, SavedDraws
from counterprior.models.base import Priors, family_of
from counterprior.models.draws.dependence import NEGLIGIBLE, companions, depends_on, explains, residual
from counterprior.numerics.arrays import Array

# A posterior this many times as wide as a normal prior does not come from it.
_FAR_WIDER = 3


def by_variable(saved: SavedDraws, priors: Priors) -> dict[str, Distribution]:
    """The prior of each variable that has one: its own, or else its family's."""
    found: dict[str, Distribution] = {}
    for key in sorted(priors, key=lambda key: "[" in key):
        if isinstance(priors[key], Jeffreys):
            raise InputError(f"jeffreys() depends on the likelihood. Write out the density that {key} has.")
        if priors[key].batch_shape:
            raise NotAvailable("Draws are reweighted for one prior at a time.")
        found |= dict.fromkeys(saved.members(key), priors[key])
    return found


def log_prior_of(saved: SavedDraws, priors: Mapping[str, Distribution]) -> Array:
    """Σ log p(variable) at each draw, for priors that are `by_variable`."""
    total = np.zeros(saved.count)
    for name, prior in priors.items():
        total += prior.log_pdf(_inside(saved.values(name), prior))
    return total


def _inside(values: Array, prior: Distribution) -> Array:
    """Rounding in a file can put a draw on a bound, where a density is zero or infinite."""
    lower, upper = prior.support
    for bound, step in ((lower, 1e-9), (upper, -1e-9)):
        if (on := values == bound).any():
            values = np.where(on, bound + step * min(upper - lower, np.abs(values - bound).max()), values)
    return values


def stated_density(saved: SavedDraws, priors: Priors) -> LogDensity:
    """The log prior that `priors` give the draws, with each as a term of its own."""
    groups = {}
    for key, prior in priors.items():
        names = [name for name in saved.members(key) if name == key or name not in priors]
        groups[key] = log_prior_of(saved, dict.fromkeys(names, prior))
    faulty = next((key for key, values in groups.items() if not np.isfinite(values).all()), None)
    return LogDensity(
        np.sum(list(groups.values()), axis=0), list(groups), groups if len(groups) > 1 else {}, (), faulty
    )


def alike(first: Array, second: Array) -> bool:
    """Whether two log densities differ by no more than a constant."""
    return bool(
        np.isfinite(first).all() and np.isfinite(second).all() and np.std(first - second) < NEGLIGIBLE
    )


def verdicts(saved: SavedDraws, priors: Priors) -> dict[str, bool | None]:
    """For each stated prior, whether the saved log prior bears it out. None where it cannot tell."""
    density, stated = saved.log_prior, stated_density(saved, priors)
    if density is None:
        return dict.fromkeys(priors)
    if alike(density.total, stated.total):
        return dict.fromkeys(priors, True)
    terms = stated.groups or dict.fromkeys(priors, stated.total)
    return {key: _verdict(saved, density, key, terms[key], priors) for key in priors}


def _verdict(saved: SavedDraws, density: LogDensity, key: str, stated: Array, priors: Priors) -> bool | None:
    split = any(family_of(other) == key != other for other in priors)
    if key in density.parameters and not split:
        return alike(density.parameters[key], stated)
    varies = np.std(stated) > NEGLIGIBLE
    if varies and any(alike(part, stated) for part in density.groups.values()):
        return True
    if varies and is_by_parameter(saved) and family_of(key) not in density.parameters:
        return False
    own = [name for name in saved.members(key) if name == key or name not in priors]
    if (others := companions(saved, own, density.total)) is None:
        return None
    present = depends_on(saved, own, others, density.total)
    mismatch = residual(saved, others, density.total - stated)
    # Where the user chose some of the terms, a prior that is not among them cannot be checked.
    if mismatch > 2 * NEGLIGIBLE and (present or density.whole):
        return False
    return True if present and mismatch < NEGLIGIBLE else None


def is_by_parameter(saved: SavedDraws) -> bool:
    """Whether each saved term of the log prior bears the name of its parameter, as in ArviZ."""
    named = saved.log_prior.parameters if saved.log_prior else {}
    return any(map(saved.members, named))


def require_fitted(saved: SavedDraws, priors: Priors) -> None:
    """Refuse a prior that is said to be the fit's, if the draws or their log prior show that it was not."""
    for key, verdict in (verdicts(saved, priors) if priors else {}).items():
        prior, x = priors[key], saved.values(saved.members(key)[0])
        if centred := _centred_intercept(saved, key):
            raise InputError(
                f"brms puts the prior of an intercept on {centred}, where the predictors are centred, and computes "
                f'{key} from it. State it there: --fitted-prior "{centred} = {prior}".'
            )
        if verdict is False:
            raise InputError(
                f"the fit is said to have the prior {prior} on {key}, but the saved log prior follows another, or "
                "has none for it. Check its parameters (JAGS and BUGS write a precision where counterprior takes "
                "an SD), and that the model puts the prior on this very variable. If the saved log prior is "
                "incomplete, set it aside with --prior-terms none (prior_terms = [])."
            )
        if verdict is None and isinstance(prior, Normal) and x.std() > _FAR_WIDER * prior.scale:
            raise InputError(
                f"the draws of {key} have an SD of {x.std():.3g}, so the fit cannot have used {prior}. If "
                f"{float(prior.scale):g} is a precision, as JAGS and BUGS write, its SD is {prior.scale**-0.5:.4g}."
            )


def _centred_intercept(saved: SavedDraws, key: str) -> str | None:
    """brms's `Intercept` or `Intercept_sigma`, if `key` is the uncentred `b_Intercept` or `b_sigma_Intercept`."""
    if not (match := re.fullmatch(r"b(_\w+)?_Intercept(\[.*\])?", key)):
        return None
    centred = f"Intercept{match[1] or ''}{match[2] or ''}"
    own, other = saved.members(key), saved.members(centred)
    return centred if other and not np.allclose(saved.values(own[0]), saved.values(other[0])) else None


def saved_terms(saved: SavedDraws, names: Collection[str]) -> Sequence[str | None] | None:
    """The saved terms that make up the priors of just these variables, with None for the whole log prior."""
    density = saved.log_prior
    if density is None:
        return None
    families = {family_of(name) for name in names}
    if all(family in density.parameters for family in families):
        whole = sum(len(saved.members(family)) for family in families) == len(names)
        return sorted(families) if whole else None
    terms: list[str | None] = [None]
    if not explains(saved, names, density.total):
        terms = [term for term, values in density.groups.items() if explains(saved, names, values)]
        rest = density.total - term_values(density, terms)
        others = companions(saved, names, rest) if terms else None
        if others is None or not explains(saved, others, rest):
            return None
    # A prior that was never saved looks just like a flat one, so each must be seen to be there.
    values = term_values(density, terms)
    seen = (depends_on(saved, [name], [other for other in names if other != name], values) for name in names)
    return terms if all(seen) else None


def term_values(density: LogDensity, terms: Sequence[str | None]) -> Array:
    parts: dict[str | None, Array] = {None: density.total}
    parts.update([*density.groups.items(), *density.parameters.items()])
    return sum((parts[term] for term in terms), np.zeros_like(density.total))
