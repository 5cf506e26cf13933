"""What follows from an adjusted network's parameters: comparisons, cutpoints, and averages over a study's patients."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from scipy.special import ndtri

from counterprior.models.adjusted.covariates import gauss_rules
from counterprior.models.adjusted.likelihood import RESOLUTIONS, NetworkLikelihood
from counterprior.models.base import Draws
from counterprior.models.general import Quantity, columns, in_chunks
from counterprior.models.general.values import count_of
from counterprior.models.network.fit import Catalogue
from counterprior.numerics.arrays import Array, floats

WIDTH = 256  # makes chunks of 128 draws


def _scores(draws: Draws, stream: int) -> Array:
    """Normal scores that spread evenly over any Sobol points, and over those of another stream."""
    step = np.exp(np.sqrt(stream + 1)) % 1 if stream else (5**0.5 - 1) / 2
    return floats(ndtri((0.5 + step * np.arange(count_of(draws))) % 1))


class Quantities(Mapping[str, Quantity]):
    """A network's usual quantities, and `marginal[T]` and `risk[T]` among the patients of the study `target`.

    `level` picks the fit's resolution. It is None before the data, when that study's baseline is unknown.
    """

    def __init__(
        self,
        likelihood: NetworkLikelihood,
        catalogue: Catalogue,
        target: int | None,
        level: int | None,
    ) -> None:
        self._likelihood, self._catalogue, self._target = likelihood, catalogue, target
        design, thresholds = likelihood.design, likelihood.data.thresholds
        self._resolutions = RESOLUTIONS[level or 0 :]
        self._parameters = {*design.parameters, "tau"}
        self._own: dict[str, Quantity] = {
            f"cutpoints[{name}]": partial(self._cutpoint, place)
            for place, name in enumerate(thresholds)
            if place
        }
        if target is None:
            return
        self._own["_level"] = (
            (lambda draws: np.full(count_of(draws), np.nan)) if level is None else self._level
        )
        self._own["_risks"] = lambda draws: self._risks(draws)
        for at, treatment in enumerate(design.trials.treatments):
            if at != design.reference:
                self._own[design.name("marginal", at)] = partial(self._marginal, at)
            for place, name in enumerate(risk_names(likelihood, treatment)):
                self._own[name] = partial(self._risk, at, place)

    def __getitem__(self, name: str) -> Quantity:
        if name not in self:
            raise KeyError(name)
        return self._own.get(name) or partial(self._linear, name)

    def __contains__(self, name: object) -> bool:
        usual = name in self._catalogue and name not in self._likelihood.design.study_effects
        return name in self._own or (usual and name not in self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter([*(name for name in self._catalogue.names if name in self), *self._own])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _linear(self, name: str, draws: Draws) -> Array:
        design, row = self._likelihood.design, self._catalogue.row(name)
        values = np.zeros(count_of(draws))
        for place in np.flatnonzero(row).tolist():
            stream = place - len(design.parameters)
            own = draws[design.parameters[place]] if stream < 0 else draws["tau"] * _scores(draws, stream + 1)
            values += row[place] * own
        if name in self._catalogue.risks and (baseline := design.specification.baseline_risk):
            return baseline.moved(baseline.draws(len(values), np.random.default_rng(0)), values)
        return np.exp(np.minimum(values, 700)) if self._catalogue.is_ratio(name) else values

    def _cutpoint(self, place: int, draws: Draws) -> Array:
        return floats(self._likelihood.cuts(draws)[place])

    def _risk(self, treatment: int, threshold: int, draws: Draws) -> Array:
        return draws["_risks"][:, treatment, threshold]

    def _marginal(self, treatment: int, draws: Draws) -> Array:
        levels = self._likelihood.data.link.forward(draws["_risks"][:, :, 0])
        return floats(levels[:, treatment] - levels[:, self._likelihood.design.reference])

    def _level(self, draws: Draws) -> Array:
        """The target's predictor on the reference, at the population's covariates: its reference arm's, if any."""
        likelihood, trials = self._likelihood, self._likelihood.design.trials
        block = next(each for each in likelihood.blocks if self._target in trials.study[each.arms])
        own = trials.study[block.arms] == self._target
        controls = np.flatnonzero(own & (trials.treatment[block.arms] == likelihood.design.reference))

        def moments(some: Draws) -> Array:
            found = likelihood.integrated(block, some, self._resolutions[0])
            if len(controls):
                mean, square = (found.of_arms(found.levels**power)[controls[0]] for power in (1, 2))
                offset = (
                    columns(some, likelihood.design.parameters) @ likelihood.matrix[block.arms[controls[0]]]
                )
            else:
                place, offset = block.studies.study[own][0], floats(0)
                mean, square = (found.of_studies(found.baselines**power)[place] for power in (1, 2))
            return np.column_stack([mean - offset, np.sqrt(np.maximum(square - mean**2, 0))])

        mean, sd = in_chunks(moments, draws, WIDTH).T
        return floats(mean + sd * _scores(draws, 0))

    def _risks(self, draws: Draws) -> Array:
        """Shaped (draw, treatment, threshold)."""
        likelihood, data, design = self._likelihood, self._likelihood.data, self._likelihood.design
        arms = np.flatnonzero(design.trials.study == self._target).tolist()

        finer = self._resolutions[1]
        distinct, shared = np.unique(likelihood.slopes, axis=0, return_inverse=True)
        shared = shared.ravel()

        def risks(some: Draws) -> Array:
            theta, cuts = columns(some, design.parameters).T, likelihood.cuts(some)[:, None]
            slopes, found = distinct @ theta, floats(0)
            for arm in arms:
                means = [
                    design.trials.covariates[name][arm] - design.population[name] for name in data.margins
                ]
                spread = data.spreads[arm].at(finer.points)
                nodes, weights = gauss_rules(
                    [(spread, own) for own in slopes], min(finer.moments, len(spread.weights))
                )
                eta = (some["_level"] + design.effects @ theta + (floats(means) @ slopes)[shared])[
                    :, None
                ] + nodes[shared]
                chances = data.link.inverse(eta[:, None] - cuts)
                found = found + data.size[arm] * np.sum(weights[shared, None] * chances, axis=2)
            return np.moveaxis(found, -1, 0) / float(data.size[arms].sum())

        return in_chunks(risks, draws, WIDTH)


def risk_names(likelihood: NetworkLikelihood, treatment: str) -> list[str]:
    """The names of a treatment's average outcome: one for each threshold, if it is ordered."""
    if likelihood.data.link.name == "log":
        return [f"rate[{treatment}]"]
    return [f"risk[{treatment}: {name}]" for name in likelihood.data.thresholds] or [f"risk[{treatment}]"]
