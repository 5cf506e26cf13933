"""How far each quantity and its interval move between priors, and between likelihoods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings
from counterprior.findings.tables.core import POSTERIOR
from counterprior.numerics.arrays import Array
from counterprior.numerics.normal import scores_at
from counterprior.stages.estimates import SUMMARIES, summarise

MOVED = 0.25  # posterior SDs by which a median must move to count
WIDENED = 1.25  # the ratio of two intervals' widths that counts


@dataclass(frozen=True)
class Movement:
    """For each quantity: the range of its medians in SDs, and its widest interval over its narrowest."""

    shift: Array
    width_ratio: Array

    @property
    def noticeable(self) -> Array:
        return (self.shift > MOVED) | (self.width_ratio > WIDENED)

    def cells(self) -> Iterator[tuple[float | None, float | None, bool]]:
        """Each quantity's shift and ratio, which are None if unknown, and whether they are noticeable."""
        figures = np.array([self.shift, self.width_ratio])
        shifts, ratios = np.where(np.isnan(figures), np.array(None), figures).tolist()
        return zip(shifts, ratios, self.noticeable.tolist(), strict=True)


class Estimates:
    """The summaries of some quantities under each reliable analysis; NaN where one lacks a quantity."""

    def __init__(self, sweep: Sweep, findings: Findings, names: Sequence[str]) -> None:
        self.sweep, self.names = sweep, names
        self.place = {name: place for place, name in enumerate(names)}
        self.cases = [case for case in sweep.cases if case.fit.accuracy.reliable]
        self.summaries = {case: self._summaries(case, findings) for case in self.cases}

    def _summaries(self, case: Case, findings: Findings) -> Array:
        known = {row["quantity"]: row for row in findings.rows(POSTERIOR, **case.tag)}
        rows = [known.get(name, {}) for name in self.names]
        found = np.array([[row.get(column) for row in rows] for column in SUMMARIES], dtype=float)
        if rest := [name for name in self.names if name not in known and name in case.fit]:
            places = [self.place[name] for name in rest]
            found[:, places] = summarise(case.fit.marginals(rest), self.sweep.question.level)
        return found

    def over_priors(self) -> Movement:
        """The most under any one likelihood."""
        each = [
            self.between([case for case in self.cases if case.likelihood == likelihood])
            for likelihood in self.sweep.likelihoods
        ]
        return Movement(
            np.fmax.reduce([m.shift for m in each]), np.fmax.reduce([m.width_ratio for m in each])
        )

    def over_likelihoods(self) -> Movement:
        """Under the primary prior, for the quantities that mean the same under each."""
        found = self.between([case for case in self.cases if case.prior == self.sweep.primary.prior])
        alike = np.array([self.sweep.evidence.same_under_every_likelihood(name) for name in self.names], bool)
        return Movement(np.where(alike, found.shift, np.nan), np.where(alike, found.width_ratio, np.nan))

    def between(self, cases: Sequence[Case]) -> Movement:
        if len(cases) < 2:
            return Movement(*np.full((2, len(self.names)), np.nan))
        mean, sd, median, lower, upper = np.stack([self.summaries[case] for case in cases], axis=1)
        # A quantity that is 0 or 1 has only its mean to move.
        binary = (np.isin(lower, (0, 1)) & np.isin(upper, (0, 1))).all(axis=0)
        centres, widths = np.where(binary, mean, median), np.where(binary, 1.0, upper - lower)
        # Heavy tails inflate an SD, and would hide a move.
        normal_sd = widths[0] / (2 * scores_at([(1 + self.sweep.question.level) / 2])[0])
        spread = np.where(binary, 0.5, np.fmin(sd[0], normal_sd))
        with np.errstate(all="ignore"):
            shift = (np.fmax.reduce(centres) - np.fmin.reduce(centres)) / spread
            ratio = np.fmax.reduce(widths) / np.fmin.reduce(widths)
        compared = np.sum(~np.isnan(centres), axis=0) > 1
        return Movement(np.where(compared, shift, np.nan), np.where(compared, ratio, np.nan))
