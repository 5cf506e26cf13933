"""Draws in an analysis: which priors the fit used, and which variables to report."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from counterprior.analysis.evidence import Evidence
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.distributions import Distribution
from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.findings import Findings, wording
from counterprior.inputs.draws.terms import bracketed
from counterprior.inputs.files import Files
from counterprior.kinds.draws.description import describe_draws
from counterprior.kinds.draws.effect import settle_effect
from counterprior.kinds.draws.keys import DrawsKeys
from counterprior.kinds.draws.loading import build_model, listed, load_draws
from counterprior.kinds.draws.other_fits import AS_FITTED, OtherFits, with_main_fit
from counterprior.kinds.draws.scales import Scales
from counterprior.models.base import Fit, Likelihood, Model, Priors, family_of
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.fitted import by_variable, require_fitted, saved_terms, verdicts
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Context
from counterprior.priors.language import PriorLike, parsed, resolve, text_of


class DrawsEvidence(Evidence):
    """The primary prior is always the one that the fit used, since every other is reached from it."""

    confidential = True

    keys: DrawsKeys

    def __init__(self, keys: DrawsKeys, spec: Spec, files: Files) -> None:
        keys, spec, self._fitted_name = with_main_fit(keys, spec)
        super().__init__(keys, spec, files)
        _refuse_unused(spec)
        loaded = load_draws(self.keys, files, spec.seed)
        self._saved = loaded.saved
        self.warnings += self._saved.notes
        self._warn_of_lower_levels()
        self.chosen = list(
            dict.fromkeys(
                name
                for text in listed(self.keys.variables)
                if text not in spec.quantities  # which are always reported
                for name in self._matching(text)
            )
        )
        self._scales = Scales(self._saved, self.keys.scales)
        for name in self.keys.scales:
            if not (self._saved.members(name) or name in spec.quantities):
                raise InputError(f'scales: there is no "{name}" among the draws. {self._nearest(name)}')
        self._effect = settle_effect(
            self.question, self._effect_names(), self._saved, self._scales, spec.quantities
        )
        if self._effect:
            self.comparison, self.direction = self._effect.comparison, self._effect.comparison.direction
        self._require_clear_priors()
        self._stated: dict[str, PriorLike] = {**loaded.priors, **self.keys.fitted_priors}
        self._first_is_fitted = self._is_first_fitted()
        if self._first_is_fitted:
            self._stated |= next(iter(spec.priors.values())).on
        with located("the priors of the fit"):
            fitted = self._resolved(self._stated)
            self._model = build_model(loaded, fitted, self.keys)
        claimed = [key for key in fitted if key not in loaded.priors or key in self.keys.fitted_priors]
        require_fitted(self._saved, {key: fitted[key] for key in claimed})
        self._others = OtherFits(self._model, spec, keys, files, self._resolved, self._needed())
        self.warnings += self._others.notes

    @property
    def title(self) -> str:
        return "Sensitivity of a fitted model"

    @property
    def parameters(self) -> Sequence[str]:
        return self._saved.names

    def require_parameter(self, name: str) -> None:
        if name == MAIN_PARAMETER and not self._saved.members(name):
            raise InputError(
                f'say which variable this prior is for, as in "{self.parameters[0]} = normal(0, 1)".'
            )
        if not self._saved.members(name):
            raise InputError(f'there is no variable "{name}" to put a prior on. {self._nearest(name)}')

    def context(self, parameter: str) -> Context:
        return self._scales.context(Context(parameter, better=self.direction))

    def default_community(self) -> dict[str, PriorSpec]:
        return {
            AS_FITTED: PriorSpec.model_validate(
                {"on": self._stated, "source": "The priors that the fit used"}
            )
        }

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        first = next(iter(self.spec.priors), None) if self._first_is_fitted else None
        stated = {name: member if name == first else _with_note(member) for name, member in stated.items()}
        if self._first_is_fitted:
            return stated
        if AS_FITTED in self.spec.priors:
            raise InputError(f'the prior "{AS_FITTED}" must come first, and be the one that the fit used.')
        return self.default_community() | (stated or self._margin_priors())

    def _margin_priors(self) -> dict[str, PriorSpec]:
        """The two who disagree about non-inferiority, where the effect's own prior is known and can be replaced."""
        if not (effect := self._effect) or self._stated.keys().isdisjoint(
            {effect.name, family_of(effect.name)}
        ):
            return {}
        family = "log_" if effect.scale == "ratio" else ""
        return {
            name: _with_note(PriorSpec.model_validate({"on": {effect.name: family + text}, "source": source}))
            for name, (text, source) in effect.comparison.margin_priors().items()
        }

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return {AS_FITTED: LikelihoodSpec(model="as_fitted()", source="The likelihood that the fit used")}

    def model(self, likelihood: Likelihood) -> DrawsModel:
        if likelihood.name != "as_fitted":
            raise InputError(
                "draws have only the likelihood that they were fitted with. Another needs a new fit: give its "
                'draws as files, as in --likelihood "Log-normal: files = log_normal_*.csv".'
            )
        return self._model

    def model_under(self, prior: str, likelihood: str, model: Model) -> DrawsModel:
        return self._others.model(prior, likelihood)

    def _needed(self) -> list[str]:
        """The variables that every fit must have, since the question is about them."""
        texts = [*self.spec.quantities.values(), *self.question.probabilities, self.question.conclusion]
        used = [name for text in filter(None, texts) for name in parsed(text).names]
        return [name for name in (*self.headline(self._model.fit({})), *used) if name in self._saved.rows]

    def reported(self, fit: Fit) -> Sequence[str]:
        names, main = [name for name in self.chosen if name in fit] or fit.names, self._main
        return list(dict.fromkeys([*main, *names])) if main else names

    def headline(self, fit: Fit) -> Sequence[str]:
        """The effect, or the first variable asked for, or else the first whose prior is varied."""
        varied = [key for member in self.spec.priors.values() for key in member.on]
        return (self._main or self.chosen or (self._saved.members(varied[0]) if varied else []))[:1]

    def statements(self) -> Mapping[str, str]:
        return self._effect.comparison.statements(self._effect.reported) if self._effect else {}

    def subject(self) -> str | None:
        """Draws do not name their arms, but the variable that was taken as the effect is known."""
        return f"The effect is {self._effect.reported}" if self._effect else None

    def marks(self) -> Mapping[str, float]:
        return self._effect.marks() if self._effect and self._main else {}

    @property
    def _main(self) -> list[str]:
        """The effect, if it is one of the draws' own variables."""
        return [self._effect.name] if self._effect and self._effect.name in self._saved.rows else []

    def _effect_names(self) -> Sequence[str]:
        """What may be the effect: the first of `variables`, or the one that a conclusion or a scale singles out."""
        for first in listed(self.keys.variables)[:1]:
            return [first] if first in self.spec.quantities else self._matching(first)
        with located("conclusion"):
            concluded = parsed(self.question.conclusion).names if self.question.conclusion else ()
        for named in concluded, self.keys.scales:
            found = [name for name in named if name in self._saved.rows or name in self.spec.quantities]
            if len(found) == 1:
                return found
        return self._saved.names

    def describe(self, findings: Findings) -> None:
        describe_draws(self._model, findings)
        self._others.describe(findings)

    def _warn_of_lower_levels(self) -> None:
        """ArviZ's log_prior holds every free variable, and nothing in it says which are at the top."""
        density = self._saved.log_prior
        if (
            density
            and len(density.parameters) > 1
            and self.keys.prior_terms is None
            and not self.keys.objects.model
        ):
            arrays = [name for name in density.parameters if len(self._saved.members(name)) > 1]
            if arrays:
                self.warnings.append(
                    f"Every saved log-prior term was scaled, including {wording.listing(arrays)}. A lower level of a "
                    "hierarchy should not be: name the top-level priors in prior_terms (--prior-terms), or from "
                    "Python give the PyMC model."
                )

    def _matching(self, text: str) -> Sequence[str]:
        found = self._saved.members(text) or self._saved.members(bracketed(text.replace(", ", ",")))
        if not found and "*" in text:
            found = [name for name in self._saved.names if fnmatchcase(name, text.replace("[", "[[]"))]
        if not found:
            raise InputError(f'variables: there is no "{text}" among the draws. {self._nearest(text)}')
        return found

    def _nearest(self, name: str) -> str:
        elements = self._saved.families.get(name.partition("[")[0])
        if elements and "[" in elements[0]:
            return f'Its elements run from "{elements[0]}" to "{elements[-1]}".'
        return suggestion(name, self._saved.families)

    def _resolved(self, priors: Mapping[str, PriorLike]) -> Priors:
        resolved = {}
        for key, prior in priors.items():
            self.require_parameter(key)
            with located(key):
                resolved[key] = (
                    prior
                    if isinstance(prior, Distribution)
                    else resolve(prior, self._scales.context(self._plain(key)))
                )
        return resolved

    def _plain(self, parameter: str) -> Context:
        """The parameter's context before its scale is known."""
        dials = {name: floats(dial.value) for name, dial in self.spec.dials.items()}
        return Context(parameter, better=self.direction, dials=dials, files=self.files)

    def _require_clear_priors(self) -> None:
        """Every prior is on a variable, and on one whose scale is known if that matters."""
        tables = {f'prior "{name}"': member.on for name, member in self.spec.priors.items()}
        for place, table in {"the priors of the fit": self.keys.fitted_priors, **tables}.items():
            with located(place):
                for key, prior in table.items():
                    self.require_parameter(key)
                    self._scales.require_for(prior, self._plain(key))

    def _is_first_fitted(self) -> bool:
        """Whether the first of `[priors]` is the fit's own: it is named so, or the saved log prior shows it."""
        if self._fitted_name:
            return True
        if not self.spec.priors or self.keys.fitted_priors:
            return False
        name, member = next(iter(self.spec.priors.items()))
        if member.files is not None:
            return False
        if name == AS_FITTED:
            return True
        with located(f'prior "{name}"'):
            priors = self._resolved(member.on)
            found = verdicts(self._saved, priors) if priors else {}
        if False in found.values():
            return False
        if not (doubtful := [key for key in found if found[key] is None]):
            return True
        unstated = {key: priors[key] for key in doubtful if key not in self._stated}
        if not unstated or saved_terms(self._saved, list(by_variable(self._saved, unstated))) is not None:
            return False
        same = "; ".join(f"{key} = {text_of(member.on[key])}" for key in unstated)
        flat = "; ".join(f"{key} = flat()" for key in unstated)
        raise Ambiguous(
            f"Which prior did the fit use for {wording.listing(list(unstated))}? Another is reached by dividing "
            "that one out, and the draws do not show it.",
            {
                f'"{name}" itself': f'--fitted-prior "{same}"',
                "a flat one": f'--fitted-prior "{flat}"',
                "any other": "that prior in the same way (fitted_priors in a file or in Python)",
            },
        )


def _refuse_unused(spec: Spec) -> None:
    """Options of other analyses, which would do nothing here."""
    question = spec.question
    if question.baseline_risk is not None:
        raise InputError(
            'baseline_risk is not used with draws. Define the risk as a quantity, such as "risk = 0.15 * exp(b)".'
        )
    if spec.community:
        raise InputError("draws have no ready community of priors. State each prior, with its variable.")
    if "ess_method" in spec.model_fields_set:
        raise InputError("ess_method is not used with draws, which do not say what one observation is worth.")
    judged = (
        question.conclusion
        or question.better
        or question.meaningful is not None
        or question.margin is not None
    )
    if "certainty" in question.model_fields_set and not judged:
        raise InputError('certainty needs a conclusion to judge, such as --conclusion "mu > 0".')


def _with_note(member: PriorSpec) -> PriorSpec:
    note = "Parameters that a prior does not list keep the priors that the fit used."
    return member if member.note else member.model_copy(update={"note": note})
