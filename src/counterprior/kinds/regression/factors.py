"""A data frame's factors as the key `levels`, so that the analysis file repeats what the frame said."""

import re
from collections.abc import Mapping
from typing import Any

from counterprior.errors import located
from counterprior.inputs.factors import StatedFactor
from counterprior.inputs.tabular.cells import as_cell, text_of
from counterprior.inputs.tabular.labels import means_no_value
from counterprior.inputs.tabular.names import key
from counterprior.kinds.regression.reading import MAY_HOLD_ARMS, TREATMENTS
from counterprior.models.regression.formula import ModelFormula, parse_formula


def with_factors(evidence: dict[str, Any], factors: Mapping[str, StatedFactor]) -> dict[str, Any]:
    """An ordered outcome keeps its order, and a covariate its base level. No order says which arm is the control."""
    stated, text = evidence.get("levels") or {}, evidence.get("formula")
    if not isinstance(text, str) or not isinstance(stated, Mapping):
        return evidence
    with located("formula"):
        model = parse_formula(text)
    codes = evidence.get("missing")
    missing = {text_of(as_cell(code)) for code in (codes if isinstance(codes, list | tuple) else [codes])}
    by_key = {key(name): factor for name, factor in factors.items() if key(name) not in map(key, stated)}
    levels = {}
    for variable in (model.outcome, *model.predictor.variables):
        name = key(variable.name)
        if variable.expression or not (factor := by_key.get(name)):
            continue
        used = [each for each in factor.levels if each not in missing]
        if variable is model.outcome:
            if factor.ordered and len(used) > 2 and not any(map(means_no_value, used)):
                levels[variable.name] = used
        elif (factor.numbered or factor.arranged) and used and not _holds_arms(name, evidence, model):
            levels[variable.name] = used[:1]
    return evidence | {"levels": levels | dict(stated)} if levels else evidence


def _holds_arms(name: str, evidence: Mapping[str, Any], model: ModelFormula) -> bool:
    if treatment := evidence.get("treatment"):
        return name == key(str(treatment))
    names = [key(each.name) for each in model.predictor.variables]
    plain = [each for each in TREATMENTS if each in names]
    return name == plain[0] if plain else re.fullmatch(MAY_HOLD_ARMS, name) is not None
