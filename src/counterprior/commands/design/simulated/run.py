"""Simulate a design, from its file's tables to its findings."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from counterprior import limits
from counterprior.analysis.schema import validate
from counterprior.commands.design.rules import warn_of_p_values
from counterprior.commands.design.simulated import results, sentences
from counterprior.commands.design.simulated.assumptions import LEVEL, analyses_of, truths_of
from counterprior.commands.design.simulated.protocol import pair_of_arms, protocol_of
from counterprior.commands.design.simulated.spec import SimulatedSpec
from counterprior.commands.record import record_run
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.simulation.multiarm.study import Study, run_study
from counterprior.simulation.running import Checkpoints, Workers, cache_folder

_ALL_CORES = Workers()


def simulate_design(
    document: dict[str, Any],
    files: Files,
    text: str | None,
    workers: Workers = _ALL_CORES,
    folder: Path | None = None,
) -> Findings:
    """`text` is the file, when `document` is just that. Progress is kept in `folder`, or the user's cache."""
    spec = validate(SimulatedSpec, document)
    pair = pair_of_arms(spec, files)
    protocol = protocol_of(spec, pair)
    title = spec.title or f"A simulated trial of {len(protocol.arms)} arms"
    findings = Findings(title, "simulated-design", opening=sentences.opening(spec, protocol))
    findings.add_labels({"truth": replace(pair.labels["control"], title="True value")})
    truths, analyses = truths_of(spec, protocol, pair), analyses_of(spec, protocol, pair, findings)
    limits.require_within(len(truths) * len(analyses), limits.SCENARIOS, "pairs of a truth and an analysis")
    limits.require_within(len(truths) * len(analyses) * spec.trials, limits.REPLICATES, "trials to analyse")
    record_run(
        findings, document, files, text, level=LEVEL, seed=spec.seed, warnings=dict.fromkeys(pair.warnings)
    )
    study = Study(protocol, list(analyses.values()), list(truths.values()), spec.trials, spec.seed)
    checkpoints = Checkpoints(folder or cache_folder(), findings.provenance["input_hash"])
    results.add_tables(study, list(truths), list(analyses), run_study(study, workers, checkpoints), findings)
    if checkpoints.resumed:
        findings.provenance["resumed_blocks"] = checkpoints.resumed
    if checkpoints.problem:
        findings.warn(checkpoints.problem)
    limit = results.error_limit(findings, spec.design.acceptable_error)
    results.add_breaking_points(findings, limit, spec.design.sd)
    warn_of_p_values(spec.success, len(protocol.units), findings)
    sentences.summarise(findings, limit, stated=spec.design.acceptable_error is not None)
    sentences.describe(spec, protocol, findings)
    return findings
