"""What a multi-arm trial supplies to an analysis."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from counterprior.analysis import wording
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.findings import Findings, Label, Row
from counterprior.analysis.kinds.arms import defaults
from counterprior.analysis.kinds.arms.comparisons import compare_arms
from counterprior.analysis.kinds.arms.criticism import criticise
from counterprior.analysis.kinds.arms.likelihoods import OUTCOME_WORDS, SUITED, arm_likelihood, build_model
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.schema import Strict, validate
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.errors import located
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.table import Table, read_table
from counterprior.models.arms.cumulative import looks_cumulative
from counterprior.models.arms.model import SUPPORTS
from counterprior.models.arms.observations import Outcome
from counterprior.models.arms.reading import possible_outcomes, read_observations
from counterprior.models.base import Fit, Likelihood, Model
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Context, Files, Unit

_NOUNS = {"continuous": "Mean", "binary": "Risk", "count": "Rate"}
_NUISANCES = {"continuous": "sigma", "binary": "rho", "count": "k"}
_NUISANCE_TITLES = {
    "sigma": "Spread within arms (σ)",
    "rho": "Intracluster correlation",
    "k": "Dispersion (k)",
}


class ArmsTable(Strict):
    data: str
    outcome: Outcome | None = None
    control: str | None = None
    columns: dict[str, str] | None = None
    sheet: str | None = None
    cumulative: bool | None = None


class ArmsEvidence(Evidence):
    def __init__(self, spec: Spec, files: Files) -> None:
        super().__init__(spec, files)
        self.stated = validate(ArmsTable, self.table, "evidence")
        table = read_table(files.locate(self.stated.data), self.stated.columns, self.stated.sheet)
        outcome = self.stated.outcome or self._implied_outcome(table)
        self.data = read_observations(table, outcome, cumulative=bool(self.stated.cumulative))
        self.warnings += table.notes
        self.confidential = not table.has("n") or bool(np.any(self.data.rows.patients == 1))
        self.nuisance = _NUISANCES[self.data.outcome]
        self.arms = [f"arm[{name}]" for name in self.data.arms]
        names, control = self.data.arms, self.stated.control
        self.control = names[
            (plain_control(names) or 0) if control is None else find_arm(names, control, "control")
        ]
        self._cluster_column = table.has("cluster")

    def _implied_outcome(self, table: Table) -> Outcome:
        """Whole numbers may be scores or counts. The likelihoods that the user chose say which."""
        dials = {name: floats(dial.value) for name, dial in self.spec.dials.items()}
        stated = []
        for name, likelihood in self.spec.likelihoods.items():
            with located(f'likelihood "{name}"'):
                stated.append(read_likelihood(likelihood.model, dials))

        def suits(outcome: Outcome) -> bool:
            suited = SUITED[outcome]
            return all(
                each.name in suited and {*each.settings, *each.priors} <= {*suited[each.name]}
                for each in stated
            )

        possible = possible_outcomes(table)
        return next(filter(suits, possible), possible[0])

    @property
    def title(self) -> str:
        return f"{len(self.arms)} arms: {Path(self.stated.data).name}"

    @property
    def parameters(self) -> Sequence[str]:
        return ["arm", *self.arms, self.nuisance]

    def context(self, parameter: str) -> Context:
        if parameter == self.nuisance:
            return Context(parameter, support=SUPPORTS[parameter])
        units = {
            "binary": Unit("patients", "binomial"),
            "count": Unit("units of exposure", "poisson"),
            "continuous": Unit("patients", "normal", self.data.pooled_sd) if self.data.pooled_sd else None,
        }
        sizes = [rows.size.sum() for rows in self.data.by_arm]
        size = sizes[self.arms.index(parameter)] if parameter in self.arms else np.mean(sizes)
        outcome = self.data.outcome
        return Context(parameter, support=SUPPORTS[outcome], unit=units[outcome], size=float(size) or None)

    def default_community(self) -> dict[str, PriorSpec]:
        return defaults.default_community(self.data)

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        primary = next(iter(self.default_community().values()))
        priors = {} if set(self.arms) <= set(stated) else dict(primary.on)
        nuisance = arm_likelihood(self.data.outcome, likelihood).nuisance(self.data.outcome)
        if nuisance and nuisance not in likelihood.settings:
            priors[nuisance] = defaults.default_nuisance_prior(self.data, nuisance)
        return priors

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        patients = self.data.outcome == "continuous" and np.all(self.data.rows.size == 1)
        if patients and (objection := defaults.student_t_objection(self.data)):
            self.warnings.append(f"The Student-t likelihood was left out: {objection}")
        return defaults.default_likelihoods(self.data)

    def model(self, likelihood: Likelihood) -> Model:
        model = build_model(self.data, likelihood)
        if self.data.outcome != "continuous" and model.nuisance and len(self.data.modelled) <= len(self.arms):
            self.warnings.append(
                f"With one row for each arm the data say little about {self.nuisance}, so under "
                f"{likelihood.name}() its prior sets the width of every interval."
            )
        in_formula = self.nuisance in likelihood.priors or model.known is not None
        if in_formula and any(self.nuisance in member.on for member in self.spec.priors.values()):
            self.warnings.append(
                f"{self.nuisance} is set both under [priors] and in {likelihood.name}(…). The likelihood's is used."
            )
        return model

    def checked(self, fit: Fit) -> Sequence[str]:
        return self.arms

    def headline(self, fit: Fit) -> Sequence[str]:
        return []

    def labels(self) -> Mapping[str, Label]:
        noun, percent = _NOUNS[self.data.outcome], self.data.outcome == "binary"
        arms = {f"arm[{name}]": Label(f"{noun} in {name}", percent=percent) for name in self.data.arms}
        return {
            "arm": Label(noun, percent=percent),
            **arms,
            self.nuisance: Label(_NUISANCE_TITLES[self.nuisance]),
        }

    def describe(self, findings: Findings) -> None:
        data = self.data
        findings.add("evidence", self._evidence_rows())
        summed = data.outcome != "continuous" and len(data.modelled) < len(data.rows)
        findings.describe_method(
            f"The data were {OUTCOME_WORDS[data.outcome]} in {len(data.arms)} arms, from "
            f"{wording.counted(len(data.rows), 'row')}{', summed within clusters' * summed}. Each arm had its own "
            f"{_NOUNS[data.outcome].lower()}, and the arms shared any nuisance parameter."
        )
        if self.stated.cumulative:
            findings.describe_method(
                "The rows held cumulative totals, from which each stage's own were found."
            )
        for warning in self._cautions():
            findings.warn(warning)

    def add_findings(self, sweep: Sweep, findings: Findings) -> None:
        compare_arms(sweep, findings, self.data, self.control)
        criticise(sweep, findings, self.data)

    def _evidence_rows(self) -> Iterator[Row]:
        data = self.data
        for name, rows, average, missing in zip(
            data.arms, data.by_arm, data.averages, data.missing, strict=True
        ):
            row: Row = {"arm": name, "outcome": data.outcome, "n": int(rows.patients.sum())}
            if data.clustered or self._cluster_column:
                row["clusters"] = np.unique(rows.unit).size
            if data.outcome == "continuous":
                squares = rows.squares.sum() + rows.size @ (rows.y - average) ** 2
                row |= {"mean": average, "sd": np.sqrt(squares / (row["n"] - 1)) if row["n"] > 1 else None}
            else:
                row["events"] = int(rows.y.sum())
            if data.outcome == "count":
                row["exposure"] = rows.size.sum()
                if len(data.rows) == data.rows.patients.sum() <= len(data.arms):
                    row["n"] = None  # the row is a whole arm, of unknown size
            yield row | {"missing": missing}

    def _cautions(self) -> Iterator[str]:
        data = self.data
        series = data.rows.unit if self._cluster_column else data.rows.arm
        if self.stated.cumulative is None and looks_cumulative(data, series):
            yield (
                "The totals never fall from one stage to the next, so they may be cumulative. Each row was taken "
                "as new patients: if it holds the totals so far, patients are counted twice and these results are "
                "wrong. Say which with --cumulative or --no-cumulative (in a file, cumulative under [evidence])."
            )
        if any(data.missing):
            where = [
                f"{count:,} in {name}" for name, count in zip(data.arms, data.missing, strict=True) if count
            ]
            yield (
                f"The outcome is missing in {wording.counted(sum(data.missing), 'row')} ({wording.listing(where)}). "
                "Such rows are left out, which is right only if being missing has nothing to do with the outcome."
            )
        for name, rows in zip(data.arms, data.by_arm, strict=True):
            if not len(rows):
                yield f'Arm "{name}" has no outcomes, so its result is the prior alone.'
            elif rows.patients.sum() == 1 and len(data.rows) > len(data.arms):
                unit = "row" if data.outcome == "count" else "patient"
                yield f'Arm "{name}" has one {unit}, so its result leans on the prior and on the other arms\' spread.'
            elif data.outcome != "continuous" and not rows.y.any():
                yield f'Arm "{name}" has no events, so the prior sets how near to zero its result is.'
        clusters = np.unique(data.rows.unit) // len(data.arms)
        if np.unique(clusters).size < clusters.size:
            yield (
                "Some clusters appear in more than one arm. Each arm's part was taken as a separate cluster, which "
                "overstates the uncertainty of a comparison if patients were randomised within clusters."
            )
