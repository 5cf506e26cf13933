"""The log densities that were saved with a PyMC fit, by which a model is known to be the fit's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from counterprior.inputs.draws.reading import paths_in
from counterprior.inputs.draws.terms import LIKELIHOOD, PRIOR
from counterprior.inputs.draws.trees import is_tree
from counterprior.numerics.arrays import Array, floats

SAMPLER = "sample_stats"
# Where other steps share a sweep with NUTS, its `lp` is that of a point part of the way through.
_OTHER_STEPS = {"accept", "accepted", "nstep_in", "p_jump", "beta"}

Recorded = dict[tuple[str, str], Array]


def recorded_densities(source: Any) -> Recorded:
    """By group and name, with a value for each draw: the sampler's own if there is one, or else the terms."""
    if is_tree(source):
        groups = (
            source.children if hasattr(source, "children") else {} if hasattr(source, "data_vars") else source
        )
        return _from({name: groups[name].data_vars for name in groups})
    import h5py

    paths = paths_in(source) or []
    if len(paths) != 1 or not h5py.is_hdf5(paths[0]):
        return {}
    with h5py.File(paths[0], "r") as file:
        return _from({name: held for name, held in file.items() if isinstance(held, h5py.Group)})


def _from(groups: Mapping[str, Any]) -> Recorded:
    statistics = groups.get(SAMPLER, {})
    for name in "lp", "logp":
        if name in statistics and statistics[name].ndim == 2 and _OTHER_STEPS.isdisjoint(statistics):
            return {(SAMPLER, name): floats(statistics[name][...]).ravel()}
    return {
        (group, str(name)): np.concatenate(
            [floats(chain).reshape(len(chain), -1).sum(axis=1) for chain in values]
        )
        for group in (LIKELIHOOD.group, PRIOR.group)
        for name, values in groups.get(group, {}).items()
        if values.ndim >= 2
    }
