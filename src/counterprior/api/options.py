"""The options that every analysis takes, and the analysis file that they amount to."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, TypedDict

from counterprior.analysis.spec import Question
from counterprior.api.result import Result
from counterprior.commands.run import analyse
from counterprior.distributions import Distribution
from counterprior.errors import InputError, suggestion
from counterprior.inputs.files import Files
from counterprior.priors.context import Direction
from counterprior.priors.language import PriorLike, Recipe, text_of


class Options(TypedDict, total=False):
    """The keys of an analysis file, with those of `[question]` among them.

    `priors` maps names to a prior for the main parameter, or to a table such as
    `{"effect": ..., "tau": ..., "source": ...}`. A lone prior, or a list, is named by its text.
    """

    title: str | None
    seed: int | None
    priors: Mapping[str, PriorLike | Mapping[str, Any]] | Sequence[PriorLike] | PriorLike | None
    community: str | None
    ess_method: str | None
    likelihoods: Mapping[str, str | Mapping[str, str]] | Sequence[str] | str | None
    better: Direction | None
    meaningful: float | None
    target: float | None
    margin: float | None
    baseline_risk: float | None
    level: float | None
    probabilities: Sequence[str] | None
    conclusion: str | None
    certainty: float | None
    question: Mapping[str, Any] | None
    dials: Mapping[str, Mapping[str, Any]] | None
    quantities: Mapping[str, str] | None
    decision: Mapping[str, Any] | None
    checks: Mapping[str, Any] | None
    borrowing: Mapping[str, Any] | None


def run_analysis(evidence: Mapping[str, Any], options: Options, files: Files | None = None) -> Result:
    """Run the analysis file that `evidence` and `options` stand for."""
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    for key in given:
        if key not in Options.__annotations__:
            raise InputError(
                f'there is no option "{key}". {suggestion(key, [*Options.__annotations__, *evidence])}'
            )
    question = {
        **given.pop("question", {}),
        **{key: given.pop(key) for key in Question.model_fields if key in given},
    }
    for key in ("priors", "likelihoods"):
        if key in given:
            given[key] = named_members(given[key])
    sweep, findings = analyse({"evidence": dict(evidence), "question": question, **given}, files or Files())
    return Result(findings, sweep)


def data_name(data: Any, files: Files, name: str = "data.csv") -> str:
    """What an analysis file calls `data`: its path, or `name`, under which `files` then holds the frame."""
    if isinstance(data, str | PathLike):
        return str(fspath(data))
    files.stand_ins[name] = data
    return name


def named_members(given: Any) -> Any:
    members = [given] if isinstance(given, str | Recipe | Distribution) else given
    if isinstance(members, list | tuple):
        return {
            format(member) if isinstance(member, Distribution) else text_of(member): member
            for member in members
        }
    return members
