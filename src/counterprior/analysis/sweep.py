"""Fit every prior under every likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, Generic

from typing_extensions import TypeVar

from counterprior import progress
from counterprior.analysis.case import AnyModel, Case, Dials
from counterprior.analysis.communities import gather_community
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.distributions import Distribution
from counterprior.errors import InputError, NotAvailable, located
from counterprior.formulas import Formula
from counterprior.models import derived
from counterprior.models.base import Fit, Likelihood, fit_again
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.context import Context
from counterprior.priors.drawn import with_distributions
from counterprior.priors.language import PriorLike, parsed, resolve, text_of

AnyEvidence = TypeVar("AnyEvidence", bound=Evidence, default=Evidence, covariant=True)


class Sweep(Generic[AnyEvidence, AnyModel]):
    """`cases` holds all priors under the primary likelihood, then under the next; `primary` is the first.

    A kind's own stages take a `Sweep[ItsEvidence, ItsModel]`.
    """

    def __init__(self, evidence: AnyEvidence) -> None:
        self.evidence, self.spec, self.question = evidence, evidence.spec, evidence.question
        self.dials: Dials = {name: floats(dial.value) for name, dial in self.spec.dials.items()}
        self.community = gather_community(evidence)
        self.likelihoods = self.spec.likelihoods or evidence.default_likelihoods()
        self.quantities: dict[str, Formula] = {}
        for name, text in self.spec.quantities.items():
            with located(f'quantity "{name}"'):
                self.quantities[name] = with_distributions(name, text).substitute(self.quantities)
        self._models: dict[str, tuple[Likelihood, Any]] = {}
        self._resolved: dict[tuple[str, str], Distribution] = {}
        self.cases: list[Case[AnyModel]] = []
        self.unavailable: dict[tuple[str, str], str] = {}
        for likelihood, prior in progress.track(list(product(self.likelihoods, self.community)), "Fitting"):
            try:
                self.cases.append(self._case(prior, likelihood, self.dials))
            except NotAvailable as reason:
                if not self.cases:
                    raise
                self.unavailable[prior, likelihood] = str(reason)
        self.primary = self.cases[0]
        self._require_distinct_names()

    @property
    def prior_cases(self) -> list[Case[AnyModel]]:
        """Every prior, with the likelihood held at the primary."""
        return [case for case in self.cases if case.likelihood == self.primary.likelihood]

    @property
    def likelihood_cases(self) -> list[Case[AnyModel]]:
        """Every likelihood, with the prior held at the primary."""
        return [case for case in self.cases if case.prior == self.primary.prior]

    @cached_property
    def conclusion(self) -> Formula | None:
        """The statement that holds when its probability is at least `question.certainty`."""
        text = self.question.conclusion or self.evidence.default_conclusion()
        with located("conclusion"):
            return self.formula(text) if text else None

    def formula(self, text: str) -> Formula:
        """A formula in which the names of derived quantities stand for their definitions."""
        return parsed(text).substitute(self.quantities)

    def read(self, fit: Fit, name: str, dials: Dials | None = None) -> Distribution:
        """A quantity of the fit, or a derived one."""
        if name not in self.quantities:
            return fit[name]
        with located(f'quantity "{name}"'):
            return derived.quantity(fit, self.quantities[name], dials or self.dials)

    def probability(self, fit: Fit, statement: Formula, dials: Dials | None = None) -> Array:
        return derived.probability(fit, statement, dials or self.dials)

    def context(self, parameter: str, dials: Dials | None = None) -> Context:
        shared = {"files": self.evidence.files, "warnings": self.evidence.warnings}
        return replace(self.evidence.context(parameter), dials=dials or self.dials, **shared)  # type: ignore[arg-type]

    def dials_in(self, case: Case, *formulas: Formula | None) -> Sequence[str]:
        """The dials that the case's priors and likelihood, or any of `formulas`, depend on."""
        stated = [
            prior for prior in self.community[case.prior].on.values() if not isinstance(prior, Distribution)
        ]
        texts = [*map(text_of, stated), self.likelihoods[case.likelihood].model]
        texts += self.evidence.settings().values()
        used = {name for formula in (*map(parsed, texts), *formulas) if formula for name in formula.names}
        return [name for name in self.dials if name in used]

    def refit(self, case: Case[AnyModel], dials: Dials) -> Case[AnyModel]:
        """The case with some dials moved. Their values may be arrays if the model is one that `Batches`."""
        moved = {**self.dials, **{name: floats(value) for name, value in dials.items()}}
        if not dials.keys() & set(self.dials_in(case)):
            return replace(case, dials=moved)
        return self._case(case.prior, case.likelihood, moved)

    def _case(self, prior: str, likelihood: str, dials: Dials) -> Case[AnyModel]:
        with located(f'likelihood "{likelihood}"'):
            form, model = self._model(likelihood, dials)
        model = self.evidence.model_under(prior, likelihood, model)
        stated = self.community[prior].on
        defaults = self.evidence.default_priors([*stated, *form.priors], form)
        chosen: dict[str, PriorLike] = stated | {
            name: text for name, text in defaults.items() if name not in stated and name not in form.priors
        }
        priors = {}
        for parameter, each in chosen.items():
            with located(f'prior "{prior}" on {parameter}'):
                priors[parameter] = self._resolve(parameter, each, dials)
        priors |= form.priors
        definitions = {name: text_of(chosen.get(name, priors[name])) for name in priors}
        first = next((case.fit for case in self.cases if case.model is model), None)
        with located(f'prior "{prior}"'):
            return Case(prior, likelihood, definitions, priors, model, fit_again(model, first, priors), dials)

    def _model(self, name: str, dials: Dials) -> tuple[Likelihood, Any]:
        text = self.likelihoods[name].model
        settings = self.evidence.settings()
        steady = all(self._is_steady(each, dials) for each in (text, *settings.values()))
        if steady and name in self._models:
            return self._models[name]
        form = read_likelihood(text, dials)
        shared = {key: parsed(each).numbers(dials) for key, each in settings.items()}
        form = replace(form, settings={**form.settings, **shared})
        built = form, self.evidence.model(form)
        return self._models.setdefault(name, built) if steady else built

    def _resolve(self, parameter: str, prior: PriorLike, dials: Dials) -> Distribution:
        if isinstance(prior, Distribution):
            return prior
        key = parameter, text_of(prior)
        if not self._is_steady(key[1], dials):
            return resolve(prior, self.context(parameter, dials))
        if key not in self._resolved:
            self._resolved[key] = resolve(prior, self.context(parameter))
        return self._resolved[key]

    def _is_steady(self, text: str, dials: Dials) -> bool:
        """Whether no dial that the formula uses has been moved."""
        return all(dials.get(name) is self.dials.get(name) for name in parsed(text).names)

    def _require_distinct_names(self) -> None:
        for name in (*self.quantities, *self.dials):
            if name in self.primary.fit or (name in self.quantities and name in self.dials):
                raise InputError(
                    f'"{name}" already names a quantity. Give the dial or derived quantity another name.'
                )
