"""The `[decision]` section of an analysis file."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from counterprior import limits
from counterprior.analysis.schema import Probability, Strict
from counterprior.options import Option, definitions

GROUP = "Quantities and decision"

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
    willingness_to_pay: float | str | None = None
    curves_to: Annotated[float, Field(gt=0)] | None = None
    effect_unit: str | None = None
    comparator: str | None = None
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
        economic = [key for key in ("effect", "cost", "willingness_to_pay") if getattr(self, key) is not None]
        wanted = {
            "effect",
            "willingness_to_pay",
            "curves_to",
            "comparator",
            "effect_unit",
        } & self.model_fields_set
        if wanted and len(economic) < 3:
            raise ValueError(
                'net monetary benefit needs "effect", "cost" and "willingness_to_pay". Found '
                f"{', '.join(sorted({*economic, *wanted}))}."
            )
        limits.require_within(
            len(self.inputs) + len(self.define), limits.DECISION_INPUTS, "inputs and definitions"
        )
        return self
