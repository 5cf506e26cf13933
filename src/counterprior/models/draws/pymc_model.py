"""A PyMC or Bambi model as the source of log densities, prior draws and stated priors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.distributions import Distribution
from counterprior.errors import InputError
from counterprior.inputs.draws import SavedDraws, Selection
from counterprior.inputs.draws.labelled import Variable, read_variables
from counterprior.inputs.draws.terms import LIKELIHOOD, PRIOR
from counterprior.models.draws.bambi_model import OFFSET, AsBambiSaves, layout_of
from counterprior.models.draws.dependence import NEGLIGIBLE
from counterprior.models.draws.fitted import alike, by_variable, log_prior_of
from counterprior.models.draws.pymc_graph import compiled, constant, fixed_prior, non_centred, top_level
from counterprior.models.draws.recorded import SAMPLER, Recorded
from counterprior.numerics.arrays import Array

_PIECE = 500
_PRIOR_DRAWS = 4000
_ROUNDING = 1e-6  # of a log density that was computed in single precision
_OTHER_MODEL = (
    "Give the model, with the data and the priors, that was sampled. From Bambi, give the Bambi model itself "
    "and not its backend."
)


class PyMCDensity:
    """The log posterior of a PyMC model, as the density that moment matching needs.

    `saved` is `posterior` with the model's log densities, and `priors` the top-level ones that have a formula.
    Unless terms are chosen, the log prior is that of the top-level variables alone.
    """

    def __init__(
        self,
        model: Any,
        posterior: SavedDraws,
        recorded: Recorded,
        prior_terms: Selection,
        likelihood_terms: Selection,
        seed: int,
    ) -> None:
        self._layout = layout_of(model)
        model = self._layout.model
        progress.report("Working out the model's densities")
        self._model, self._posterior = model, posterior
        free, top = model.free_RVs, top_level(model)
        natural = self._natural()
        self._terms = (
            [variable.name for variable in top] if prior_terms is None else prior_terms,
            likelihood_terms,
        )
        self.continuous = not model.discrete_value_vars
        values = _Batched(free, [_unbounded(model, variable) for variable in free])(natural)
        self._shapes = [value.shape[1:] for value in values]
        self.start = np.concatenate(
            [value.reshape(posterior.count, -1) for value in values], axis=1, dtype=float
        )
        self._quantities = [each for each in (*free, *model.deterministics) if posterior.members(each.name)]
        likelihoods = model.logp(model.observed_RVs, sum=False) if model.observed_RVs else []
        outputs = [
            model.logp(),
            *model.replace_rvs_by_values(self._quantities),
            *model.logp(free, jacobian=False, sum=False),
            # Pointwise terms are kept only if some are to be picked out.
            *(term if "[" in str(likelihood_terms) else term.sum() for term in likelihoods),
        ]
        self._evaluate = _Batched([model.rvs_to_values[variable] for variable in free], outputs)
        density, *rest = self._at(self.start)
        own = self._as_draws(rest)
        self._require_same_quantities(own)
        notes = list(posterior.notes)
        if not self._confirms(recorded, density, rest[len(self._quantities) :]):
            notes.append(
                "The fit holds no log density, so the model could not be checked against it. Keep its sample_stats."
            )
        if model.potentials:
            notes.append("The model's potentials count as neither prior nor likelihood, and were not scaled.")
        self.saved = replace(
            posterior,
            log_prior=own.log_prior,
            log_likelihood=own.log_likelihood,
            # Bambi's own prior draws keep the centred intercept.
            prior_draws=(not self._layout.centring and posterior.prior_draws) or self._prior_draws(seed),
            notes=notes,
        )
        self.priors = {each.name: prior for each in top if (prior := self._stated(each)) is not None}

    def at(self, points: Array) -> tuple[Array, SavedDraws]:
        density, *rest = self._at(points)
        return density, self._as_draws(rest)

    def _at(self, points: Array) -> list[Array]:
        ends = np.cumsum([int(np.prod(shape)) for shape in self._shapes])[:-1]
        pieces = zip(np.split(points, ends, axis=1), self._shapes, strict=True)
        return self._evaluate([piece.reshape(len(points), *shape) for piece, shape in pieces])

    def _as_draws(self, outputs: Sequence[Array]) -> SavedDraws:
        """From the values of the quantities, then the log priors, then the log likelihoods."""
        count = len(self._quantities)
        rest = [*self._as_saved(self._quantities, outputs[:count]), *outputs[count:]]
        roles = [
            *(("posterior", each) for each in self._quantities),
            *((PRIOR.group, each) for each in self._model.free_RVs),
            *((LIKELIHOOD.group, each) for each in self._model.observed_RVs),
        ]
        variables = [
            self._variable(group, each, values) for (group, each), values in zip(roles, rest, strict=True)
        ]
        found = read_variables("PyMC", variables, *self._terms)
        moved = self._named(self._quantities, rest)
        return replace(moved, log_prior=found.log_prior, log_likelihood=found.log_likelihood)

    def _as_saved(self, quantities: Sequence[Any], arrays: Sequence[Array]) -> list[Array]:
        named = {each.name: values for each, values in zip(quantities, arrays, strict=True)}
        return list(self._layout.to_saved(named).values())

    def _named(self, quantities: Sequence[Any], arrays: Sequence[Array]) -> SavedDraws:
        """The quantities' values under the names that the posterior gives their elements."""
        columns: dict[str, Array] = {}
        for quantity, values in zip(quantities, arrays, strict=False):
            names, flat = self._posterior.members(quantity.name), values.reshape(len(values), -1).T
            columns |= zip(names, flat, strict=True) if len(names) == len(flat) else ()
        return self._posterior.with_values(columns)

    def _variable(self, group: str, quantity: Any, values: Array) -> Variable:
        name = quantity.name
        axes = (
            self._layout.axes(name) if group == "posterior" else self._model.named_vars_to_dims.get(name, ())
        )
        coordinates = [self._model.coords.get(axis) for axis in axes] + [None] * values.ndim
        labels = [
            known if known is not None and len(known) == size else range(size)
            for known, size in zip(coordinates, values.shape[1:], strict=False)
        ]
        return Variable(group, name, values[None], labels)

    def _natural(self) -> list[Array]:
        """The draws of each free variable, as the model has it."""
        free, posterior = self._model.free_RVs, self._posterior
        # Bambi drops the standard deviates of group effects, and keeps their products with the groups' SDs.
        bambi = isinstance(self._layout, AsBambiSaves)
        dropped = [
            each for each in free if bambi and each.name.endswith(OFFSET) and not posterior.members(each.name)
        ]
        sources = [each.name.removesuffix(OFFSET) if each in dropped else each.name for each in free]
        for name in sources:
            if not posterior.members(name):
                raise InputError(f'the model has a parameter "{name}" with no draws. {_OTHER_MODEL}')
        found = self._layout.to_model({name: posterior.array(name) for name in sources})
        values = [found[name] for name in sources]
        for variable, own in zip(free, values, strict=True):
            if own.shape[1:] != (shape := tuple(constant(variable.shape).tolist())):
                raise InputError(
                    f'"{variable.name}" has shape {shape} in the model, but {own.shape[1:]} in the draws.'
                )
        if not dropped:
            return values
        units = [
            np.ones_like(own) if each in dropped else own for each, own in zip(free, values, strict=True)
        ]
        sds = iter(_Batched(free, [self._model[each.name.removesuffix(OFFSET)] for each in dropped])(units))
        return [own / next(sds) if each in dropped else own for each, own in zip(free, values, strict=True)]

    def _require_same_quantities(self, own: SavedDraws) -> None:
        """Data that were set for prediction after sampling would give another model's densities."""
        for quantity in self._model.deterministics:
            for name in self._posterior.members(quantity.name)[:20]:
                saved = self._posterior.values(name)
                if not np.allclose(own.values(name), saved, atol=1e-3 * np.nanstd(saved), equal_nan=True):
                    raise InputError(f'the model does not reproduce the draws of "{name}". {_OTHER_MODEL}')

    def _confirms(self, recorded: Recorded, density: Array, terms: Sequence[Array]) -> bool:
        """Whether the fit holds a log density to check the model by. A model that gives another is refused."""
        roles = [
            *((PRIOR.group, each.name) for each in self._model.free_RVs),
            *((LIKELIHOOD.group, each.name) for each in self._model.observed_RVs),
        ]
        own: Mapping[tuple[str, str], Array] = dict(zip(roles, terms, strict=True))
        checked = False
        for (group, name), values in recorded.items():
            if values.size != density.size or (group != SAMPLER and (group, name) not in own):
                continue
            ours = density if group == SAMPLER else own[group, name].reshape(values.size, -1).sum(axis=1)
            # Some samplers record the potential energy, which is minus the log density.
            signs = (1, -1) if group == SAMPLER else (1,)
            with np.errstate(invalid="ignore"):
                gap = min(np.std(ours - sign * values) for sign in signs)
            if not gap < NEGLIGIBLE + _ROUNDING * np.abs(values).mean():
                raise InputError(
                    f"the model does not reproduce the fit's own log density ({group}: {name}). {_OTHER_MODEL}"
                )
            checked = True
        return checked

    def _stated(self, variable: Any) -> Distribution | None:
        """The variable's prior as one of our families, if that gives the very density that PyMC does."""
        prior, density = fixed_prior(variable), self.saved.log_prior
        if prior is None or density is None or variable.name not in density.parameters:
            return None
        if variable.name in self._layout.centring or not self._posterior.members(variable.name):
            return None
        stated = log_prior_of(self.saved, by_variable(self.saved, {variable.name: prior}))
        return prior if alike(stated, density.parameters[variable.name]) else None

    def _prior_draws(self, seed: int) -> SavedDraws | None:
        import pymc

        # That the data say little of a standard deviate is no finding about anyone's prior.
        deviates = non_centred(self._model)
        quantities = [each for each in self._quantities if each not in deviates]
        try:
            arrays = pymc.draw(quantities, _PRIOR_DRAWS, random_seed=seed)
        except NotImplementedError:  # a flat prior, or one that has only a density
            return None
        if self._model.potentials:
            return None
        pairs = zip(quantities, self._as_saved(quantities, arrays), strict=True)
        variables = [self._variable("posterior", each, values) for each, values in pairs]
        return read_variables("PyMC", variables, (), ())


def _unbounded(model: Any, variable: Any) -> Any:
    transform = model.rvs_to_transforms.get(variable)
    return variable if transform is None else transform.forward(variable, *variable.owner.inputs)


class _Batched:
    """A graph evaluated for many draws at once."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        from pytensor.graph import vectorize_graph

        batched = [each.type.clone(shape=(None, *each.type.shape))() for each in inputs]
        graph = vectorize_graph(list(outputs), dict(zip(inputs, batched, strict=True)))
        self._types = [each.dtype for each in inputs]
        self._ranks = [each.ndim for each in outputs]
        self._function = compiled(batched, graph)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        pieces = []
        for start in range(0, len(arrays[0]), _PIECE):
            given = [
                array[start : start + _PIECE].astype(kind)
                for array, kind in zip(arrays, self._types, strict=True)
            ]
            with np.errstate(all="ignore"):
                found = zip(self._function(*given), self._ranks, strict=True)
            pieces.append(
                [
                    np.broadcast_to(each, (len(given[0]), *each.shape[each.ndim - rank :]))
                    for each, rank in found
                ]
            )
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]
