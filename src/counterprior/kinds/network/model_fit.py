"""Each data point's deviance and leverage, and common against random effects, under the primary prior."""

from collections.abc import Iterator

import numpy as np

from counterprior.findings import Findings, Part, Row
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkCase, NetworkSweep, fit_of
from counterprior.kinds.network.inconsistency import DIC_GAP


def add_model_fit(sweep: NetworkSweep, findings: Findings) -> None:
    cases = [case for case in sweep.likelihood_cases if case.fit.accuracy.reliable]
    for case in cases:
        findings.add(tables.LEVERAGE, _points(case))
    for random in (case for case in cases if "tau" in case.fit):
        for common in (case for case in cases if "tau" not in case.fit):
            if np.array_equal(common.model.trials.outcome.variance, random.model.trials.outcome.variance):
                _say_which_fits(fit_of(random).deviance.dic, fit_of(common).deviance.dic, findings)
                return


def _points(case: NetworkCase) -> Iterator[Row]:
    """A row for each arm, or one for a study of contrasts, with their average."""
    model, fit = case.model, fit_of(case)
    trials, arms, deviance = model.trials, model.design.arms, fit.deviance
    for study in fit.studies_used.tolist():
        own, row = np.flatnonzero(arms.study == study), case.tag | {"study": trials.studies[study]}
        if trials.as_contrasts[study]:
            by_rank = sorted(own, key=lambda arm: model.design.ranked.index(int(trials.treatment[arm])))
            parts = (
                (values[own].sum() - 1) / (len(own) - 1) for values in (deviance.by_arm, deviance.leverage)
            )
            yield row | _point(None, deviance.above[by_rank[-1]] - deviance.above[by_rank[0]], *parts)
            continue
        for arm in own:
            name = trials.treatments[trials.treatment[arm]]
            yield row | _point(name, deviance.above[arm], deviance.by_arm[arm], deviance.leverage[arm])


def _point(treatment: str | None, above: float, deviance: float, leverage: float) -> Row:
    residual = np.copysign(np.sqrt(max(deviance, 0)), above)
    return {"treatment": treatment, "deviance": deviance, "residual": residual, "leverage": leverage}


def _say_which_fits(random: float, common: float, findings: Findings) -> None:
    if abs(random - common) < DIC_GAP:
        verdict = "Random effects and a common effect fit about equally well"
    elif random < common:
        verdict = "Random effects fit better than a common effect"
    else:
        verdict = "Random effects fit less well than a common effect"
    findings.say(f"{verdict} (DIC {random:,.1f} against {common:,.1f}).", Part.DETAIL)
