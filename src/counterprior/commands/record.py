"""What every program keeps of its run."""

from collections.abc import Iterable
from typing import Any

from counterprior.analysis.provenance import provenance
from counterprior.findings import Findings
from counterprior.inputs.files import Files


def record_run(
    findings: Findings,
    document: dict[str, Any],
    files: Files,
    text: str | None,
    *,
    level: float,
    seed: int = 0,
    warnings: Iterable[str] = (),
    confidential: bool = False,
) -> Findings:
    """Add the warnings gathered on the way, each once, and what it takes to repeat the run."""
    for warning in warnings:
        findings.warn(warning)
    findings.provenance |= provenance(document, files, text, seed, confidential=confidential) | {
        "level": level
    }
    return findings
