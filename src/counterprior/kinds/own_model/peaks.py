"""What the summary says of a posterior with several peaks."""

import numpy as np

from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Part, wording
from counterprior.kinds.own_model.evidence import OwnEvidence
from counterprior.models.general.peaks import SearchedModel

_WORTH_NAMING = 0.01  # of the posterior


def say_peaks(sweep: Sweep[OwnEvidence, SearchedModel], findings: Findings) -> None:
    case = sweep.primary
    if not case.fit.accuracy.reliable:
        return
    summits = [each for each in case.model.summits(case.priors) if each.share >= _WORTH_NAMING]
    if len(summits) < 2:
        return
    name = next(
        (
            name
            for name in sweep.evidence.reported(case.fit)
            if np.ptp([each.values[name] for each in summits]) > case.fit[name].sd
        ),
        sweep.evidence.parameters[0],
    )
    places = dict.fromkeys(wording.number(x, 2) for x in sorted(each.values[name] for each in summits))
    findings.say(
        f"The posterior has {len(summits)} separate peaks, with {name} near {wording.listing(list(places), 4)}, "
        "so a median or an interval may mislead.",
        Part.WARNING,
    )
    findings.withhold(
        None,
        "the data do not choose between the peaks",
        "Next, rule out by the priors or supports any peak that makes no sense.",
    )
