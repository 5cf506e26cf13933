"""From the `[evidence]` of a fit to its draws and their model."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from counterprior.errors import InputError, located
from counterprior.inputs.draws import SavedDraws, read_draws
from counterprior.inputs.draws.reading import expand, paths_in
from counterprior.inputs.files import Files
from counterprior.kinds.draws.keys import DrawsKeys
from counterprior.models.base import Priors
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.function import FunctionDensity
from counterprior.models.draws.matching import Density
from counterprior.models.draws.pymc_model import PyMCDensity
from counterprior.models.draws.recorded import recorded_densities


@dataclass(frozen=True)
class Loaded:
    """`priors` and `density` are those of a PyMC or Bambi model, if one was given."""

    saved: SavedDraws
    priors: Priors = field(default_factory=dict)
    density: Density | None = None


def load_draws(keys: DrawsKeys, files: Files, seed: int) -> Loaded:
    given = keys.objects
    if given.draws is None and not keys.files:
        raise InputError('[evidence] needs "files": the sampler\'s output, such as ["chain_*.csv"].')
    source = _paths(keys.files, files) if given.draws is None else given.draws
    if given.model is None:
        loaded = Loaded(read_draws(source, keys.prior_terms, keys.likelihood_terms, **given.arrays))
    else:
        density = PyMCDensity(
            given.model,
            read_draws(source, (), (), **given.arrays),
            recorded_densities(source),
            keys.prior_terms,
            keys.likelihood_terms,
            seed,
        )
        loaded = Loaded(density.saved, density.priors, density if density.continuous else None)
    if not keys.prior_files and given.prior_draws is None:
        return loaded
    with located("prior draws"):
        prior = read_draws(_paths(keys.prior_files, files) if keys.prior_files else given.prior_draws, (), ())
        if prior.rows.keys().isdisjoint(loaded.saved.rows):
            raise InputError("none of their variables is among the posterior's. Use the same names.")
    return replace(loaded, saved=replace(loaded.saved, prior_draws=prior))


def load_refit(files_or_draws: Any, keys: DrawsKeys, files: Files) -> SavedDraws:
    """The draws that a prior or a likelihood brings. They need not hold the terms that were chosen in the main fit."""
    paths = paths_in(files_or_draws)
    source = files_or_draws if paths is None else _paths([str(path) for path in paths], files)
    try:
        return read_draws(source, keys.prior_terms, keys.likelihood_terms)
    except InputError:
        return read_draws(source)


def build_model(loaded: Loaded, fitted: Priors, keys: DrawsKeys) -> DrawsModel:
    given, density = keys.objects, loaded.density
    if given.log_density is not None:
        density = FunctionDensity(loaded.saved, given.log_density, fitted)

    def refit(priors: Priors) -> SavedDraws:
        assert given.refit is not None
        with located("the result of refit"):
            draws = given.refit(priors)
            if given.model is not None:
                return read_draws(draws)
            layout = {} if paths_in(draws) else {key: given.arrays.get(key) for key in ("names", "chains")}
            return read_draws(draws, keys.prior_terms, keys.likelihood_terms, **layout)

    return DrawsModel(loaded.saved, fitted, density, refit if given.refit else None)


def listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _paths(names: str | list[str], files: Files) -> list[Path]:
    """Each file is recorded under its own name, so that a wildcard's matches are all hashed."""
    paths = []
    for name in listed(names):
        pattern = Path(name).name
        recorded = sorted(known for known in files.stand_ins if "*" in pattern and Path(known).match(name))
        if recorded or name in files.stand_ins:
            paths += [files.locate(known) for known in recorded or [name]]
        else:
            found = expand([files.folder / name])
            paths += [
                files.locate(name if path.name == pattern else str(Path(name).with_name(path.name)))
                for path in found
            ]
    return paths
