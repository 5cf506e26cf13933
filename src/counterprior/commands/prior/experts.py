"""The fits to a table of experts' judgements, and the feedback to show them."""

from dataclasses import replace

import numpy as np

from counterprior.analysis.experts import Expert, ExpertsSpec, read_experts, with_pools
from counterprior.commands.prior.subjects import Subject
from counterprior.commands.prior.tables import ELICITATION, FEEDBACK
from counterprior.distributions import Distribution
from counterprior.findings import Findings
from counterprior.numerics.arrays import Array
from counterprior.priors.experts import fit_in_context

_FEEDBACK_PROBABILITIES = (0.01, 0.1, 0.9, 0.99)


def describe_experts(spec: ExpertsSpec, subject: Subject, findings: Findings) -> dict[str, Distribution]:
    """Add the `elicitation` and `feedback` tables, whose values are as the experts gave them."""
    experts = read_experts(spec, subject.context)
    quiet = replace(subject.context, warnings=[])
    for name, expert in experts.items():
        judgements = expert.judgements
        for family in judgements.suited():
            fit = fit_in_context(quiet, family, judgements)
            row = {
                "expert": name,
                "family": family,
                "distribution": format(fit.standard, ".6g"),
                "ssq": fit.squared_error,
            }
            findings.add(ELICITATION, [row | fit.parameters | {"chosen": family == expert.fit.family}])
        stated = dict(zip(judgements.probabilities.tolist(), judgements.values.tolist(), strict=True))
        for each in sorted({*stated, *_FEEDBACK_PROBABILITIES}):
            quantile = {"stated": stated.get(each), "fitted": expert.fit.distribution.quantile(each)}
            findings.add(FEEDBACK, [{"expert": name, "probability": each, **quantile}])
    findings.defer("elicited", lambda: {name: _curve(expert) for name, expert in experts.items()})
    findings.describe_method(
        "Each family was fitted to each expert's judgements by least squares on the probability scale."
    )
    return with_pools(experts)


def _curve(expert: Expert) -> dict[str, Array]:
    probabilities = np.linspace(0.005, 0.995, 199)
    stated = {
        "stated_values": expert.judgements.values,
        "stated_probabilities": expert.judgements.probabilities,
    }
    return {
        "values": expert.fit.distribution.quantile(probabilities),
        "probabilities": probabilities,
        **stated,
    }
