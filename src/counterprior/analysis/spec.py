"""The analysis file."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from counterprior import limits
from counterprior.analysis.decision_spec import GROUP, DecisionTable
from counterprior.analysis.schema import FORMAT, Probability, Strict
from counterprior.analysis.shorthand import (
    MAIN_PARAMETER,
    RESERVED,
    named_members,
    typed_dials,
    typed_likelihoods,
    typed_priors,
)
from counterprior.distributions import Distribution
from counterprior.errors import InputError
from counterprior.options import Option, definitions
from counterprior.priors.language import PriorLike, Recipe, text_of

_PROBABILITY: TypeAdapter[float | None] = TypeAdapter(Probability | None)


def _asked(text: str, **more: Any) -> Option:
    return Option(text, group="Question", **more)


def _assumed(text: str, **more: Any) -> Option:
    return Option(text, group="Priors and likelihoods", **more)


def _table(name: str) -> Option:
    return Option(f"The keys of an analysis file's [{name}].", accepts=Mapping[str, Any], python_only=True)


def _number_or_formula(given: Any) -> Any:
    return given if isinstance(given, str) and "(" in given else _PROBABILITY.validate_python(given)


class Question(Strict):
    holds_options: ClassVar[bool] = True

    better: Annotated[Literal["lower", "higher"] | None, _asked("Which direction is a benefit.")] = None
    meaningful: Annotated[
        float | None, _asked("The smallest benefit that matters, as reported: 0.85 for a ratio.")
    ] = None
    target: Annotated[float | None, _asked("The effect that the trial was designed to detect.")] = None
    margin: Annotated[
        float | None, _asked("Test non-inferiority: the largest acceptable harm, as reported.")
    ] = None
    baseline_risk: Annotated[
        Probability | str | None,
        BeforeValidator(_number_or_formula),
        _asked(
            "The risk without treatment, such as 0.15, for absolute effects. For meta and network, also a "
            'distribution: "beta(20, 80)" or "historical(\'placebo.csv\')".',
            accepts=float | PriorLike,
            convert=lambda risk: text_of(risk) if isinstance(risk, Distribution) else risk,
            typed=str,
        ),
    ] = None
    probabilities: Annotated[
        list[str],
        _asked('Statements whose probability you want: "0.85 < ratio < 1".', flags=("--probability",)),
    ] = Field(default_factory=list)
    conclusion: Annotated[str | None, _asked("The statement to test; any benefit unless given.")] = None
    certainty: Annotated[
        Probability, _asked("The probability at which the conclusion holds; 0.975 unless given.")
    ] = 0.975
    level: Annotated[Probability, _asked("The level of credible intervals; 0.95 unless given.")] = 0.95

    @property
    def known_baseline_risk(self) -> float | None:
        """The baseline risk, where only a number will do."""
        if isinstance(self.baseline_risk, str):
            raise InputError(
                "baseline_risk is a number here, such as 0.15. Only meta and network take a distribution."
            )
        return self.baseline_risk


class CheckSettings(Strict):
    holds_options: ClassVar[bool] = True

    run: bool = True
    distance: Annotated[
        Literal["cjs", "hellinger"],
        _assumed("The distance of power-scaling; cumulative Jensen-Shannon unless given."),
    ] = "cjs"


class BorrowingSettings(Strict):
    """`priors` names those that borrow, where their formulas do not show it. An empty list turns the stage off."""

    priors: list[str] | None = None


class Dial(Strict):
    value: float
    lower: float = Field(alias="from")
    upper: float = Field(alias="to")
    title: str | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not (self.lower <= self.value <= self.upper and self.lower < self.upper):
            raise ValueError(
                f"a dial needs from ≤ value ≤ to, but has from = {self.lower:g}, "
                f"value = {self.value:g} and to = {self.upper:g}."
            )
        return self


class PriorSpec(Strict):
    """One member of the community: a prior for each parameter that it names. `files` hold the user's own refit."""

    on: dict[str, Any] = Field(default_factory=dict)
    files: Any = None
    source: str | None = None
    note: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_parameters(cls, table: Any) -> Any:
        if isinstance(table, str | Recipe | Distribution):
            table = {MAIN_PARAMETER: table}
        if not isinstance(table, dict) or not isinstance(table.get("on", {}), dict):
            return table
        reserved = {key: table[key] for key in RESERVED if key in table}
        named = {key: value for key, value in table.items() if key not in (*RESERVED, "on")}
        return {**reserved, "on": named | table.get("on", {})}

    @field_validator("on")
    @classmethod
    def _only_priors(cls, on: dict[str, Any]) -> dict[str, PriorLike]:
        for parameter, prior in on.items():
            if not isinstance(prior, str | Recipe | Distribution):
                raise ValueError(
                    f'"{parameter}" should be a prior in quotes, such as "normal(0, 1)", but is {prior!r}.'
                )
        return on


class LikelihoodSpec(Strict):
    """`files` hold the user's own fit under it, which needs no `model`."""

    model: str
    files: Any = None
    source: str | None = None
    note: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, table: Any) -> Any:
        if isinstance(table, dict) and "files" in table:
            return {"model": "as_fitted()"} | table
        return {"model": table} if isinstance(table, str) else table


_PRIORS = _assumed(
    '"Name: normal(0, 1)", or "Name: tau = half_normal(0.5); effect = flat()". Give several for a community; the '
    "first is the primary. In Python, a mapping from names to priors or to tables by parameter.",
    flags=("--prior",),
    accepts=Mapping[str, PriorLike | Mapping[str, Any]] | Sequence[PriorLike] | PriorLike,
    convert=named_members,
    parse=typed_priors,
)
_LIKELIHOODS = _assumed(
    '"Name: student_t(df=4)". Give several to compare them; the first is the primary.',
    flags=("--likelihood",),
    accepts=Mapping[str, str | Mapping[str, Any]] | Sequence[str] | str,
    convert=named_members,
    parse=typed_likelihoods,
)
_DIALS = _assumed(
    'A number that formulas may use, swept for tipping points: "a0 = 0.5 from 0 to 1".',
    flags=("--dial",),
    accepts=Mapping[str, Mapping[str, Any]],
    parse=typed_dials,
)
_QUANTITIES = Option(
    'A derived quantity: "cost = 2000 * risk".', flags=("--quantity",), parse=definitions, group=GROUP
)


class Spec(Strict):
    """`evidence` is validated by its kind."""

    format: int = FORMAT
    evidence: dict[str, Any]
    question: Annotated[Question, _table("question")] = Field(default_factory=Question)
    title: Annotated[str | None, _asked("The title of the report.")] = None
    priors: Annotated[dict[str, PriorSpec], _PRIORS] = Field(default_factory=dict)
    community: Annotated[
        str | None, _assumed("Add a ready community: default, zampieri or \"ladder('earlier.csv')\".")
    ] = None
    likelihoods: Annotated[dict[str, LikelihoodSpec], _LIKELIHOODS] = Field(default_factory=dict)
    dials: Annotated[dict[str, Dial], _DIALS] = Field(default_factory=dict)
    ess_method: Annotated[
        Literal["moment", "morita", "elir"], _assumed("How a prior's worth is counted.")
    ] = "moment"
    seed: Annotated[int, Field(ge=0), _assumed("The seed of any simulation; 0 unless given.")] = 0
    checks: Annotated[CheckSettings, _table("checks")] = Field(default_factory=CheckSettings)
    quantities: Annotated[dict[str, str], _QUANTITIES] = Field(default_factory=dict)
    decision: Annotated[DecisionTable | None, _table("decision")] = None
    borrowing: Annotated[BorrowingSettings, _table("borrowing")] = Field(default_factory=BorrowingSettings)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        limits.require_within(len(self.priors), limits.PRIORS, "priors")
        limits.require_within(len(self.likelihoods), limits.LIKELIHOODS, "likelihoods")
        limits.require_within(len(self.dials), limits.DIALS, "dials")
        return self
