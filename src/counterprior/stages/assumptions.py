"""The tables that say what was assumed and how it was computed: `priors`, `likelihoods`, `fit`."""

from collections import Counter

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, Flat, Mixture
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.core import FIT, LIKELIHOODS, PRIORS
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Context
from counterprior.priors.ess import effective_sample_size

DEFAULT_SOURCE = "Default: a weak prior for a parameter that was not given one"
_MIXTURE_WEIGHT = (
    "A mixture's weight is that of the parts that the data favour; its worth is that of the whole."
)


def describe_assumptions(sweep: Sweep, findings: Findings) -> None:
    takers: dict[tuple[str, str, str], list[Case]] = {}
    for case in sweep.cases:
        for parameter, definition in case.definitions.items():
            takers.setdefault((case.prior, parameter, definition), []).append(case)
    definitions = Counter(key[:2] for key in takers)
    for (prior, parameter, _), taking in takers.items():
        whose = {"likelihoods": wording.listing([case.likelihood for case in taking], len(taking))}
        findings.add(
            PRIORS,
            [_prior_row(sweep, taking[0], parameter) | (whose if definitions[prior, parameter] > 1 else {})],
        )
    cases = {case.likelihood: case for case in sweep.likelihood_cases}
    for name, stated in sweep.likelihoods.items():
        row = {"likelihood": name, "definition": stated.model, "source": stated.source, "note": stated.note}
        own = sweep.evidence.describe_likelihood(cases[name], stated.model) if name in cases else {}
        findings.add(LIKELIHOODS, [row | own])
    _describe_fits(sweep, findings)


def claim(prior: Distribution, context: Context, level: float, ess_method: str) -> Row:
    """What a prior says about its parameter, and how many observations it is worth."""
    median, lower, upper = (
        prior.quantiles([0.5, (1 - level) / 2, (1 + level) / 2]) if prior.proper else [None] * 3
    )
    row = {"scale": context.scale, "median": median, "lower": lower, "upper": upper}
    row |= {
        "ess": None,
        "ess_unit": None,
        "ess_method": None,
        "note": None if prior.proper else "An improper prior has no median or interval.",
    }
    if context.unit is not None:
        size = effective_sample_size(prior, context.unit, ess_method)
        row |= {"ess": size.value, "ess_unit": context.unit.name, "ess_method": size.method}
        row["note"] = size.note or row["note"]
    return row


def _prior_row(sweep: Sweep, case: Case, parameter: str) -> Row:
    member, prior = sweep.community[case.prior], case.priors[parameter]
    stated = parameter in member.on
    context = (
        sweep.evidence.context(parameter) if parameter in sweep.evidence.parameters else Context(parameter)
    )
    if (
        isinstance(prior, Flat)
        or (prior.support[0] < context.support[0])
        or (prior.support[1] > context.support[1])
    ):
        prior = _as_applied(case, parameter)
    row = {
        "prior": case.prior,
        "parameter": parameter,
        "definition": case.definitions[parameter],
        "distribution": format(prior),
        "source": member.source if stated else DEFAULT_SOURCE,
        **claim(prior, context, sweep.question.level, sweep.spec.ess_method),
        "weight": _weight(prior, updated_mixture(case, parameter), context),
    }
    mixed = _MIXTURE_WEIGHT if isinstance(prior, Mixture) and row["weight"] is not None else None
    return row | {
        "note": " ".join(filter(None, [member.note if stated else None, row["note"], mixed])) or None
    }


def _as_applied(case: Case, parameter: str) -> Distribution:
    """A prior as the model reads it: cut to the parameter's range, or Jeffreys' worked out."""
    try:
        return case.prior_fit[parameter] if parameter in case.prior_fit else case.priors[parameter]
    except NotAvailable:
        return case.priors[parameter]


def _weight(prior: Distribution, posterior: Distribution | None, context: Context) -> float | None:
    """The prior's share of the information, beside the trial's.

    A mixture's is that of its parts, as the data weight them: its own spread would say that it hardly counts.
    """
    if context.unit is None or context.size is None:
        return None
    if isinstance(prior, Mixture):
        if not isinstance(posterior, Mixture):
            return None
        shares = [_weight(*pair, context) for pair in zip(prior.parts, posterior.parts, strict=True)]
        known = [share for share in shares if share is not None]
        return float(floats(known) @ floats(posterior.weights)) if known == shares else None
    size = effective_sample_size(prior, context.unit).value
    return None if size is None else size / (size + context.size)


def updated_mixture(case: Case, parameter: str) -> Mixture | None:
    """The posterior of a mixture prior, if it keeps that prior's parts."""
    prior = case.priors[parameter]
    if not isinstance(prior, Mixture) or parameter not in case.fit:
        return None
    posterior = case.fit[parameter]
    return posterior if isinstance(posterior, Mixture) and posterior.names == prior.names else None


def _describe_fits(sweep: Sweep, findings: Findings) -> None:
    for case in sweep.cases:
        marginal = {"log_marginal": case.fit.log_marginal, "observations": case.fit.observations}
        findings.add(FIT, [case.tag | marginal | vars(case.fit.accuracy) | sweep.evidence.describe_fit(case)])
    unknown = dict.fromkeys(["log_marginal", "observations", "method", "error", "pareto_k"])
    for (prior, likelihood), reason in sweep.unavailable.items():
        findings.add(
            FIT, [{"prior": prior, "likelihood": likelihood, **unknown, "reliable": False, "note": reason}]
        )
    doubts: dict[str, list[str]] = {}
    for row in findings.rows(FIT, reliable=False):
        name = row["prior"] if len(sweep.likelihoods) == 1 else f"{row['prior']} with {row['likelihood']}"
        doubts.setdefault(row["note"] or "", []).append(f'"{name}"')
    for reason, names in doubts.items():
        findings.say(
            f"There is no reliable result under {wording.listing(names)}. {reason}".strip(), Part.WARNING
        )
    methods = wording.listing(list(dict.fromkeys(case.fit.accuracy.method for case in sweep.cases)))
    findings.describe_method(
        f"The analysis compared {wording.counted(len(sweep.community), 'prior')} under "
        f"{wording.counted(len(sweep.likelihoods), 'likelihood')}; the "
        f'primary analysis used the prior "{sweep.primary.prior}" '
        f'and the likelihood "{sweep.primary.likelihood}". Posteriors were computed by {methods}, and are '
        f"summarised by their medians and central {wording.given(100 * sweep.question.level)}% credible intervals."
    )
