"""What a kind of evidence, or a program with a file of its own, gives to the rest of the package."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.schema import validate
from counterprior.analysis.spec import Spec
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Table
from counterprior.inputs.files import Files
from counterprior.registry import kind_named
from counterprior.report.document import Section

if TYPE_CHECKING:
    from counterprior.inputs.factors import StatedFactor

Stage = Callable[[Sweep[Any, Any], Findings], None]
Sections = Callable[[Findings], Iterable[Section]]


@dataclass(frozen=True)
class Kind:
    """The file's schema, the command's flags and the function's signature all come from `keys`.

    `stages` run after the shared ones, and add the kind's own `tables`. Without `sections`, a report shows each
    of those as it is declared. `also` names the opt-in options that it takes, and `without` the shared ones
    that mean nothing for it. It `skips` the shared stages that do not apply. `with_factors` states in
    `[evidence]` what the factors of a data frame imply.
    """

    keys: type[Keys]
    load: Callable[[Any, Spec, Files], Evidence]
    stages: Sequence[Stage] = ()
    tables: Sequence[Table] = ()
    sections: Sections | None = None
    also: Sequence[str] = ()
    without: Sequence[str] = ()
    skips: Sequence[Stage] = ()
    with_factors: Callable[[dict[str, Any], Mapping[str, "StatedFactor"]], dict[str, Any]] | None = None


@dataclass(frozen=True)
class Program:
    """`run` takes a file's tables, its data and its text."""

    run: Callable[[dict[str, Any], Files, str | None], Findings]
    tables: Sequence[Table] = ()
    sections: Sections | None = None


def load_evidence(spec: Spec, files: Files) -> Evidence:
    kind: Kind = kind_named(spec.evidence.get("kind"))
    stated = {key: value for key, value in spec.evidence.items() if key != "kind"}
    evidence = kind.load(validate(kind.keys, stated, "evidence"), spec, files)
    evidence.given_spec = spec
    return evidence
