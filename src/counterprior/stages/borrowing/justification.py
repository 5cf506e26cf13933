"""Everything that an analysis says about the priors that borrow."""

from collections.abc import Sequence
from contextlib import suppress

from counterprior.analysis.case import Case
from counterprior.analysis.ladder import vague_part
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, Mixture
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, Status
from counterprior.findings.tables.borrowing import BORROWING, DISCOUNT, PRIOR_ALONE
from counterprior.findings.tables.core import MIXTURE_WEIGHTS
from counterprior.findings.tables.design import DESIGN_UNAVAILABLE
from counterprior.priors.approximation import stand_in_error
from counterprior.priors.robustness import PowerPrior, RobustPrior
from counterprior.stages.borrowing.as_designed import add_as_designed
from counterprior.stages.borrowing.degrees import Borrower, add_degrees, posterior_weights
from counterprior.stages.borrowing.observed import observed_on
from counterprior.stages.borrowing.sources import describe_sources
from counterprior.stages.borrowing.weights import add_weights
from counterprior.stages.borrowing.worth import add_worth, worth_sentence
from counterprior.stages.estimates import SUMMARIES, summary_columns

_LARGEST_STAND_IN_ERROR = 0.02
_SCHMIDLI = "Schmidli H, et al. Biometrics 2014;70:1023-1032."


def justify(sweep: Sweep, borrowing: Sequence[tuple[Case, str]], findings: Findings) -> None:
    """Each case and parameter gets its worth. The first of them is also varied, and taken as a design."""
    for case, parameter in borrowing:
        prior, context = case.priors[parameter], sweep.context(parameter)
        describe_sources(case.definitions[parameter], prior, context, findings)
        _check_stand_in(case, parameter, findings)
        observed = observed_on(sweep, case, parameter)
        applied = observed.admit(prior) if observed else prior
        add_worth(case.tag, applied, context, observed, sweep.spec.ess_method, findings)
        findings.add(PRIOR_ALONE, [_prior_alone(sweep, case, parameter, applied)])
        if isinstance(prior, PowerPrior | RobustPrior):
            _add_weights(_borrower(sweep, case, parameter), prior, findings)
    case, parameter = next((each for each in borrowing if each[0].priors[each[1]].proper), borrowing[0])
    findings.say(worth_sentence(findings.rows(BORROWING, **case.tag, parameter=parameter)[0]), Part.HANGS_ON)
    if not case.priors[parameter].proper:
        return
    borrower = _borrower(sweep, case, parameter)
    add_degrees(borrower, findings)
    findings.describe_method(
        f'Borrowing under "{case.prior}" was varied by mixing its informative prior on {parameter} with the vague '
        f"prior {borrower.prior.vague}, at weights from 0 to 1 and at several widths.",
        _SCHMIDLI,
    )
    try:
        add_as_designed(sweep, case, parameter, findings)
    except NotAvailable as reason:
        note = f"Operating characteristics are not given: {reason}"
        findings.add(DESIGN_UNAVAILABLE, [{"note": note, "status": Status.NOT_AVAILABLE}])


def _check_stand_in(case: Case, parameter: str, findings: Findings) -> None:
    """Warn when the data have taken the posterior further out than a fitted mixture follows the exact prior."""
    prior = case.priors[parameter]
    if not (isinstance(prior, Mixture) and parameter in case.fit):
        return
    if (error := stand_in_error(prior, case.fit[parameter])) > _LARGEST_STAND_IN_ERROR:
        remedy = "use robust() so that the prior can give way"
        if isinstance(prior, RobustPrior):
            remedy = "give the vague part more width or weight"
        if "parts" in case.definitions[parameter]:
            remedy += ", or allow more parts"
        findings.warn(
            f'Under "{case.prior}", the data lie so far into the tail of the prior on {parameter} that the mixture '
            f"which stands for it no longer follows it: probabilities may be out by {error:.1g}. Report the "
            f"conflict, and {remedy}."
        )


def _borrower(sweep: Sweep, case: Case, parameter: str) -> Borrower:
    prior = case.priors[parameter]
    if isinstance(prior, RobustPrior):
        return Borrower(sweep, case, parameter, prior, stated=True)
    vague = vague_part(prior, sweep.context(parameter))
    return Borrower(sweep, case, parameter, RobustPrior(prior, vague, 0), stated=False)


def _prior_alone(sweep: Sweep, case: Case, parameter: str, prior: Distribution) -> Row:
    """The estimate before the new data and, for a prior on what the conclusion is about, its probability."""
    row: Row = {**case.tag, "quantity": parameter, "probability": None, "note": None}
    if not prior.proper:
        return row | dict.fromkeys(SUMMARIES) | {"note": "An improper prior gives no estimate."}
    if sweep.conclusion is not None and parameter not in ("treatment", "control"):
        with suppress(NotAvailable, InputError):
            row["probability"] = sweep.probability(case.prior_fit, sweep.conclusion)
    return row | summary_columns(prior, sweep.question.level)


def _add_weights(borrower: Borrower, prior: Mixture, findings: Findings) -> None:
    """What the data made of a robust prior's parts, or of a power prior's discount."""
    tag, case = borrower.tag, borrower.case
    if isinstance(prior, RobustPrior) and findings.rows(MIXTURE_WEIGHTS, **tag):
        return
    after = posterior_weights(borrower.fit, prior, case.fit, borrower.parameter)
    if isinstance(prior, PowerPrior):
        findings.add(
            DISCOUNT,
            [tag | {"prior_mean": prior.discount_prior.mean, "posterior_mean": after @ prior.discounts}],
        )
    else:
        add_weights(case, borrower.parameter, prior, after, findings)
