"""A simulated design's verdict: whether its error rates survive data that are not as planned."""

from collections.abc import Sequence

from counterprior.findings import Findings, Part, wording
from counterprior.findings.summary import Sentence
from counterprior.stages.design.summary import USUAL_ERROR


def give_simulated_verdict(
    findings: Findings,
    under: str,
    tried: Sequence[str],
    broken: Sequence[str],
    unsure: bool,
    sound: Sequence[str],
    limit: float,
    *,
    high: bool,
) -> None:
    """Of the primary analysis, which `under` names. `broken` says how it fails; the `sound` analyses never do.

    `high` says that the error as planned is above the usual level, and that no limit was stated to accept it.
    """
    if broken:
        verdict = " ".join(["The design does not hold.", *broken])
        advice = (
            f"Next, consider {wording.listing(sound, most=2, joiner='or')}, which stayed within the limits."
            if sound
            else "Next, change the rules, size or analysis, and simulate again."
        )
    elif high:
        verdict = (
            f"Whether the design holds{under} is not established: its family-wise error is above "
            f"{100 * USUAL_ERROR:g}% even as planned."
        )
        advice = "Next, make the rules for success stricter, or state the acceptable_error."
    elif not tried:
        verdict = "Whether the error rates survive data that are not as planned was not tried."
        advice = "Next, add [departures], such as a time trend."
    elif unsure:
        verdict = (
            f"Whether the design holds{under} is not established: a rate is within Monte Carlo error of "
            "its limit."
        )
        advice = "Next, simulate more trials."
    else:
        verdict = (
            f"With {wording.listing(tried, joiner='or')} as tried, the family-wise error{under} stays "
            f"below {wording.percent(limit)}."
        )
        advice = "Next, check that the scenarios and departures cover all that is plausible."
    findings.sentences += [Sentence(verdict, Part.SURVIVES), Sentence(advice, Part.NEXT)]
