"""The likelihood of the effects, slopes, cutpoints and τ, with everything that belongs to one study integrated out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.errors import InputError
from counterprior.models.adjusted.cells import Cells
from counterprior.models.adjusted.reading import BASELINE_RISK, AdjustedData
from counterprior.models.adjusted.studies import Integrated, Levels, Studies, far_reaching, hermite
from counterprior.models.base import Draws
from counterprior.models.general import columns
from counterprior.models.network.design import NetworkDesign
from counterprior.models.network.structure import Baseline
from counterprior.numerics.arrays import Array, floats

_WELL_INFORMED = 8  # events, and non-events, in every arm


@dataclass(frozen=True)
class Resolution:
    points: int  # for a published arm's covariates
    moments: int  # nodes that stand for an arm's patients
    nodes: tuple[
        int, int, int
    ]  # for a study that is well informed, sparse, or has no bound on its true baseline


RESOLUTIONS = (
    Resolution(256, 3, (3, 5, 41)),
    Resolution(512, 5, (5, 9, 61)),
    Resolution(1024, 8, (7, 15, 91)),
    Resolution(2048, 12, (11, 23, 141)),
)


@dataclass(frozen=True)
class Block:
    """Studies with the same `sparseness`, which picks their number of nodes."""

    sparseness: int
    arms: Array
    studies: Studies
    cells: Cells


class NetworkLikelihood:
    """A study in which nobody, or everybody, had an event is left out unless the baselines have a prior."""

    def __init__(self, data: AdjustedData, design: NetworkDesign, baseline: Baseline) -> None:
        self.data, self.design, self.baseline = data, design, baseline
        self.gaps = [f"gap[{name}]" for name in data.thresholds[1:]]
        self.used = ~design.arms.empty(design.trials.outcome.open_side) | (not baseline.flat)
        if not self.used.any():
            raise InputError("in every study nobody, or everybody, had an event, so nothing is compared.")
        self.on_baseline = BASELINE_RISK in design.population
        own = [design.covariate_of.get(name) == BASELINE_RISK for name in design.parameters]
        self.matrix = np.where(own, 0, design.matrix)
        self._anchored, self._is_anchor = self._anchors()
        self.blocks = list(self._blocks())

    @cached_property
    def _on_baseline(self) -> Array:
        return self.modifiers(BASELINE_RISK)

    def modifiers(self, covariate: str) -> Array:
        """How much each treatment's effect changes with one unit of a covariate: (treatment, parameter)."""
        design = self.design
        return floats(
            design.effects_at({covariate: design.population[covariate] + 1}) - design.effects
        ).round(9)

    @cached_property
    def slopes(self) -> Array:
        """The whole slope of a patient's predictor: (treatment, covariate, parameter)."""
        design, names = self.design, self.data.margins
        found = np.zeros((len(design.effects), len(names), len(design.parameters)))
        for place, name in enumerate(names):
            found[:, place] = self.modifiers(name) + np.equal(design.parameters, f"prognostic[{name}]")
        return found

    def cuts(self, draws: Draws) -> Array:
        return floats(np.tri(len(self.gaps) + 1, len(self.gaps), -1) @ columns(draws, self.gaps).T)

    def of_levels(self, block: Block, draws: Draws, resolution: Resolution) -> Callable[[Array], Array]:
        slopes = (self.slopes @ columns(draws, self.design.parameters).T)[self.design.trials.treatment]
        return block.cells.given(slopes, self.cuts(draws), resolution.points, resolution.moments)

    def integrated(self, block: Block, draws: Draws, resolution: Resolution) -> Integrated:
        levels, size = self._levels(draws), resolution.nodes[block.sparseness]
        # Few nodes serve for a random effect, however far the baseline may run.
        inner = resolution.nodes[min(block.sparseness, 1)] if self.design.specification.random else 1
        rules = (
            far_reaching(size) if block.sparseness == 2 else hermite(size),
            hermite(inner if levels.shared[block.arms].any() else 1),
            hermite(inner),
        )
        prior = self._prior_means(block, levels), 1 / self.baseline.variance
        return block.studies.integrate(
            self.of_levels(block, draws, resolution), levels.of(block.arms), prior, rules
        )

    def terms(self, draws: Draws, resolution: Resolution) -> Array:
        """The log likelihood, and the expected log of the baselines' prior: (draw, 2)."""
        total, prior = floats(0), np.zeros(len(draws[self.design.parameters[0]]))
        for block in self.blocks:
            found = self.integrated(block, draws, resolution)
            total = total + found.by_study.sum(axis=0)
            if not self.baseline.flat:
                gaps = found.baselines - self._prior_means(block, self._levels(draws))[:, None]
                prior -= found.of_studies(gaps**2).sum(axis=0) / (2 * self.baseline.variance)
        return np.column_stack([total, prior])

    def _prior_means(self, block: Block, levels: Levels) -> Array:
        """The prior is on the centre of a study's arms, or on its reference arm where that is the covariate."""
        centres = np.where(self._anchored[:, None], 0, self.design.arms.centres(levels.offset))
        return floats(self.baseline.mean - centres[np.unique(self.design.trials.study[block.arms])])

    def _levels(self, draws: Draws) -> Levels:
        design, theta = self.design, columns(draws, self.design.parameters).T
        offset = self.matrix @ theta
        own = np.zeros(offset.shape) + (draws["tau"] / np.sqrt(2) if design.specification.random else 0)
        if not self.on_baseline:
            return Levels(offset, np.ones(offset.shape), np.zeros(offset.shape), own)
        # The baseline is the reference arm's own level, so that arm's random effect passes to the others.
        study = design.trials.study
        others = (self._anchored[study] & ~self._is_anchor)[:, None]
        several = (design.arms.sizes[study] > 2)[:, None]
        slope = others * (self._on_baseline @ theta)[design.trials.treatment]
        offset -= design.arms.total(offset * self._is_anchor[:, None], axis=0)[study]
        return Levels(
            offset - slope * design.population[BASELINE_RISK],
            1 + slope,
            own * (others & several),
            own * np.where(others & ~several, np.sqrt(2), ~self._is_anchor[:, None]),
        )

    def _anchors(self) -> tuple[Array, Array]:
        """Whether each study has an arm whose level is the covariate, and whether each arm is that one."""
        trials, reference = self.design.trials, self.design.reference
        anchored, is_anchor = (
            trials.membership[:, reference] & self.on_baseline,
            np.zeros(len(trials.study), bool),
        )
        own = np.flatnonzero(anchored[trials.study] & (trials.treatment == reference))
        is_anchor[own[np.unique(trials.study[own], return_index=True)[1]]] = True
        for study in np.flatnonzero(~anchored).tolist() if self.on_baseline else ():
            if np.ptp(self._on_baseline[trials.membership[study]], axis=0).any():
                raise InputError(
                    f'study "{trials.studies[study]}" has no arm on {trials.treatments[reference]}, so its baseline '
                    'risk is unknown, and its treatments have different slopes. Set interactions = "shared".'
                )
        return anchored, is_anchor

    def _blocks(self) -> Iterator[Block]:
        data, trials, total = self.data, self.design.trials, self.design.arms.total
        outcome, rest = trials.outcome, data.size[:, None] - data.reached
        information = np.nanmax(
            data.reached if data.link.name == "log" else np.minimum(data.reached, rest), axis=1
        )
        level = self.design.arms.empty(outcome.open_side) | (
            total(self._is_anchor * np.abs(outcome.open_side)) > 0
        )
        sparseness = np.where(level, 2, total(floats(information < _WELL_INFORMED)) > 0)
        for each in np.unique(sparseness[self.used]).tolist():
            arms = np.flatnonzero(((sparseness == each) & self.used)[trials.study])
            study = np.unique(trials.study[arms], return_inverse=True)[1]
            studies = Studies(study, outcome.estimate[arms], outcome.variance[arms], outcome.open_side[arms])
            yield Block(each, arms, studies, Cells(data.cells, arms, data.published, data.link))
