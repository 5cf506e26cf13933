"""What a multi-arm trial supplies to an analysis."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Label, Row, wording
from counterprior.inputs.files import Files
from counterprior.kinds.arms import defaults, priors, question
from counterprior.kinds.arms.keys import ArmsKeys
from counterprior.kinds.arms.likelihoods import OUTCOME_WORDS, arm_likelihood, build_model
from counterprior.kinds.arms.reading.trial import load_trial
from counterprior.kinds.arms.tables import EVIDENCE
from counterprior.models.arms.likelihoods import LargeSampleLikelihood
from counterprior.models.arms.model import SUPPORTS, ArmsModel
from counterprior.models.base import Fit, Likelihood, Model
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import parsed
from counterprior.stages.decision.protocols import DefaultDecision

_NUISANCES = {"continuous": ("sigma", "rho"), "binary": ("rho",), "count": ("k", "rho")}
_NUISANCE_TITLES = {
    "sigma": "Spread within arms (σ)",
    "rho": "Intracluster correlation",
    "k": "Dispersion (k)",
}


class ArmsEvidence(Evidence):
    keys: ArmsKeys

    def __init__(self, keys: ArmsKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        loaded = load_trial(self.keys, spec, files)
        self.data, self.control, self.confidential = loaded.data, loaded.control, loaded.confidential
        self.warnings += loaded.notes
        self._event, self.stages = loaded.event, self.data.stages
        self.margin = question.settle_margin(spec, self.data, self.control)
        self.nuisances = _NUISANCES[self.data.outcome]
        self.arms = [f"arm[{name}]" for name in self.data.arms]
        self.with_priors = {name for member in spec.priors.values() for name in member.on}

    @property
    def title(self) -> str:
        return f"{len(self.arms)} arms: {Path(self.keys.data).name}"

    @property
    def parameters(self) -> Sequence[str]:
        return ["arm", *self.arms, *self.nuisances]

    def context(self, parameter: str) -> Context:
        if parameter in self.nuisances:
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

    def subject(self) -> str:
        others = [arm for arm in self.data.arms if arm != self.control]
        counted = "" if self._event is None else f' in how often the outcome is "{self._event}"'
        if self.control is None:
            return f"{len(others)} arms against each other{counted}"
        return f"{others[0] if len(others) == 1 else f'{len(others)} arms'} against {self.control}{counted}"

    def statements(self) -> Mapping[str, str]:
        return question.statements(self.question, self.data, self.control, self.margin)

    def default_community(self) -> dict[str, PriorSpec]:
        return priors.default_community(self.data, self.control, self.margin)

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        common = next(member.on for member in self.default_community().values() if "arm" in member.on)
        chosen = {} if set(self.arms) <= set(stated) else dict(common)
        nuisance = arm_likelihood(self.data.outcome, likelihood).nuisance(self.data.outcome)
        if nuisance and nuisance not in likelihood.settings:
            chosen[nuisance] = priors.default_nuisance_prior(self.data, nuisance, likelihood.name)
        return chosen

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return defaults.default_likelihoods(self.data, self.with_priors, self.warnings)

    def default_decision(self) -> DefaultDecision:
        return DefaultDecision(uninformative=self.data.sameness is not None)

    def model(self, likelihood: Likelihood) -> Model:
        data = self.data
        model = build_model(data, likelihood)
        if model.nuisance in ("rho", "k") and np.unique(data.rows.unit).size <= len(self.arms):
            self.warnings.append(
                f"With one {'cluster' if data.cluster_column else 'row'} for each arm the data say little about "
                f"{model.nuisance}, so under {likelihood.name}() its prior sets the width of every interval."
            )
        nuisance = model.likelihood.nuisance(data.outcome)
        if (nuisance in likelihood.priors or model.known is not None) and nuisance in self.with_priors:
            self.warnings.append(
                f"{nuisance} is set both under [priors] and in {likelihood.name}(…). The likelihood's is used."
            )
        return model

    def checked(self, fit: Fit) -> Sequence[str]:
        return self.arms

    def headline(self, fit: Fit) -> Sequence[str]:
        return []

    def labels(self) -> Mapping[str, Label]:
        noun, percent = question.NOUNS[self.data.outcome].capitalize(), self.data.outcome == "binary"
        arms = {f"arm[{name}]": Label(f"{noun} in {name}", percent=percent) for name in self.data.arms}
        return {
            "arm": Label(noun, percent=percent),
            **arms,
            **{name: Label(_NUISANCE_TITLES[name]) for name in self.nuisances},
        }

    def describe(self, findings: Findings) -> None:
        data = self.data
        findings.add(EVIDENCE, self._evidence_rows())
        summed = data.outcome != "continuous" and len(data.modelled) < len(data.rows)
        findings.describe_method(
            f"The data were {OUTCOME_WORDS[data.outcome]} in {len(data.arms)} arms, from "
            f"{wording.counted(len(data.rows), 'row')}{', summed within clusters' if summed else ''}. "
            f"Each arm had its own {question.NOUNS[data.outcome]}, and the arms shared any nuisance parameter."
        )
        if self.keys.cumulative:
            findings.describe_method(
                "The rows held cumulative totals, from which each stage's own were found."
            )
        if self._event is not None:
            findings.describe_method(f'An outcome of "{self._event}" counted as the event.')
        for warning in self._cautions():
            findings.warn(warning)

    def describe_likelihood(self, case: Case[ArmsModel], formula: str) -> Row:
        """What a likelihood assumes, and whether it is an approximation."""
        form, stated = case.model.likelihood, parsed(formula)
        name = (
            "large_sample"
            if isinstance(form, LargeSampleLikelihood)
            else stated.bare_name or stated.outermost_call
        )
        return {"assumes": defaults.REASONS[str(name)], "approximate": not form.exact}

    def _evidence_rows(self) -> Iterator[Row]:
        data = self.data
        for name, rows, average, missing in zip(
            data.arms, data.by_arm, data.averages, data.missing, strict=True
        ):
            row: Row = {"arm": name, "outcome": data.outcome, "n": int(rows.patients.sum())}
            if data.clustered or data.cluster_column:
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


ArmsSweep = Sweep[ArmsEvidence, ArmsModel]
