"""The fits that priors and likelihoods bring as `files`, and which of them stands for each pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from counterprior.analysis.spec import LikelihoodSpec, Spec
from counterprior.errors import InputError, NotAvailable, located, suggestion
from counterprior.findings import Findings, Part, wording
from counterprior.inputs.draws import SavedDraws
from counterprior.inputs.draws.reading import paths_in
from counterprior.inputs.files import Files
from counterprior.kinds.draws.keys import DrawsKeys
from counterprior.kinds.draws.loading import load_refit
from counterprior.models.base import Priors
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.fitted import by_variable, require_fitted
from counterprior.priors.language import PriorLike

AS_FITTED = "As fitted"
OWN_FIT = "the sampler's draws from a separate fit"
_SAME_DRAWS = 50  # so many equal draws show that two fits are one


def with_main_fit(keys: DrawsKeys, spec: Spec) -> tuple[DrawsKeys, Spec, str | None]:
    """The keys and tables with the main fit first, and the name of the prior that brought it, if one did.

    Without files of its own, `[evidence]` takes those of the first likelihood or the first prior.
    """
    likelihoods, priors, fitted_name = dict(spec.likelihoods), dict(spec.priors), None
    for name, each in likelihoods.items():
        if each.files is not None and each.model != "as_fitted()":
            likelihoods[name] = each.model_copy(
                update={"model": "as_fitted()", "note": each.note or each.model}
            )
    tables: list[dict[str, Any]] = [likelihoods, priors]
    for table in tables if not keys.files and keys.objects.draws is None else ():
        if table and (first := table[name := next(iter(table))]).files is not None:
            paths = paths_in(first.files)
            found = (
                {"files": list(map(str, paths))}
                if paths
                else {"objects": replace(keys.objects, draws=first.files)}
            )
            keys, table[name] = keys.model_copy(update=found), first.model_copy(update={"files": None})
            fitted_name = name if table is priors else None
            break
    if likelihoods and next(iter(likelihoods.values())).files is not None:
        own = next((name for name, each in likelihoods.items() if each.files is None), AS_FITTED)
        if own in likelihoods and likelihoods[own].files is not None:
            raise InputError(f'the likelihood "{AS_FITTED}" is that of the main fit, and takes no files.')
        main = LikelihoodSpec(model="as_fitted()", source="The likelihood that the main fit used")
        likelihoods = {own: main} | likelihoods
    return keys, spec.model_copy(update={"likelihoods": likelihoods, "priors": priors}), fitted_name


class OtherFits:
    """A prior's files were fitted under the primary likelihood, and a likelihood's under the primary prior."""

    def __init__(
        self,
        main: DrawsModel,
        spec: Spec,
        keys: DrawsKeys,
        files: Files,
        resolved: Callable[[Mapping[str, PriorLike]], Priors],
        needed: Sequence[str],
    ) -> None:
        self._main, self._spec = main, spec
        self.notes: list[str] = []
        self._fits: dict[tuple[str, str], DrawsModel] = {}
        stated: list[tuple[str, str, Any, Mapping[str, PriorLike]]] = [
            *(("prior", name, each.files, each.on) for name, each in spec.priors.items()),
            *(("likelihood", name, each.files, {}) for name, each in spec.likelihoods.items()),
        ]
        for role, name, given, priors in (each for each in stated if each[2] is not None):
            with located(f'{role} "{name}"'):
                saved = load_refit(given, keys, files)
                self._require_comparable(saved, needed)
                # Where both fits have a variable, its prior is the main fit's unless another is stated.
                kept = {key: prior for key, prior in main.fitted.items() if saved.members(key)}
                fitted = {**kept, **resolved(priors)}
                lacks = {key for key in (*main.saved.names, *main.saved.families) if not saved.members(key)}
                self._fits[role, name] = DrawsModel(saved, fitted, method=OWN_FIT, lacks=lacks)
                require_fitted(saved, fitted)
            self.notes += [f'The fit "{name}": {note}' for note in (*saved.notes, *_faults(saved))]

    def model(self, prior: str, likelihood: str) -> DrawsModel:
        """A likelihood's own fit is reweighted to each other prior, if the one that it replaces is known."""
        if (model := self._fits.get(("likelihood", likelihood))) is None:
            return self._fits.get(("prior", prior), self._main)
        member, known = self._spec.priors.get(prior), by_variable(model.saved, model.fitted)
        changed = [name for key in (member.on if member else ()) for name in self._main.saved.members(key)]
        if any(name not in known for name in changed if name in model.saved.rows) or (
            ("prior", prior) in self._fits and not changed
        ):
            raise NotAvailable(
                f'To carry "{prior}" over to the fit "{likelihood}", state that prior, and in fitted_priors the one '
                "that it replaces."
            )
        return model

    def describe(self, findings: Findings) -> None:
        for (role, name), model in self._fits.items():
            saved = model.saved
            findings.describe_method(
                f'The {role} "{name}" was fitted separately, with {saved.count:,} draws in '
                f"{wording.counted(len(saved.chain_lengths), 'chain')}."
            )
            if saved.approximation:
                findings.say(
                    f'The fit "{name}" is only an approximation. Confirm it with MCMC.', Part.WARNING
                )
                findings.withhold(None, f'the fit "{name}" is only an approximation')

    def _require_comparable(self, saved: SavedDraws, needed: Sequence[str]) -> None:
        for name in needed:
            if name not in saved.rows:
                raise InputError(
                    f'its draws have no "{name}", which the question is about. {suggestion(name, saved.names)} '
                    "Compare fits on a quantity that each saves under the same name."
                )
        if self._main.saved.rows.keys().isdisjoint(saved.rows):
            raise InputError("none of its variables is among those of the main fit. Use the same names.")
        for other in (self._main, *self._fits.values()):
            shared = [name for name in saved.names if name in other.saved.rows][:5]
            starts = [
                [each.values(name)[:_SAME_DRAWS].tolist() for name in shared] for each in (saved, other.saved)
            ]
            if shared and starts[0] == starts[1]:
                raise InputError("its draws are those of another fit here. Name the files of its own.")


def _faults(saved: SavedDraws) -> list[str]:
    return (
        [f"{saved.divergences:,} of its {saved.count:,} transitions diverged."] if saved.divergences else []
    )
