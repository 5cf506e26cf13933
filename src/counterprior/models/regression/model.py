"""A generalised linear model of patients, with at most one grouping factor."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256

import numpy as np

from counterprior.errors import InputError
from counterprior.models.base import Draws, Outcomes, Power, Priors, family_of
from counterprior.models.general import GeneralFit, GeneralModel, Parameter, Quantity, columns, in_chunks
from counterprior.models.general.values import Rows, Values, smoothly
from counterprior.models.regression.data import Patients
from counterprior.models.regression.families import Binomial, Family, Ordinal
from counterprior.models.regression.groups import NODES, blocks_of, effects_from
from counterprior.models.replicates import OneByOne
from counterprior.numerics.arrays import Array, floats

_PROBES = 48  # draws at which the rule for the groups is checked against a finer one
_TOLERATED = 1.5
_ROUGH_GROUPS = (
    "The groups' own effects could not be integrated out accurately. Try a narrower prior on their SD, or "
    "leave out their slopes."
)


class RegressionModel(GeneralModel):
    """`patients` under a family of `families.py`.

    The parameters, each of which needs a prior under its own name or its family's, are the coefficients;
    `intercept`, or for an ordinal outcome `cutpoints` and `gap[…]` (see `Ordinal`);
    `sigma` or `k`; `sd[g]`, `sd[g: x]` and `cor[g]`; and the SDs of `shrunk` coefficients. The quantities are

    - `ratio` or `ratio[ARM]`, the exponential of each `effect`, unless the link is the identity or the probit;
    - `arm[NAME]`, the mean outcome had every patient had that arm, each with their own offset and group;
    - `difference` or, with several, `difference[ARM]`: that less the control's;
    - `r2`, the coefficients' share of the variance on the scale of the link, beside the groups' and the residual;
    - any further `quantities`, as `GeneralModel` takes them.

    Groups are integrated out before a likelihood power is applied.
    """

    def __init__(
        self, patients: Patients, family: Family, quantities: Mapping[str, Quantity] | None = None
    ) -> None:
        if not len(patients.y):
            raise InputError("there are no outcomes.")
        possible, demand = family.allows(patients.y, patients.sizes)
        if not possible.all():
            raise InputError(
                f"under {family.name}() each outcome must be {demand}, but one is {patients.y[~possible][0]:g}."
            )
        self.patients, self.family, self._further = patients, family, quantities
        self._needs_finer: dict[Hashable, bool] = {}
        self._rows, self._counts = patients.distinct()
        self._blocks, self._effort = blocks_of(family, self._rows, self._counts), 0
        digest = sha256(family.outcome.encode() + floats([patients.y, patients.sizes]).tobytes()).hexdigest()
        super().__init__(
            self._parameters(),
            lambda draws: self._total_log_likelihood(draws, self._effort),
            {**self._quantities(), **(quantities or {})},
            width=len(self._counts),
            smooth=True,
            prior_quantities={"_after_data": lambda draws: np.zeros(len(draws[self.parameters[0].name]))},
            observations=digest,
            doubt=lambda draws, weights: (
                _ROUGH_GROUPS if self._roughness(draws, weights) > _TOLERATED else None
            ),
        )

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> GeneralFit:
        key = tuple(priors.items())
        # A power keeps the rule of its plain fit, and new priors start with that of the first ones.
        if not self._needs_finer.get(key, next(iter(self._needs_finer.values()), False)):
            fit = super().fit(priors, prior_power=prior_power, likelihood_power=likelihood_power)
            # The last rule only checks the one before it.
            last = not self._blocks or self._effort == len(NODES[self._blocks[0].dimensions]) - 2
            allowed = _TOLERATED if key in self._needs_finer else 1
            rough = not last and self._roughness(fit.values, fit.weights) > allowed
            self._needs_finer.setdefault(key, rough)
            if not rough:
                return fit
        return self._finer.fit(priors, prior_power=prior_power, likelihood_power=likelihood_power)

    @cached_property
    def _finer(self) -> "RegressionModel":
        """The same model with more nodes for each group."""
        model = RegressionModel(self.patients, self.family, self._further)
        model._effort = self._effort + 1
        return model

    def only(self, rows: Array) -> "RegressionModel":
        """The same model for some of the rows, without the further quantities."""
        return RegressionModel(self.patients.only(rows), self.family)

    @np.errstate(all="ignore")
    def predictor(self, draws: Draws, rng: np.random.Generator) -> Array:
        """η of each row: (draw, row). Groups' effects are drawn given the data, or afresh for a prior's draws."""
        return self._predictor(self.patients, draws, self._group_effects(draws, rng))

    @np.errstate(all="ignore")
    def pointwise(self, draws: Draws, rng: np.random.Generator) -> Array:
        """The log likelihood of each row, given its group's effects: (draw, row). For many, use `in_chunks`."""
        curve = self.family.curve(self.patients.y, self.patients.sizes, draws)
        return floats(curve.constant + curve.kernel(self.predictor(draws, rng)))

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        """New values of `patients.y`: (draw, row)."""
        return self.family.sample(self.predictor(draws, rng), self.patients.sizes, draws, rng)

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        """As `replicate`, on the scale of `outcomes`: proportions of the trials, or the categories' scores."""
        return self._as_read(self.replicate(draws, rng))

    def replicator(self, priors: Priors) -> OneByOne:
        """An arm's mean rests on its groups' own effects, so with groups it has no true value."""
        names, grouped = (
            [each.name for each in self.parameters],
            ("arm", "difference") if self.patients.groups else (),
        )
        further = [name for name in self.quantities if name[0] != "_" and family_of(name) not in grouped]
        build = partial(RegressionModel, self.patients, self.family, self._further)
        return OneByOne(build, names, [*names, *further])

    def true_values(self, truth: Draws, name: str) -> Array:
        return Values(truth, self._prior_quantities)[name]

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> "RegressionModel":
        y = self.replicate(Values(truth, self._prior_quantities), rng)[0]
        return RegressionModel(replace(self.patients, y=y), self.family, self._further)

    @cached_property
    def outcomes(self) -> Outcomes:
        risks = isinstance(self.family, Binomial)
        title = "Proportion with an event" if risks else "Outcome"
        return Outcomes(title, ["All"] * len(self.patients.y), self._as_read(self.patients.y), percent=risks)

    def _as_read(self, y: Array) -> Array:
        if isinstance(self.family, Ordinal):
            return floats(self.family.scores[y.astype(int)])
        return floats(y / self.patients.sizes)

    def _parameters(self) -> list[Parameter]:
        patients, family = self.patients, self.family
        unit = family.unit(patients.y)
        error, spreads = 2 * unit / np.sqrt(patients.sizes.sum()), patients.matrix.std(axis=0)
        found = [
            Parameter(name, start=0, unit=error / (spread or 1), sd=patients.shrunk.get(name))
            for name, spread in zip(patients.names, spreads, strict=True)
        ]
        if not isinstance(family, Ordinal):
            level = family.level(patients.y, patients.sizes) - (
                0 if patients.offset is None else patients.offset.mean()
            )
            found.append(Parameter("intercept", start=level, unit=error))
        if groups := patients.groups:
            found.append(Parameter(groups.parameters[0], 0, start=unit / 2, is_scale=True))
            if groups.slope is not None:
                sd, cor = groups.parameters[1:]
                start = unit / 4 / (groups.slope.std() or 1)
                found += [Parameter(sd, 0, start=start, is_scale=True), Parameter(cor, -1, 1, start=0)]
        found += [Parameter(name, 0, start=unit / 4) for name in dict.fromkeys(patients.shrunk.values())]
        return found + family.nuisance(patients.y)

    def _quantities(self) -> dict[str, Quantity]:
        def ratio(effect: str, draws: Draws) -> Array:
            return floats(np.exp(np.minimum(draws[effect], 300)))

        def arm(place: int, draws: Draws) -> Array:
            return draws["_arms"][:, place]

        def difference(place: int, draws: Draws) -> Array:
            return floats(arm(place, draws) - arm(0, draws))

        def arms(draws: Draws) -> Array:
            # Groups' effects are drawn at random, so that the means are then no smooth function.
            evaluate = in_chunks if self._blocks else smoothly
            return evaluate(partial(self._arm_means, np.random.default_rng(0)), draws, len(self._counts))

        found: dict[str, Quantity] = {}
        for name in self.patients.names:
            if family_of(name) == "effect" and self.family.link not in ("identity", "probit"):
                found[name.replace("effect", "ratio", 1)] = partial(ratio, name)
        labels = list(self.patients.under)
        found |= {f"arm[{label}]": partial(arm, place) for place, label in enumerate(labels)}
        for place, label in enumerate(labels[1:], 1):
            found["difference" if len(labels) == 2 else f"difference[{label}]"] = partial(difference, place)
        if self.patients.names:
            found["r2"] = self._r2
        return (
            found
            | self.family.quantities()
            | {
                "_arms": arms,
                "_after_data": lambda draws: np.ones(len(draws[self.parameters[0].name])),
                "_rule_error": self._rule_error,
            }
        )

    def _predictor(
        self, rows: Patients, draws: Draws, effects: Array | None = None, arm: str | None = None
    ) -> Array:
        matrix = rows.matrix if arm is None else rows.under[arm]
        eta = columns(draws, rows.names) @ matrix.T
        if "intercept" in draws:
            eta += draws["intercept"][:, None]
        if rows.offset is not None:
            eta += rows.offset
        if effects is not None and (groups := rows.groups):
            own = effects[..., np.searchsorted(self._labels, groups.index)]
            slope = groups.slope_under.get(arm or "", groups.slope)
            eta += own[0] if slope is None else own[0] + own[1] * slope
        return floats(eta)

    def _total_log_likelihood(self, draws: Draws, effort: int) -> Array:
        if self._blocks:
            parts = (
                block.log_likelihood(self._predictor(block.rows, draws), draws, effort)
                for block in self._blocks
            )
            return floats(sum(parts))
        curve = self.family.curve(self._rows.y, self._rows.sizes, draws)
        return floats((curve.kernel(self._predictor(self._rows, draws)) + curve.constant) @ self._counts)

    @cached_property
    def _labels(self) -> Array:
        return np.sort(np.concatenate([block.labels for block in self._blocks]))

    def _group_effects(self, draws: Draws, rng: np.random.Generator) -> Array | None:
        if not (groups := self.patients.groups):
            return None
        shape = self._blocks[0].dimensions, len(draws[groups.parameters[0]]), len(self._labels)
        if not ("_after_data" in draws and draws["_after_data"].all()):
            return effects_from(rng.standard_normal(shape), groups, draws)
        effects = np.empty(shape)
        for block in self._blocks:
            drawn = block.draw(self._predictor(block.rows, draws), draws, self._effort, rng)
            effects[..., np.searchsorted(self._labels, block.labels)] = drawn
        return effects

    def _arm_means(self, rng: np.random.Generator, draws: Draws) -> Array:
        effects, shares = self._group_effects(draws, rng), self._counts * self._rows.sizes
        means = [
            self.family.mean(self._predictor(self._rows, draws, effects, arm), draws)
            for arm in self._rows.under
        ]
        return np.stack([each @ shares / shares.sum() for each in means], axis=1)

    def _r2(self, draws: Draws) -> Array:
        patients, coefficients = self.patients, columns(draws, self.patients.names)
        covariance = np.atleast_2d(np.cov(patients.matrix.T, ddof=0, aweights=patients.sizes))
        explained = np.vecdot(coefficients @ covariance, coefficients)
        level = draws.get("intercept", 0 * explained) + (
            0 if patients.offset is None else patients.offset.mean()
        )
        other = self.family.residual_variance(level, draws)
        if groups := patients.groups:
            sd, *more = (draws[name] for name in groups.parameters)
            other = other + sd**2
            if groups.slope is not None:
                other += more[0] * (
                    2 * sd * more[1] * groups.slope.mean() + more[0] * np.mean(groups.slope**2)
                )
        return floats(explained / (explained + other))

    def _rule_error(self, draws: Draws) -> Array:
        def gap(some: Draws) -> Array:
            finer, used = (self._total_log_likelihood(some, self._effort + more) for more in (1, 0))
            return floats(finer - used)

        return in_chunks(gap, Rows(draws, slice(_PROBES)), len(self._counts))

    def _roughness(self, draws: Draws, weights: Array) -> float:
        """1 where a finer rule would move the posterior by 0.015 SD, or the log marginal likelihood by 0.1."""
        if not self._blocks or self.family.gaussian:
            return 0.0
        shares = (weights[:_PROBES] + 1e-300) / (weights[:_PROBES] + 1e-300).sum()
        gaps = np.where(shares > 1e-9, draws["_rule_error"], 0)
        found = max(np.sqrt(shares @ (gaps - shares @ gaps) ** 2) / 0.015, abs(shares @ gaps) / 0.1)
        return float(np.nan_to_num(found, nan=np.inf))
