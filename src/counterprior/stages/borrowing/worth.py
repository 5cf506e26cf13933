"""The tables `borrowing` and `borrowed_by_outcome`: what a prior is worth, and what it lends after each result.

What was in effect borrowed is the posterior's effective sample size, by moments, less the trial's own size.
A fixed conjugate prior always lends the same. A mixture lends most when the data agree with it, and less than
nothing when a conflict leaves the posterior wider than the data alone would.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.borrowing import BORROWED_BY_OUTCOME, BORROWING
from counterprior.inference.conjugate import update
from counterprior.models.base import family_of
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.models.predictive import predictive_counts, predictive_estimate
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import normal_scores
from counterprior.priors.context import LIKE_TRIALS, Context
from counterprior.priors.ess import METHODS, effective_sample_size, size_by_moments

_MOST_OUTCOMES = 101
_LARGEST_COUNT = 1_000_000
_SCORES, _WEIGHTS = normal_scores(_MOST_OUTCOMES, 4.5)
_REFERENCES = (
    "Morita S, Thall PF, Müller P. Biometrics 2008;64:595-602.",
    "Neuenschwander B, Weber S, Schmidli H, O'Hagan A. Biometrics 2020;76:578-587.",
)


def add_worth(
    tag: Row,
    prior: Distribution,
    context: Context,
    observed: Observed | None,
    method: str,
    findings: Findings,
    *,
    seen: bool = True,
) -> None:
    """`observed` is the data on this parameter, if one summary holds them; `seen` is False for a planned trial."""
    tag = tag | {"parameter": context.parameter}
    is_arm = family_of(context.parameter) in ("treatment", "control", "arm")
    row: Row = dict.fromkeys(
        ["ess", "ess_method", "ess_unit", *(f"ess_{each}" for each in METHODS), "size", "ess_ratio"]
    )
    row |= dict.fromkeys(["borrowed", "borrowed_mean", "borrowed_max"]) | {
        "size_of": "arm" if is_arm else "trial"
    }
    notes = []
    if context.unit is None:
        notes.append("This parameter has no unit in which to count a prior's worth.")
    else:
        sizes = {each: effective_sample_size(prior, context.unit, each) for each in METHODS}
        chosen = sizes[method]
        row |= {f"ess_{each}": size.value if size.method == each else None for each, size in sizes.items()}
        row |= {
            "ess": chosen.value,
            "ess_method": chosen.method,
            "ess_unit": context.unit.name,
            "size": context.size,
        }
        row["ess_ratio"] = chosen.value / context.size if chosen.value is not None and context.size else None
        notes += [size.reason for size in sizes.values() if size.reason]
        if observed is None or not context.size or not prior.proper or _too_large(observed):
            notes.append(
                "What was borrowed is computed for a proper prior on one arm, or on one trial's effect."
            )
        else:
            row |= _add_outcomes(tag, prior, context, observed, findings, seen)
    findings.add(BORROWING, [tag | row | {"note": " ".join(dict.fromkeys(notes)) or None}])
    findings.describe_method(
        "Effective sample sizes were found by matching moments, by Morita's method and as the expected local "
        "information ratio (ELIR). What was in effect borrowed is the posterior's moment size less the data's.",
        *_REFERENCES,
    )


def worth_sentence(row: Row) -> str:
    start = f'The prior "{row["prior"]}" on {row["parameter"]}'
    if row["ess_unit"] is None:
        return f"{start} borrows earlier evidence."
    # Where a trial's patients are not known, the unit is the trial itself.
    relative = row["ess_unit"] == LIKE_TRIALS
    unit, borrowed = "times as much as the trial" if relative else row["ess_unit"], row["borrowed"]
    known = [value for method in METHODS if (value := row[f"ess_{method}"]) is not None]
    if not known:
        worth = "has no effective sample size"
    elif max(known) - min(known) > 0.1 * max(known):
        low, high = (wording.number(value, 2) for value in (min(known), max(known)))
        worth = f"is worth {low} to {high} {unit}, depending on the method"
    else:
        worth = f"is worth {wording.number(known[0], 2)} {unit}"
    sentence = f"{start} {worth}" + (
        f", beside the {row['size_of']}'s {wording.number(row['size'], 2)}."
        if row["size"] and not relative
        else "."
    )
    if borrowed is None or row["borrowed_max"] - borrowed < 0.01 * abs(borrowed) > abs(
        borrowed - row["borrowed_mean"]
    ):
        return sentence
    most = f"at most {wording.number(row['borrowed_max'], 2)} with any result"
    if borrowed <= 0:
        return f"{sentence} With these data it in effect lent nothing ({most})."
    return f"{sentence} With these data it in effect lent {wording.number(borrowed, 2)} ({most})."


def _too_large(observed: Observed) -> bool:
    if isinstance(observed, Binomial):
        return bool(observed.n > _LARGEST_COUNT)
    return isinstance(observed, Poisson) and bool(observed.events > _LARGEST_COUNT)


def _add_outcomes(
    tag: Row, prior: Distribution, context: Context, observed: Observed, findings: Findings, seen: bool
) -> Row:
    assert context.unit is not None
    if isinstance(observed, NormalEstimate):
        own, weights = observed.value, _WEIGHTS
        possible = predictive_estimate(prior, observed).quantiles(ndtr(_SCORES))
        lower, centre, upper = prior.quantiles([0.3, 0.5, 0.7])
        near = centre + np.hypot(upper - lower, observed.se) * np.linspace(-6, 6, 61)
        results = np.unique(np.concatenate([possible, near, [own] if seen else []]))
        trials: Observed = replace(observed, value=results)
    else:
        assert isinstance(observed, Binomial | Poisson)
        own, weights = observed.events, predictive_counts(prior, observed)
        possible = np.arange(len(weights), dtype=float)
        results = np.union1d(_thinned(possible, weights), [own] if seen else [])
        trials = replace(observed, events=results)
    borrowed = size_by_moments(update(prior, trials).posterior, context.unit) - (context.size or 0)
    columns = zip(trials.estimate, borrowed, seen & (results == own), strict=True)
    findings.add(
        BORROWED_BY_OUTCOME, (tag | {"estimate": x, "borrowed": y, "observed": at} for x, y, at in columns)
    )
    return {
        "borrowed": borrowed[results == own][0] if seen else None,
        "borrowed_mean": np.average(np.interp(possible, results, borrowed), weights=weights),
        "borrowed_max": borrowed.max(),
    }


def _thinned(counts: Array, chances: Array) -> Array:
    """All of a few counts. Of many, those at even steps of their range and of their predicted chance."""
    if len(counts) <= 2 * _MOST_OUTCOMES:
        return counts
    likely = np.interp(ndtr(_SCORES), np.cumsum(chances), counts)
    return floats(np.round(np.concatenate([likely, np.linspace(0, counts[-1], _MOST_OUTCOMES)])))
