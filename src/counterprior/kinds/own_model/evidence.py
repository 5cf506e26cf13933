"""What a model of the user's own supplies to an analysis."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.distributions.base import interval_of
from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings, Label, Table, wording
from counterprior.findings.table import texts
from counterprior.inputs.files import Files
from counterprior.kinds.own_model.function import LogLikelihood, checked_width, terms
from counterprior.models.base import Fit, Likelihood, family_of
from counterprior.models.general import Parameter
from counterprior.models.general.peaks import SearchedModel
from counterprior.options import Option
from counterprior.priors.context import Context
from counterprior.priors.language import parsed

EVIDENCE = Table("evidence", "What was read", texts(read_as="The model, in words"))

_SUPPORTS = {"real": (-math.inf, math.inf), "positive": (0, math.inf), "probability": (0, 1)}
_LOG_LIKELIHOOD = Option(
    "A function of the parameters by name, each a column of draws shaped (draw, 1). It gives the log likelihood, "
    "shaped (draw, observation) or (draw,). To compare several, give them by name; the first is the primary.",
    positional=True,
    accepts=LogLikelihood | Mapping[str, LogLikelihood],
)
_PARAMETERS = Option(
    'Each one\'s support: "real", "positive", "probability" or (lower, upper). The main one comes first.',
    positional=True,
    accepts=Mapping[str, str | tuple[float, float]],
)
Bound = Annotated[float, Field(allow_inf_nan=True)]


class OwnKeys(Keys):
    """Check a model of your own, from its parameters, their priors and a vectorised log likelihood.

    The first prior covers every parameter. Each later one names only what it changes.

    >>> import counterprior, numpy as np
    >>> result = counterprior.own_model(
    ...     lambda p: 3 * np.log(p["risk"]) + 17 * np.log(1 - p["risk"]),
    ...     {"risk": "probability"},
    ...     priors={"Uniform": "beta(1, 1)", "Hopeful": "beta(1, 9)"},
    ... )
    >>> result.table("posterior")["mean"].round(2).tolist()
    [0.18, 0.13]
    """

    log_likelihood: Annotated[Any, _LOG_LIKELIHOOD]
    parameters: Annotated[dict[str, str | list[Bound]], Field(min_length=1), _PARAMETERS]
    titles: Annotated[
        dict[str, str] | None, Option("What reports call parameters and derived quantities.")
    ] = None


class OwnEvidence(Evidence):
    title = "A model of your own"
    confidential = True
    keys: OwnKeys

    def __init__(self, keys: OwnKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        given = keys.log_likelihood
        self.functions: dict[str, LogLikelihood] = (
            dict(given) if isinstance(given, Mapping) else {"Own": given}
        )
        if not self.functions or not all(map(callable, self.functions.values())):
            raise InputError("log_likelihood must be a Python function, or several by name.")
        if spec.likelihoods:
            raise InputError(
                "to compare likelihoods of your own, give log_likelihood several functions by name."
            )
        for key in "better", "meaningful", "target", "margin", "baseline_risk":
            if getattr(spec.question, key) is not None:
                raise InputError(
                    f'a model of your own has no use for {key}. State a conclusion, such as "b < 0".'
                )
        self.bounds = {name: _bounds(name, support) for name, support in keys.parameters.items()}
        for name in keys.titles or ():
            if name not in (known := [*self.bounds, *spec.quantities]):
                raise InputError(f'titles: there is no quantity "{name}". {suggestion(name, known)}')

    @property
    def parameters(self) -> Sequence[str]:
        return list(self.bounds)

    def context(self, parameter: str) -> Context:
        name = (
            parameter
            if parameter in self.bounds
            else next(n for n in self.bounds if family_of(n) == parameter)
        )
        return Context(parameter, support=interval_of(*self.bounds[name]))

    def default_community(self) -> dict[str, PriorSpec]:
        raise InputError("nothing shows the scale of your parameters, so each needs a prior. Give priors.")

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        members: dict[str, PriorSpec] = {}
        for name, member in super().community(stated).items():
            on = {
                self.parameters[0] if key == MAIN_PARAMETER else key: each for key, each in member.on.items()
            }
            primary = next(iter(members.values())).on if members else {}
            kept = {key: each for key, each in primary.items() if family_of(key) not in on}
            members[name] = member.model_copy(update={"on": kept | on})
        return members

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return {
            name: LikelihoodSpec(model=f"own({number})", source="A function of the analyst's own")
            for number, name in enumerate(self.functions, 1)
        }

    def model(self, likelihood: Likelihood) -> SearchedModel:
        name, function = list(self.functions.items())[int(likelihood.settings["number"]) - 1]
        width = checked_width(function, self.bounds)
        return SearchedModel(
            [Parameter(each, *bounds) for each, bounds in self.bounds.items()],
            lambda draws: terms(function, draws).sum(axis=1),
            width=width,
            # The functions may leave out different constants, so marginal likelihoods compare only the priors.
            observations=name,
        )

    def reported(self, fit: Fit) -> Sequence[str]:
        asked = self.question.conclusion and parsed(self.question.conclusion).names
        return sorted(self.bounds, key=lambda name: name not in (asked or ()))

    def labels(self) -> Mapping[str, Label]:
        return {name: Label(title) for name, title in (self.keys.titles or {}).items()}

    def describe(self, findings: Findings) -> None:
        words = f"a model of the analyst's own, of {wording.listing(self.parameters)}"
        findings.add(EVIDENCE, [{"read_as": words}])
        findings.describe_method(f"The analysis used {words}.")


def _bounds(name: str, support: str | Sequence[float]) -> tuple[float, float]:
    bounds = _SUPPORTS.get(support, ()) if isinstance(support, str) else support
    if len(bounds) != 2 or not bounds[0] < bounds[1]:
        raise InputError(
            f'the support of "{name}" is {support!r}. Give "real", "positive", "probability" or (lower, upper); '
            "its prior goes in priors."
        )
    return bounds[0], bounds[1]
