"""Run an analysis from its file's tables to its findings."""

from typing import Any

from counterprior import progress
from counterprior.analysis.provenance import provenance
from counterprior.analysis.schema import validate
from counterprior.analysis.spec import Spec
from counterprior.analysis.sweep import Sweep
from counterprior.commands.kind import load_evidence
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.inputs.selection import in_words
from counterprior.numerics.arrays import keep_freed_memory
from counterprior.registry import kind_named
from counterprior.stages.assumptions import describe_assumptions
from counterprior.stages.borrowing.stage import borrow
from counterprior.stages.checks import check
from counterprior.stages.decision.stage import decide
from counterprior.stages.estimates import estimate
from counterprior.stages.prior_predictive import predict
from counterprior.stages.sliders import explore
from counterprior.stages.slips import require_reachable, say_misplaced_priors
from counterprior.stages.tipping import tip
from counterprior.stages.verdict.stage import give_verdict

# Each adds to the findings, and returns at once if the analysis gives it nothing to do.
STAGES = (
    require_reachable,
    say_misplaced_priors,
    describe_assumptions,
    estimate,
    check,
    tip,
    decide,
    borrow,
    predict,
    explore,
)


def prepare(document: dict[str, Any], files: Files) -> Sweep:
    """Read the evidence and fit every case."""
    progress.report("Reading")
    keep_freed_memory()
    files.check_formulas(document)
    return Sweep(load_evidence(validate(Spec, document), files))


def analyse(document: dict[str, Any], files: Files, text: str | None = None) -> tuple[Sweep, Findings]:
    """`text` is the analysis file, when `document` came from one."""
    sweep = prepare(document, files)
    evidence = sweep.evidence
    findings = Findings(sweep.spec.title or evidence.title, evidence.kind, opening=evidence.opening())
    if where := getattr(evidence.keys, "where", None):
        kept = f"Only rows where {in_words(where)} were used."
        findings.opening = f"{findings.opening} {kept}".strip()
        findings.describe_method(kept)
    findings.add_labels(evidence.labels())
    evidence.describe(findings)
    kind = kind_named(evidence.kind)
    for stage in (*(each for each in STAGES if each not in kind.skips), *kind.stages, give_verdict):
        stage(sweep, findings)
    findings.warnings[:] = dict.fromkeys([*evidence.warnings, *findings.warnings])
    findings.provenance |= provenance(
        document, files, text, sweep.spec.seed, confidential=evidence.confidential
    )
    findings.provenance |= {"level": sweep.question.level, "certainty": sweep.question.certainty}
    return sweep, findings
