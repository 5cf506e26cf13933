"""Families of random linear designs with wrong priors, on which checks are compared as warnings of a miss.

Run this file to print the table in docs/methods/checks.md.
"""

import numpy as np

from counterprior.checks import check
from counterprior.distributions import Normal
from counterprior.models.contrasts import Contrast
from counterprior.models.linear import Linear

INFLUENCE = ("contraction", "hellinger2", "prior_sensitivity", "likelihood_sensitivity", "refit_shift")


def off_centre(scores, rng, share=1.0):
    rows = np.flatnonzero(rng.random(len(scores)) < share)
    far = rng.choice([-1, 1], len(rows)) * rng.uniform(2, 5, len(rows))
    scores[rows, rng.integers(scores.shape[1], size=len(rows))] = far
    return scores


def rescaled(scores, rng):
    return scores * np.exp(rng.uniform(np.log(0.4), np.log(4), (len(scores), 1)))


# Each family: the share of the design that is not zero, and the truth in prior SDs from standard normal scores.
FAMILIES = {
    "all prior scales wrong": (1, rescaled),
    "all prior scales wrong, sparse design": (0.35, rescaled),
    "each prior scale wrong by itself": (1, lambda z, rng: z * np.exp(rng.normal(0.2, 0.7, z.shape))),
    "one prior off centre": (1, off_centre),
    "one prior off centre, sparse design": (0.35, off_centre),
    "one prior off centre in half the analyses": (1, lambda z, rng: off_centre(z, rng, 0.5)),
    "all priors shifted one way": (1, lambda z, rng: z / 2 + rng.uniform(0, 3, (len(z), 1))),
    "heavy-tailed truth": (0.6, lambda z, rng: rng.standard_t(2.5, z.shape)),
}


def sensitivity(scores, missed, false_alarm):
    return np.mean(scores[missed] > np.quantile(scores[~missed], 1 - false_alarm))


def scored(design, noise, errors, priors, truth, weights):
    """Whether each replicate misses the first parameter and a weighted sum; then the statistics of those."""
    names = [f"b{i}" for i in range(len(priors))]
    observed = truth @ design.T + noise * errors
    model = Linear(names, design, observed, np.full(len(design), noise**2))
    model = model.with_contrasts({"sum": Contrast(dict(zip(names, weights, strict=True)), 0.0)})
    priors = dict(zip(names, priors, strict=True))
    lower, upper = model.fit(priors).marginals(["b0", "sum"]).interval()
    true = np.stack([truth[:, 0], truth @ weights])
    checks = check(model, priors, ["b0", "sum"], distance="hellinger")
    values = (np.broadcast_to(checks[name].value, true.shape) for name in ("miss_risk", *INFLUENCE))
    return np.reshape([(true < lower) | (true > upper), *values], (2 + len(INFLUENCE), -1))


def sensitivities(results, false_alarm=0.158):
    """Of the miss risk, and of the best influence statistic in its better direction."""
    missed, risk, *influence = np.hstack(results)
    best = max(sensitivity(sign * each, missed > 0, false_alarm) for each in influence for sign in (1, -1))
    return sensitivity(risk, missed > 0, false_alarm), best


def compare(family, designs, replicates, seed):
    (density, truth_of), rng = FAMILIES[family], np.random.default_rng(seed)
    results = []
    for _ in range(designs):
        count = rng.integers(2, 9)
        shape = rng.integers(max(2, count - 2), 3 * count), count
        design = rng.normal(size=shape) * (rng.random(shape) < density)
        centres, sds = rng.normal(size=count), np.exp(rng.uniform(-1, 0.7, count))
        noise = np.exp(rng.uniform(-1.2, 1.2))
        truth = centres + sds * truth_of(rng.normal(size=(replicates, count)), rng)
        errors, weights = rng.normal(size=(replicates, len(design))), rng.normal(size=count)
        results.append(scored(design, noise, errors, list(map(Normal, centres, sds)), truth, weights))
    return sensitivities(results)


if __name__ == "__main__":
    gains = []
    for seed, name in enumerate(FAMILIES, 100):
        risk, best = compare(name, 400, 100, seed)
        gains.append(risk - best)
        print(f"| {name} | {risk:.2f} | {best:.2f} | {risk - best:+.3f} |")
    print(f"Mean gain {np.mean(gains):.3f}; least {min(gains):.3f}")
    raise SystemExit(0 if np.mean(gains) >= 0.05 and min(gains) >= -0.02 else 1)
