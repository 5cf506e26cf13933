"""A data frame's numbered factors as `factor(…)`, so that the analysis file repeats what the frame said."""

import re
from collections.abc import Mapping
from typing import Any

from counterprior.inputs.factors import StatedFactor
from counterprior.inputs.tabular.names import key
from counterprior.models.regression.formula import as_term


def with_factors(evidence: dict[str, Any], factors: Mapping[str, StatedFactor]) -> dict[str, Any]:
    given = evidence.get("covariates")
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(each, str) for each in names):
        return evidence
    numbered = {key(name): f"factor({as_term(name)})" for name, factor in factors.items() if factor.numbered}
    parts = [part for each in names for part in re.split(r"[,+](?![^(\[]*[)\]])", each)]
    if numbered.keys().isdisjoint(map(key, parts)):
        return evidence
    return evidence | {"covariates": [numbered.get(key(part), part.strip()) for part in parts]}
