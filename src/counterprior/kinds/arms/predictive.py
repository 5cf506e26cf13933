"""The predictive probability that each arm will end by beating the control."""

from functools import partial

from counterprior.analysis.case import Case
from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.findings import Findings
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.models.base import prior_for
from counterprior.priors.language import parsed


def predict_success(sweep: ArmsSweep, findings: Findings) -> None:
    evidence, data, planned = sweep.evidence, sweep.evidence.data, sweep.evidence.keys.planned_per_arm
    if planned is None:
        return
    from counterprior.simulation.design.arms import Arm, BinaryArm, NormalArm, RateArm
    from counterprior.stages import predictive

    rule = predictive.final_criterion(sweep, sweep.question.better, evidence.margin or 0)
    if evidence.control is None:
        raise Ambiguous(
            "Which arm is the control? Success is against it, and the names do not say.",
            {f"the others against {arm}": f'--control "{arm}"' for arm in data.arms},
        )
    formula = parsed(sweep.likelihoods[sweep.primary.likelihood].model)
    plain = {"binary": "binomial", "count": "poisson", "continuous": "normal"}[data.outcome]
    name = formula.text.replace(" ", "").removesuffix("()")
    sds = data.sds if name == "separate_sds" else None
    if name not in (plain, "separate_sds"):
        raise InputError(
            f"planned_per_arm needs independent patients, with {plain}() as the first likelihood. Here that is "
            f"{formula.text}."
        )
    if data.outcome != "count" and planned != round(planned):
        raise InputError(f"planned_per_arm is {planned:g}, but must be a whole number of patients.")
    sizes = [float(rows.size.sum()) for rows in data.by_arm]
    for name, size in zip(data.arms, sizes, strict=True):
        if not size:
            raise InputError(f'planned_per_arm needs outcomes in every arm, and "{name}" has none.')
        predictive.require_more_planned(planned, size, f'arm "{name}"')
    means = data.outcome == "continuous"
    results = data.averages if means else [rows.y.sum() for rows in data.by_arm]

    def chance(pair: tuple[int, int], case: Case) -> float:
        arms: list[Arm] = []
        for place in pair:
            prior, size = prior_for(case.priors, evidence.arms[place]), sizes[place]
            counted = BinaryArm if data.outcome == "binary" else RateArm
            if means:
                sd = data.pooled_sd if sds is None else sds[place]
                if not sd > 0:
                    raise NotAvailable(f'Arm "{data.arms[place]}" has no SD to predict from.')
                arms.append(NormalArm(prior, sd / size**0.5))
            else:
                arms.append(counted(prior, size))
        seen = [sizes[place] for place in pair]
        return predictive.from_arms(arms, [results[place] for place in pair], seen, [planned] * 2, rule)

    control = data.arms.index(evidence.control)
    chances = {
        name: partial(chance, (place, control)) for place, name in enumerate(data.arms) if place != control
    }
    predictive.add_predictions(
        sweep, findings, f"With {planned:,g} in each arm at the end", chances, means=means
    )
