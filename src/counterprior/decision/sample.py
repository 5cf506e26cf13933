"""The values that a utility can use: a fit's joint draws, uncertain inputs, definitions and constants."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from counterprior.decision.choice import BLOCKS
from counterprior.distributions import Distribution
from counterprior.distributions.joint import Joint, at_scores
from counterprior.errors import InputError, suggestion
from counterprior.formulas import Formula
from counterprior.models.base import DERIVED_DRAWS, Draws, Fit, HasWeightedDraws, Priors
from counterprior.numerics.arrays import Array
from counterprior.numerics.sobol import sobol_normal


class UnknownName(InputError, KeyError):
    """Also a KeyError, as a user's function would expect of a mapping."""

    __str__ = InputError.__str__


class Values(Mapping[str, Any]):
    """Names looked up in `sources` in turn. A Formula among them is evaluated when it is first needed."""

    def __init__(self, *sources: Mapping[str, Any]) -> None:
        self._sources = sources
        self._found: dict[str, Any] = {}

    @property
    def used(self) -> frozenset[str]:
        return frozenset(self._found)

    def __contains__(self, name: object) -> bool:
        return any(name in source for source in self._sources)

    def __getitem__(self, name: str) -> Any:
        if name not in self._found:
            source = next((source for source in self._sources if name in source), None)
            if source is None:
                raise UnknownName(f'"{name}" is not a known quantity. {suggestion(name, self)}')
            value = source[name]
            if isinstance(value, Formula):
                value = value.numbers(self)
            # A copy, so that a user's function cannot change draws that other analyses share.
            self._found[name] = np.array(value) if np.ndim(value) else value
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for source in self._sources for name in source))

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class Sample:
    """Joint draws of a fit and of the inputs. `weights` add up to one."""

    draws: Draws
    inputs: Draws
    weights: Array


def joint_sample(
    fit: Fit, inputs: Priors, seed: int, joint: tuple[Joint, ...] = (), count: int = DERIVED_DRAWS
) -> Sample:
    """Every fit meets the same draws of the inputs, so that differences between fits are not noise."""
    if isinstance(fit, HasWeightedDraws):
        draws, weights = fit.weighted_draws()
    else:
        draws = fit.shared_draws if count == DERIVED_DRAWS else fit.draws(count, np.random.default_rng(0))
        weights = np.ones(count)
    if (inputs or joint) and (copies := count // weights.size) > 1:
        draws, weights = _Repeated(draws, copies), np.repeat(weights, copies)
    found = _input_draws(tuple(inputs.items()), joint, weights.size, seed)
    return Sample(draws, found, weights / weights.sum())


@lru_cache(maxsize=2)
def _input_draws(
    inputs: tuple[tuple[str, Distribution], ...], joint: tuple[Joint, ...], count: int, seed: int
) -> Draws:
    if not (inputs or joint):
        return {}
    rng = np.random.default_rng([seed, 1])
    # The fit's draws may be Sobol points too, and would march in step with these if they were not shuffled.
    order = np.concatenate([rng.permutation(block) for block in np.array_split(np.arange(count), BLOCKS)])
    ends = np.cumsum([len(inputs), *(each.dimensions for each in joint)])
    alone, *together = np.split(sobol_normal(count, int(ends[-1]), rng).T[:, order], ends[:-1])
    found = {name: at_scores(each, row) for (name, each), row in zip(inputs, alone, strict=True)}
    for each, scores in zip(joint, together, strict=True):
        found |= each.draws(scores)
    return found


class _Repeated(Mapping[str, Array]):
    """Each draw several times over, so that a short chain does not limit the draws of the inputs."""

    def __init__(self, draws: Draws, copies: int) -> None:
        self._draws, self._copies = draws, copies

    def __contains__(self, name: object) -> bool:
        return name in self._draws

    def __getitem__(self, name: str) -> Array:
        return np.repeat(self._draws[name], self._copies)

    def __iter__(self) -> Iterator[str]:
        return iter(self._draws)

    def __len__(self) -> int:
        return len(self._draws)
