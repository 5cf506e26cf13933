"""All the checks of a batch of quantities, as analyses and calibrations both run them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from counterprior.checks import influence
from counterprior.checks.conflict import Surprise, conflict, surprises
from counterprior.checks.miss_risk import miss_risk
from counterprior.checks.power_scaling import Distance, power_scaling
from counterprior.checks.rank import rank_screen
from counterprior.checks.refits import Refits, Subject
from counterprior.checks.result import Check, attempt
from counterprior.errors import NotAvailable
from counterprior.formulas import Formula
from counterprior.models.base import Model, Priors

Checks = dict[str, Check]


def check(model: Model, priors: Priors, quantities: Sequence[str], *, distance: Distance = "cjs") -> Checks:
    """Every check, by statistic, with the named quantities along the first axis.

    >>> from counterprior.distributions import Normal
    >>> from counterprior.models.linear import Linear
    >>> model = Linear(["effect"], design=[[1]], observed=[4], covariance=[[1]])
    >>> checks = check(model, {"effect": Normal(0, 1)}, ["effect"])
    >>> checks["contraction"].value.round(3), checks["conflict_p"].value.round(3), checks["miss_risk"].flagged
    (array([0.5]), array([0.005]), array([ True]))
    """
    return check_named(named_subject(model, priors, quantities), distance)


def named_subject(model: Model, priors: Priors, names: Sequence[str], null: float = 0) -> Subject:
    return Subject(Refits(model, priors), lambda fit: fit.marginals(names), null, names)


def check_named(subject: Subject, distance: Distance, derived: Mapping[str, Formula] | None = None) -> Checks:
    """Every check of a fit's own or `derived` quantities. A batch of data sets has no statistics to check."""
    refits = subject.refits
    found = surprises(refits) if len(subject.under(refits.fit).batch_shape) == 1 else []
    screened = [(derived or {}).get(name, name) for name in subject.names]
    return run_checks(subject, distance, found) | {"estimable": rank_screen(refits.model, screened)}


# What is undefined for a quantity comes out as NaN, and is reported as not available.
@np.errstate(all="ignore")
def run_checks(subject: Subject, distance: Distance = "cjs", found: Sequence[Surprise] = ()) -> Checks:
    """The checks that come from refits. `found` holds the exact conflict checks that the model offers."""
    checks = {"contraction": attempt(lambda: influence.contraction(subject))}
    checks["hellinger2"], checks["probability_change"] = attempt_both(lambda: influence.prior_only(subject))
    checks["information_gain"] = attempt(lambda: influence.information(subject))
    checks["prior_sensitivity"], checks["likelihood_sensitivity"] = power_scaling(subject, distance)
    checks["refit_shift"], checks["refit_probability"] = attempt_both(lambda: influence.refit(subject))
    checks["composite"] = influence.composite(list(influence_rules(checks).values()))
    checks["conflict_p"] = attempt(lambda: conflict(subject, found))
    checks["miss_risk"], checks["outside_if_wider"] = attempt_both(lambda: miss_risk(subject))
    return checks


def influence_rules(checks: Checks) -> Checks:
    """The four rules that the composite counts."""
    weak, prior = checks["likelihood_sensitivity"], checks["prior_sensitivity"]
    return {
        "contraction": checks["contraction"],
        "prior_only": checks["hellinger2"],
        # Adding the two leaves the rule unknown wherever either is.
        "power_scaling": Check(weak.value + prior.value, weak.flagged),
        "refit": influence.rule(checks["refit_shift"], checks["refit_probability"]),
    }


def attempt_both(compute: Callable[[], tuple[Check, Check]]) -> tuple[Check, Check]:
    """Two checks that are computed together, or their shared reason for not being available."""
    try:
        return compute()
    except NotAvailable as reason:
        return Check.unavailable(str(reason)), Check.unavailable(str(reason))
