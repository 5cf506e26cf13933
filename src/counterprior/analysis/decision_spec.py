"""The `[decision]` section of an analysis file."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from counterprior import limits
from counterprior.analysis.schema import ONE_OR_MANY, Probability, Strict
from counterprior.errors import InputError
from counterprior.options import Option, definitions

GROUP = "Quantities and decision"

_A_TRIAL = "effect = rr; measure = RR; control_risk = 0.2; patients = 500 2000"
# A comma ends a name, except within brackets: b[1,2].
_NAME = re.compile(r"(?:\[[^\]]*\]|\([^)]*\)|[^,])+")
_Share = Annotated[float, Field(ge=0, lt=1)]


def _choosing(text: str, **more: Any) -> Option:
    return Option(text, opt_in=True, group=GROUP, **more)


def _by_stage(text: str) -> Option:
    return _choosing(
        f"{text} Give one for all stages, or one for each in turn.",
        typed=list[float],
        parse=lambda values: values[0] if len(values) == 1 else values,
    )


class StageRules(Strict):
    """A threshold is one for all stages, or a list with one for each."""

    holds_options: ClassVar[bool] = True

    drop_below: Annotated[
        _Share | list[_Share] | None, _by_stage("Drop an arm whose chance of being best is below this.")
    ] = None
    select_above: Annotated[
        Probability | list[Annotated[float, Field(gt=0, le=1)]] | None,
        _by_stage("Select an arm whose chance of being best is above this."),
    ] = None
    keep: Annotated[list[str], _choosing("Arms that are never dropped, such as the control.")] = Field(
        default_factory=list
    )


class Input(Strict):
    distribution: Any
    source: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, table: Any) -> Any:
        return table if isinstance(table, dict) else {"distribution": table}


class NewTrial(Strict):
    """A trial with two equal arms that would estimate `effect`. Each of `patients` is a size of both together."""

    effect: str
    patients: Annotated[list[Annotated[int, Field(ge=2)]], ONE_OR_MANY, Field(min_length=1, max_length=50)]
    measure: Literal["OR", "RR", "HR", "log OR", "log RR", "log HR", "RD", "MD", "SMD"] | None = None
    control_risk: Probability | None = None
    sd: Annotated[float, Field(gt=0)] | None = None


def _groups(texts: list[str]) -> list[list[str]]:
    return [[name.strip() for name in _NAME.findall(text)] for text in texts if text != "none"]


def _trial(texts: list[str]) -> dict[str, Any]:
    table: dict[str, Any] = dict(definitions([part for text in texts for part in text.split(";")]))
    try:
        table |= {key: float(table[key]) for key in ("control_risk", "sd") if key in table}
        return table | {"patients": [int(size) for size in table["patients"].split()]}
    except (KeyError, ValueError):
        raise InputError(f'it takes "{_A_TRIAL}", with plain numbers.') from None


class DecisionTable(Strict):
    holds_options: ClassVar[bool] = True

    utility: Annotated[
        Any,
        Option(
            'An action and its utility: "treat = 5000 * (1 - ratio) - 400".', parse=definitions, group=GROUP
        ),
    ] = None
    negligible: Annotated[
        float | None, Field(ge=0), Option("A regret that is too small to matter.", group=GROUP)
    ] = None
    highest: str | None = None
    lowest: str | None = None
    worth: Annotated[
        float | str | None,
        _choosing(
            "The utility of one unit of the outcome, in the units of cost; 1 unless given.", typed=float
        ),
    ] = None
    cost: Annotated[Any, _choosing('An arm\'s cost, taken off its utility: "A = 5".', parse=definitions)] = (
        None
    )
    effect: Any = None
    willingness_to_pay: Annotated[
        float | str | None,
        _choosing("The most that one unit of effect is worth, in the units of cost: 20000.", typed=float),
    ] = None
    curves_to: Annotated[
        float | None, Field(gt=0), _choosing("The highest willingness to pay on the curves.")
    ] = None
    effect_unit: Annotated[str | None, _choosing('What the effect is counted in, such as "QALYs".')] = None
    comparator: Annotated[str | None, _choosing("The strategy that increments are taken from.")] = None
    evppi: Annotated[
        Annotated[list[str | Annotated[list[str], Field(min_length=1)]], ONE_OR_MANY] | None,
        _choosing('An input to value, or a group: "a, b". By default each input alone.', parse=_groups),
    ] = None
    evsi: Annotated[
        NewTrial | None,
        _choosing(f'A new trial to value: "{_A_TRIAL}".', accepts=Mapping[str, Any], parse=_trial),
    ] = None
    population: Annotated[
        float | None, Field(gt=0), _choosing("The patients whom the decision affects each year.")
    ] = None
    horizon: Annotated[float | None, Field(gt=0), _choosing("The years for which it will affect them.")] = (
        None
    )
    discount: Annotated[
        float,
        Field(ge=0, lt=0.5),
        _choosing("The yearly discount on later patients: 0.035. By default none."),
    ] = 0
    samples: Any = None
    inputs: dict[str, Input] = Field(default_factory=dict)
    define: dict[str, str] = Field(default_factory=dict)
    stages: StageRules | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [key for key in ("utility", "highest", "lowest", "effect") if getattr(self, key) is not None]
        if len(ways) > 1:
            raise ValueError(f'"{ways[0]}" and "{ways[1]}" each state the utility. Keep one.')
        if self.worth is not None and (self.utility is not None or self.effect is not None):
            raise ValueError('"worth" goes with "highest" or "lowest", and not with formulas of your own.')
        if (self.population is None) != (self.horizon is None) or (self.discount and self.horizon is None):
            raise ValueError('give both "population", the patients each year, and "horizon", in years.')
        limits.require_within(
            len(self.inputs) + len(self.define), limits.DECISION_INPUTS, "inputs and definitions"
        )
        return self

    def require_whole(self) -> None:
        """Net monetary benefit has three parts. This waits for the evidence, which may bring some of them."""
        economic = [key for key in ("effect", "cost", "willingness_to_pay") if getattr(self, key) is not None]
        wanted = {
            "effect",
            "willingness_to_pay",
            "curves_to",
            "comparator",
            "effect_unit",
        } & self.model_fields_set
        if wanted and len(economic) < 3:
            raise InputError(
                'decision: net monetary benefit needs "effect", "cost" and "willingness_to_pay". Found '
                f"{', '.join(sorted({*economic, *wanted}))}."
            )
