"""Point out a flat prior that is not as harmless as it looks."""

from collections.abc import Mapping

from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Beta, Gamma
from counterprior.findings import Findings, Part, wording
from counterprior.models.observed import Binomial, Observed, Poisson

_FLAT = (Beta(1, 1), Gamma(1, 0))
_RARE_RISK = 0.15
_NOTICEABLE_PULL = 1.1
_ONE_ARM_ONLY = (
    " The treatment arm gains no such event, so the ratio comes out too low; "
    "leave it out, and the default treats the arms alike."
)


def say_flat_prior_pull(sweep: Sweep, findings: Findings, arms: Mapping[str, Observed]) -> None:
    """A flat prior on a risk or a rate adds one event, which matters when there are only a few."""
    for name, observed in arms.items():
        if not isinstance(observed, Binomial | Poisson) or (
            isinstance(observed, Binomial) and observed.estimate > _RARE_RISK
        ):
            continue
        for case in sweep.prior_cases:
            if name not in case.priors or observed.admit(case.priors[name]) not in _FLAT:
                continue
            if (mean := float(case.fit[name].mean)) > _NOTICEABLE_PULL * observed.estimate:
                label = findings.label(name)
                lopsided = _ONE_ARM_ONLY if "ratio" in case.fit and "effect" in case.priors else ""
                findings.say(
                    f'The flat prior on {name} in "{case.prior}" is not neutral for so '
                    "rare an event: it adds one event, and pulls the mean "
                    f"{label.title.lower()} up from the observed {wording.amount(float(observed.estimate), label)} to "
                    f"{wording.amount(mean, label)}.{lopsided}",
                    Part.WARNING if lopsided else Part.HANGS_ON,
                )
                return
