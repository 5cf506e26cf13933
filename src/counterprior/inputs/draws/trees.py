"""ArviZ's NetCDF files, DataTree and InferenceData, read without importing ArviZ or xarray."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from counterprior.errors import InputError, located
from counterprior.inputs.draws import origin
from counterprior.inputs.draws.labelled import GROUPS, Variable, read_variables
from counterprior.inputs.draws.saved import SavedDraws
from counterprior.inputs.draws.terms import Terms
from counterprior.numerics.arrays import Array

_SAMPLE_AXES = ("chain", "draw")
_NOT_POSTERIOR = ("prior", "prior_predictive", "warmup_posterior")
_NO_LABELS = "not a netCDF variable"


def is_tree(source: object) -> bool:
    return hasattr(source, "data_vars") or (hasattr(source, "groups") and not hasattr(source, "columns"))


def read_tree(tree: Any, terms: Terms) -> SavedDraws:
    """A DataTree, an InferenceData, or one group of either."""
    groups = tree.children if hasattr(tree, "children") else {} if hasattr(tree, "data_vars") else tree

    def variables(group: str, only: str | None) -> list[Variable]:
        dataset = groups[group] if groups else tree
        held = dataset.variables
        return [
            _labelled(group, str(name), held[name], held[name].dims, held, attrgetter("values"))
            for name in dataset.data_vars
            if only in (None, name)
        ]

    alone = name if (name := getattr(tree, "name", None)) in _NOT_POSTERIOR else "posterior"
    attributes = getattr(groups.get("posterior", tree), "attrs", {})
    return _assemble("ArviZ", list(groups) or [alone], attributes, variables, terms)


def read_netcdf(path: Path, terms: Terms) -> SavedDraws:
    """NetCDF-4 is HDF5 in which each axis of a variable is tied to a dimension scale."""
    import h5py

    def variables(group: str, only: str | None) -> list[Variable]:
        held = file[group] if groups else file
        found = []
        for name in held if only is None else [only] if only in held else []:
            stored = held[name]
            if isinstance(stored, h5py.Dataset) and not stored.is_scale:
                scales = [axis[0] for axis in stored.dims]
                axes = tuple(scale.name.rpartition("/")[2] for scale in scales)
                labels = {
                    a: s
                    for a, s in zip(axes, scales, strict=True)
                    if _NO_LABELS not in str(s.attrs.get("NAME"))
                }
                if "draw" in axes:
                    found.append(_labelled(group, name, stored, axes, labels, lambda array: array))
        return found

    with located(str(path)):
        try:
            with h5py.File(path, "r") as file:
                groups = [name for name, item in file.items() if isinstance(item, h5py.Group)]
                attributes = file.get("posterior", file).attrs
                return _assemble("NetCDF", groups or ["posterior"], attributes, variables, terms)
        except InputError:
            raise
        except (OSError, KeyError, ValueError, RuntimeError, TypeError, AttributeError, IndexError) as error:
            # HDF5 reports damage in all these ways.
            raise InputError(f"this NetCDF file cannot be read ({error}). Write it again.") from None


def _assemble(
    format: str,
    groups: Collection[str],
    attributes: Mapping[str, Any],
    variables: Callable[[str, str | None], list[Variable]],
    terms: Terms,
) -> SavedDraws:
    def prior() -> SavedDraws:
        return read_variables(format, [replace(v, group="posterior") for v in variables("prior", None)])

    def statistic(name: str) -> Array | None:
        found = variables("sample_stats", name) if "sample_stats" in groups else []
        return np.asarray(found[0].values[...]) if found else None

    if "posterior" not in groups:
        objection = InputError(
            f"there is no posterior group, only {', '.join(groups)}. Sample the posterior first."
        )
        if "prior" not in groups:
            raise objection
        return replace(prior(), objection=objection)
    found = [variable for group in GROUPS if group in groups for variable in variables(group, None)]
    if first := _tuning_draws(statistic("tune")):
        found = [replace(variable, values=variable.values[:, first:]) for variable in found]
    saved = read_variables(format, found, *terms)
    diverging, lp = (None if (x := statistic(name)) is None else x[:, first:] for name in ("diverging", "lp"))
    lp = lp.ravel() if lp is not None and lp.size == saved.count else None
    saved = replace(
        saved,
        divergences=None if diverging is None else int(np.count_nonzero(diverging)),
        prior_draws=prior() if "prior" in groups else None,
        approximation=_approximation(groups, attributes, saved),
    )
    if lp is not None and not lp.any() and diverging is None:
        return replace(saved, objection=InputError(origin.FIXED_PARAM))
    return replace(saved, objection=origin.objection(saved, lp, terms.likelihood is not None))


def _tuning_draws(tune: Array | None) -> int:
    """How many draws at the start of each chain the sampler marks as warm-up."""
    return 0 if tune is None else int(tune.any(axis=(0, *range(2, tune.ndim))).argmin())


def _approximation(groups: Collection[str], attributes: Mapping[str, Any], saved: SavedDraws) -> str | None:
    """PyMC's samplers record their time and statistics, and its approximations give one chain with neither."""
    library = _labels(np.atleast_1d(attributes.get("inference_library", "")))
    sampled = "sample_stats" in groups or "sampling_time" in attributes or len(saved.chain_lengths) > 1
    return "PyMC, with no sign of a sampler" if library == ["pymc"] and not sampled else None


def _labelled(
    group: str, name: str, stored: Any, axes: tuple[str, ...], held: Any, load: Callable[[Any], Any]
) -> Variable:
    values = load(stored)
    if axes[:2] != _SAMPLE_AXES:
        # Stacked or selected draws have lost the chain axis, and count as one chain.
        leading = [axis for axis in (*_SAMPLE_AXES, "sample") if axis in axes]
        if not leading or leading == ["chain"]:
            raise InputError(
                f'"{name}" in {group} has no "draw" dimension. Name its dimensions chain and draw.'
            )
        values = np.moveaxis(
            np.asarray(values[...]), [axes.index(axis) for axis in leading], range(len(leading))
        )
        values = values if len(leading) == 2 else values[None]
        axes = (*_SAMPLE_AXES, *(axis for axis in axes if axis not in leading))
    labels = [
        _labels(load(held[axis])[...]) if axis in held else range(size)
        for axis, size in zip(axes[2:], values.shape[2:], strict=True)
    ]
    return Variable(group, name, values, labels)


def _labels(coordinate: Any) -> list[Any]:
    labels = np.asarray(coordinate)
    if labels.dtype.kind == "M":
        return list(np.datetime_as_string(labels, unit="auto"))
    return [
        label.decode(errors="replace") if isinstance(label, bytes) else label for label in labels.tolist()
    ]
