"""The stage that justifies borrowing. Unless a prior borrows, it gives only the weights of mixtures."""

from counterprior.analysis.case import Case
from counterprior.analysis.ladder import NO_BORROWING
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution
from counterprior.distributions.parts import BorrowedMixture
from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings
from counterprior.priors.language import parsed
from counterprior.stages.borrowing.weights import add_exact_weights

_RECIPES = {"historical", "pooled", "robust", "biased", "normalised_power"}
# These are also how a sensitivity analysis tries an earlier result, so they count only in the primary prior.
_RECIPES_OF_A_PRIMARY = {"discount", "published"}


def borrow(sweep: Sweep, findings: Findings) -> None:
    named = sweep.spec.borrowing.priors
    for name in named or ():
        if name not in sweep.community:
            raise InputError(
                f'[borrowing] names the prior "{name}", but there is none. {suggestion(name, sweep.community)}'
            )
    if named is None:
        borrowing = [(case, name) for case in sweep.prior_cases for name in _borrowed(sweep, case)]
    else:
        cases = [case for name in named for case in sweep.prior_cases if case.prior == name]
        borrowing = [
            (case, name) for case in cases for name in _borrowed(sweep, case) or _likeliest(sweep, case)
        ]
    add_exact_weights(sweep, borrowing, findings)
    if borrowing:
        from counterprior.stages.borrowing.justification import justify

        justify(sweep, borrowing, findings)


def _borrowed(sweep: Sweep, case: Case) -> list[str]:
    """The parameters whose priors are on a ladder, or are built by a recipe that borrows."""
    is_rung = (
        "ladder" in parsed(sweep.spec.community or "default").calls and case.prior not in sweep.spec.priors
    )
    if is_rung:
        return [] if case.prior == NO_BORROWING else _likeliest(sweep, case)
    recipes = _RECIPES | _RECIPES_OF_A_PRIMARY if case is sweep.primary else _RECIPES
    return [
        name
        for name, stated in sweep.community[case.prior].on.items()
        if (
            isinstance(stated, BorrowedMixture)
            if isinstance(stated, Distribution)
            else parsed(case.definitions[name]).calls & recipes
        )
    ]


def _likeliest(sweep: Sweep, case: Case) -> list[str]:
    stated = list(sweep.community[case.prior].on)
    return ["control"] if "control" in stated else stated[:1]
