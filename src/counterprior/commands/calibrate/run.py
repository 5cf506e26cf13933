"""Run a calibration from its file's tables to its findings."""

from pathlib import Path
from typing import Any

from counterprior.analysis.schema import read_toml, validate
from counterprior.commands.calibrate.plan import Plan
from counterprior.commands.calibrate.results import add_results
from counterprior.commands.calibrate.scenarios import scenarios_of
from counterprior.commands.record import record_run
from counterprior.errors import InputError
from counterprior.findings import Findings, Part, wording
from counterprior.inputs.files import Files
from counterprior.models.linear.binary import BinaryRows
from counterprior.simulation.calibration.running import run_study
from counterprior.simulation.calibration.scenario import Scoring
from counterprior.simulation.running import Checkpoints, Workers, cache_folder
from counterprior.stages.checks import DISTANCE_NAMES, REFERENCES

_TRUTHS = {
    None: (
        "True values were drawn from each posterior under priors four times as wide: those that the data "
        "support if the prior is too confident."
    ),
    "prior": "True values were drawn from the prior, so a miss is chance alone and no check can foresee it.",
}

_REPLICATES_ONE_BY_ONE = 200
_ALL_CORES = Workers()


def calibrate(
    document: dict[str, Any],
    files: Files,
    text: str | None,
    workers: Workers = _ALL_CORES,
    folder: Path | None = None,
) -> Findings:
    """`text` is the file, when `document` is just that. Progress is kept in `folder`, or the user's cache."""
    if "analysis" in document:
        document, text = _with_analysis(document, files), None
    plan = validate(Plan, document)
    findings = Findings(plan.title or "Do the checks catch wrong answers in this design?", "calibration")
    scenarios = scenarios_of(plan, files, findings)
    if "replicates" not in document and any(scenario.one_by_one for scenario in scenarios):
        plan = plan.model_copy(update={"replicates": _REPLICATES_ONE_BY_ONE})
    distance = plan.distance or plan.checks.distance
    scoring = Scoring(plan.seed, plan.question.level, plan.decision_certainty, distance)
    record_run(findings, document, files, text, level=plan.question.level, seed=plan.seed)
    checkpoints = Checkpoints(folder or cache_folder(), findings.provenance["input_hash"])
    add_results(
        plan, scenarios, run_study(scenarios, plan.replicates, scoring, workers, checkpoints), findings
    )
    if checkpoints.resumed:
        findings.provenance["resumed_blocks"] = checkpoints.resumed
    if checkpoints.problem:
        findings.warn(checkpoints.problem)
    if not isinstance(plan.truth, dict):
        findings.say(_TRUTHS[plan.truth])
    elif unstated := [name for name in scenarios[0].model.parameters if name not in plan.truth]:
        findings.say(f"The true {wording.listing(unstated, most=4)} came from each posterior.", Part.DETAIL)
    findings.describe_method(
        "Each simulated data set was fitted under the stated priors and given the checks of an ordinary "
        f"analysis, with the {DISTANCE_NAMES[distance]} for power-scaling. Sensitivity is the share of missing "
        "intervals on which a rule fired in the same replicate, and the false-alarm rate that of covering ones. "
        "Monte Carlo errors come from the spread between 20 groups of replicates.",
        *REFERENCES,
    )
    if any(isinstance(scenario.model, BinaryRows) for scenario in scenarios):
        findings.describe_method(
            "Events were binomial, with a logit link. That likelihood was fitted by expectation propagation, and "
            "each posterior was taken as normal."
        )
    return findings


def _with_analysis(document: dict[str, Any], files: Files) -> dict[str, Any]:
    """The named analysis file, with this file's keys in place of its own."""
    own = dict(document)
    if not isinstance(name := own.pop("analysis"), str):
        raise InputError(f"analysis should be the name of an analysis file, but is {name!r}.")
    path = files.folder / name
    files.folder = path.parent
    files.documents.append(path.absolute())
    return read_toml(path)[0] | own
