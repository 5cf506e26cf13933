"""The tables `value_of_information` and `sample_information`: what is worth learning before the choice is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.decision import Choice
from counterprior.decision.information import Information, Value, people_affected
from counterprior.decision.sample import Values, joint_sample
from counterprior.errors import InputError, located, suggestion
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.decision import DECISION_INPUTS
from counterprior.findings.tables.information import SAMPLE_INFORMATION, VALUE_OF_INFORMATION
from counterprior.models.base import family_of
from counterprior.numerics.arrays import Array
from counterprior.stages.decision.new_trial import plan_trial
from counterprior.stages.decision.protocols import HoldsInputs
from counterprior.stages.decision.section import Decision

_DRAWS_UNASKED, _DRAWS_ASKED = 2**12, 2**15
_MANY_ACTIONS = 8  # from which fewer draws are taken unasked, since the work grows with actions times inputs
_WORTH_NAMING = 0.05  # of the EVPI
_SETTLED = 0.999  # a P(best) that leaves nothing to hang on
_REFERENCE = "Strong M, Oakley JE, Brennan A. Medical Decision Making 2014;34:311-326."


@dataclass(frozen=True)
class Appraisal:
    """One case's joint draws, ready to be asked what information is worth. `uncertain` are what its utility uses."""

    values: Values
    uncertain: Mapping[str, Array]
    utilities: Array
    weights: Array
    expected: Array | None

    @cached_property
    def information(self) -> Information:
        return Information(self.utilities, self.weights, self.uncertain, self.expected)

    def draws(self, name: str) -> Array:
        found = self.uncertain[name] if name in self.uncertain else self.values[name]
        if getattr(found, "shape", ()) != self.weights.shape:
            raise InputError(f'"{name}" is not uncertain, so there is nothing to learn about it.')
        return found

    def members(self, name: str) -> list[str]:
        """A name itself, or the members of its family."""
        if name in self.values:
            return [name]
        if found := [each for each in self.values if family_of(each) == name]:
            return found
        raise InputError(f'there is no input or quantity "{name}". {suggestion(name, self.values)}')


def appraise(decision: Decision, case: Case, expected: Array | None = None) -> Appraisal:
    problem, table, evidence = decision.problem(case.dials), decision.table, decision.sweep.evidence
    count = _DRAWS_UNASKED // (4 if expected is not None and expected.size >= _MANY_ACTIONS else 1)
    if table.model_fields_set & {"evppi", "evsi", "population"}:
        count = _DRAWS_ASKED
    sample = joint_sample(case.fit, problem.inputs, problem.seed, problem.joint, count)
    found = problem.evaluate(sample)
    if isinstance(evidence, HoldsInputs):
        uncertain = evidence.inputs
    else:
        drawn = Values(sample.inputs, sample.draws)
        uncertain = {name: x for name in sorted(found.used) if name in drawn and (x := drawn[name]).std() > 0}
    values = Values(problem.known, sample.inputs, sample.draws)
    return Appraisal(values, uncertain, found.utilities(problem.worth), sample.weights, expected)


def add_information(decision: Decision, choices: Mapping[Case, Choice], findings: Findings) -> None:
    _describe_joint_inputs(decision, findings)
    table = decision.table
    people = table.population and people_affected(table.population, table.horizon or 1, table.discount)
    for case, choice in progress.track(choices.items(), "Valuing information"):
        if table.evppi == [] and table.evsi is None:
            return
        appraisal = appraise(decision, case, choice.expected_utility)
        with located("decision.evppi"):
            rows = [
                row | _figures("evppi", found, choice, people) for row, found in _perfect(decision, appraisal)
            ]
        findings.add(
            VALUE_OF_INFORMATION, (case.tag | row for row in sorted(rows, key=lambda row: -row["evppi"]))
        )
        if table.evsi is not None:
            with located("decision.evsi"):
                trials = list(_sampled(decision, appraisal, findings))
            findings.add(
                SAMPLE_INFORMATION,
                (case.tag | row | _figures("evsi", each, choice, people) for row, each in trials),
            )
    if primary := choices.get(decision.sweep.primary):
        _say(decision, primary, findings)
    if findings.rows(VALUE_OF_INFORMATION):
        findings.describe_method(
            "The value of perfect information about single inputs or groups was estimated by spline regression of "
            "the gains in utility on them.",
            _REFERENCE,
        )


def _perfect(decision: Decision, appraisal: Appraisal) -> Iterator[tuple[Row, Value]]:
    asked: Sequence[str | list[str]] = (
        list(appraisal.uncertain) if decision.table.evppi is None else decision.table.evppi
    )
    groups = {
        ", ".join(group): group for group in ([each] if isinstance(each, str) else each for each in asked)
    }
    for title, group in progress.track(groups.items(), "Valuing each input"):
        names = list(dict.fromkeys(member for name in group for member in appraisal.members(name)))
        yield (
            {"inputs": title},
            appraisal.information.perfect([appraisal.draws(name) for name in names], names),
        )


def _sampled(decision: Decision, appraisal: Appraisal, findings: Findings) -> Iterator[tuple[Row, Value]]:
    stated = decision.table.evsi
    assert stated is not None
    appraisal.members(stated.effect)
    trial = plan_trial(stated, appraisal.draws(stated.effect), decision.sweep.evidence)
    findings.describe_method(trial.in_words)
    for patients in stated.patients:
        found = appraisal.information.sampled(trial.effect, [stated.effect], trial.errors(patients))
        yield {"effect": stated.effect, "patients": patients}, found


def _figures(column: str, found: Value, choice: Choice, people: float | None) -> Row:
    """No information is worth more than all of it, which is known more exactly."""
    value = min(found.value, choice.evpi)
    row = {column: value, "error": found.error, "evpi": choice.evpi, "people": people}
    row["share"] = value / choice.evpi if choice.evpi else None
    return row | {
        f"population_{column}": people and people * value,
        "population_evpi": people and people * choice.evpi,
    }


def _describe_joint_inputs(decision: Decision, findings: Findings) -> None:
    problem, level = decision.problem(decision.sweep.dials), decision.sweep.question.level
    for name, marginal in (pair for joint in problem.joint for pair in joint.marginals.items()):
        if formula := decision.inputs.formula(name):
            row = {"distribution": formula.text, "source": decision.source_of(family_of(name))}
        else:
            row = {"distribution": "joint draws", "source": "[decision] samples"}
        lower, upper = marginal.interval(level)
        findings.add(
            DECISION_INPUTS, [{"input": name, **row, "mean": marginal.mean, "lower": lower, "upper": upper}]
        )


def _say(decision: Decision, choice: Choice, findings: Findings) -> None:
    table, tag = decision.table, decision.sweep.primary.tag
    rows = findings.rows(VALUE_OF_INFORMATION, **tag)
    asked = table.evppi is not None
    # Unasked, it is no news that a choice hangs on its only input, or on the outcomes of the arms that it is between.
    telling = rows and (asked or (len(rows) > 1 and not decision.by_outcome_alone))
    if telling and choice.p_best.max() < _SETTLED:
        top = rows[0]
        if top["evppi"] > max(_WORTH_NAMING * choice.evpi, 2 * top["error"]):
            start = "Of the inputs valued, the" if asked else "The"
            findings.say(
                f'{start} choice hangs most on "{top["inputs"]}": knowing it would be worth {_worth(top, "evppi")}.',
                Part.HANGS_ON,
                lead=True,
            )
    for row in findings.rows(SAMPLE_INFORMATION, **tag)[-1:]:
        findings.say(
            f"A new trial of {row['patients']:,} patients would be worth {_worth(row, 'evsi')}, before its cost.",
            Part.HANGS_ON,
        )


def _worth(row: Row, column: str) -> str:
    in_all = f" ({wording.rough(row[f'population_{column}'])} in all)" if row["people"] else ""
    return f"{wording.number(row[column], 2)} a patient{in_all}"
