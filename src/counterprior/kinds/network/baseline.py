"""Read the risk on the reference: a number, a distribution, or a baseline model of earlier arms."""

from counterprior.distributions import Distribution, restrict
from counterprior.distributions.base import UNIT
from counterprior.errors import InputError, located
from counterprior.inputs.files import Files
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import resolve

_MOST_OUTSIDE = 0.025  # of a distribution may be cut off at 0 and 1


def read_baseline_risk(
    stated: float | str, reference: str, files: Files, warnings: list[str]
) -> float | Distribution:
    """From a table of several treatments, `historical` takes the arms on the reference."""
    if not isinstance(stated, str):
        return stated
    context = Context(
        f"arm[{reference}]", support=UNIT, unit=Unit("patients", "binomial"), files=files, warnings=warnings
    )
    with located("baseline_risk"):
        risk = resolve(stated, context)
        if not risk.proper or risk.cdf(0.0) + risk.sf(1.0) > _MOST_OUTSIDE:
            raise InputError(
                f"{stated} is not a distribution of risks between 0 and 1. Give one such as beta(20, 80), or "
                "beta(lower=0.13, upper=0.28) for a 95% interval."
            )
        return restrict(risk, UNIT)
