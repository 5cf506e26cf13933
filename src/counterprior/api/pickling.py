"""What a pickled result keeps: its findings, its figures' data, and what it takes to fit its models again.

The fits themselves are left out, since they hold caches that are keyed by places in memory.
"""

import pickle
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from counterprior.analysis.provenance import provenance
from counterprior.analysis.sweep import Sweep
from counterprior.commands.kind import load_evidence
from counterprior.errors import InputError, NotAvailable, located
from counterprior.findings import Findings
from counterprior.inputs.files import Files
from counterprior.numerics.arrays import Array
from counterprior.stages.checks import READINGS
from counterprior.stages.decision.stage import DECIDED


def packed(findings: Findings) -> dict[str, Any]:
    state = {each.name: getattr(findings, each.name) for each in fields(findings)}
    state |= {"_tables": findings.tables, "_waiting": {}}
    drawn = state["_series"].keys() - {DECIDED, READINGS}  # those two only pass from one stage to another
    return state | {"_series": {name: findings.series(name) for name in drawn}}


def unpacked(state: dict[str, Any]) -> Findings:
    return replace(
        Findings(**state), _series={name: partial(_same, x) for name, x in state["_series"].items()}
    )


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Refit:
    """`spec` is pickled apart, so that a result opens where the user's functions or models do not."""

    spec: bytes | None
    quartiles: Array

    @classmethod
    def of(cls, sweep: Sweep) -> "Refit":
        try:
            spec = cloudpickle.dumps(sweep.evidence.given_spec)
        except (pickle.PicklingError, TypeError, ValueError, NotImplementedError):
            spec = None
        return cls(spec, _quartiles(sweep))

    def sweep(self, read: Files, records: dict[str, Any]) -> Sweep:
        """Fit again from the same data, and refuse if they or the answers have changed."""
        with located("a pickled result fits its models again, and this one cannot"):
            if self.spec is None:
                raise InputError("it was given a function or a model that does not pickle. Run it again.")
            contents = {name: source.path or source.content for name, source in read.used.items()}
            files = Files(read.folder, contents, documents=read.documents)
            sweep = Sweep(load_evidence(pickle.loads(self.spec), files))
            for name, record in provenance({}, files, "", 0, confidential=True)["data"].items():
                if record.get("sha256") != records.get(read.short_names.get(name, name), {}).get("sha256"):
                    raise InputError(f"{name} has changed. Run the analysis again.")
            found, spread = _quartiles(sweep), np.nanmax(np.diff(self.quartiles), initial=0)
            if found.shape != self.quartiles.shape or not np.allclose(
                found, self.quartiles, rtol=1e-9, atol=1e-3 * spread, equal_nan=True
            ):
                raise InputError("its data or the software have changed. Run the analysis again.")
        return sweep


def _quartiles(sweep: Sweep) -> Array:
    """Of the main quantity, in each case."""
    found = np.full((len(sweep.cases), 2), np.nan)
    for row, case in zip(found, sweep.cases, strict=True):
        try:
            row[:] = case.fit[sweep.evidence.reported(case.fit)[0]].interval(0.5)
        except NotAvailable:
            continue
    return found
