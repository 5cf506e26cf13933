"""The options that every analysis takes: the question, the priors and likelihoods, and the decision."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from cyclopts import Group, Parameter

from counterprior.errors import InputError

if TYPE_CHECKING:
    from counterprior.api.options import Options

_QUESTION, _PRIORS, _DECISION = (
    Group("Question", sort_key=2),
    Group("Priors and likelihoods", sort_key=3),
    Group("Quantities and decision", sort_key=4),
)
# A name is what comes before a colon that stands outside any formula.
_NAMED = re.compile(r"\s*(?P<name>[^:{]+?)\s*:(?P<rest>\s*[\w\[].*)", re.DOTALL)
_ON_PARAMETER = re.compile(r"\s*(?P<parameter>[\w.]+(?:\[.*?\])?)\s*[=~]\s*(?P<prior>\w+\s*\(.*)", re.DOTALL)
_OUTSIDE_QUOTES = r"""(?:'[^']*'|"[^"]*"|[^;])+"""
_DIAL = re.compile(r"\s*(\w+)\s*=\s*(\S+)\s+from\s+(\S+)\s+to\s+(\S+)\s*")


def _option(text: str, group: Group) -> Parameter:
    return Parameter(help=text, group=group, json_list=False, json_dict=False)


@Parameter(name="*")
@dataclass(kw_only=True)
class Assumptions:
    better: Annotated[
        Literal["lower", "higher"] | None, _option("Which direction is a benefit.", _QUESTION)
    ] = None
    meaningful: Annotated[
        float | None, _option("The smallest benefit that matters, as reported: 0.85 for a ratio.", _QUESTION)
    ] = None
    target: Annotated[
        float | None, _option("The effect that the trial was designed to detect.", _QUESTION)
    ] = None
    margin: Annotated[
        float | None,
        _option("Test non-inferiority: the largest acceptable harm, as reported, such as 1.3.", _QUESTION),
    ] = None
    baseline_risk: Annotated[
        float | None, _option("The risk without treatment, such as 0.15, for absolute effects.", _QUESTION)
    ] = None
    probability: Annotated[
        list[str], _option('A statement whose probability you want: "0.85 < ratio < 1".', _QUESTION)
    ] = field(default_factory=list)
    conclusion: Annotated[
        str | None, _option("The statement to test; any benefit unless given.", _QUESTION)
    ] = None
    certainty: Annotated[
        float | None, _option("The probability at which the conclusion holds; 0.975 unless given.", _QUESTION)
    ] = None
    level: Annotated[
        float | None, _option("The level of credible intervals; 0.95 unless given.", _QUESTION)
    ] = None
    title: Annotated[str | None, _option("The title of the report.", _QUESTION)] = None
    prior: Annotated[
        list[str],
        _option(
            '"Name: normal(0, 1)", or "Name: tau = half_normal(0.5); effect '
            '= flat()". Repeat it for a community; the first is the primary.',
            _PRIORS,
        ),
    ] = field(default_factory=list)
    community: Annotated[
        str | None, _option("Add a ready community: default, zampieri or \"ladder('earlier.csv')\".", _PRIORS)
    ] = None
    likelihood: Annotated[
        list[str], _option('"Name: student_t(df=4)". May be repeated; the first is the primary.', _PRIORS)
    ] = field(default_factory=list)
    dial: Annotated[
        list[str],
        _option('A number that formulas may use, swept for tipping points: "a0 = 0.5 from 0 to 1".', _PRIORS),
    ] = field(default_factory=list)
    ess_method: Annotated[
        Literal["moment", "morita", "elir"] | None, _option("How a prior's worth is counted.", _PRIORS)
    ] = None
    distance: Annotated[
        Literal["cjs", "hellinger"] | None,
        _option("The distance of power-scaling; cumulative Jensen-Shannon unless given.", _PRIORS),
    ] = None
    seed: Annotated[int | None, _option("The seed of any simulation; 0 unless given.", _PRIORS)] = None
    quantity: Annotated[list[str], _option('A derived quantity: "cost = 2000 * risk".', _DECISION)] = field(
        default_factory=list
    )
    utility: Annotated[
        list[str],
        _option(
            'An action and its utility: "treat = 5000 * (1 - ratio) - 400". Repeat it for each action.',
            _DECISION,
        ),
    ] = field(default_factory=list)
    negligible: Annotated[float | None, _option("A regret that is too small to matter.", _DECISION)] = None


def options_of(assumptions: Assumptions | None) -> "Options":
    """The keyword arguments of the Python function."""
    given = vars(assumptions or Assumptions()).copy()
    decision = {
        "utility": definitions(given.pop("utility"), "--utility") or None,
        "negligible": given.pop("negligible"),
    }
    options = {
        "probabilities": given.pop("probability") or None,
        "priors": {name: _prior_table(text) for name, text in named(given.pop("prior"), "--prior").items()},
        "likelihoods": {
            name: {"model": text} for name, text in named(given.pop("likelihood"), "--likelihood").items()
        },
        "checks": {"distance": distance} if (distance := given.pop("distance")) else None,
        "dials": dict(map(_dial, given.pop("dial"))),
        "quantities": definitions(given.pop("quantity"), "--quantity"),
        "decision": {key: value for key, value in decision.items() if value is not None} or None,
    }
    return cast("Options", options | given)


def named(texts: Sequence[str], option: str) -> dict[str, str]:
    """Each "Name: formula". A formula without a name is its own."""
    matches = [(text, _NAMED.fullmatch(text)) for text in texts]
    pairs = [
        (match["name"], match["rest"].strip())
        if match and match["name"].count("(") == match["name"].count(")")
        else (text, text)
        for text, match in matches
    ]
    return _distinct(pairs, option)


def definitions(texts: Sequence[str], option: str) -> dict[str, str]:
    """Each "name = formula"."""
    pairs = []
    for text in texts:
        parts = re.split(r"(?<![<>!=])=(?!=)|:", text, maxsplit=1)
        if len(parts) < 2 or not parts[0].strip():
            raise InputError(f'{option} takes "name = formula", but was given "{text}".')
        pairs.append((parts[0].strip(), parts[1].strip()))
    return _distinct(pairs, option)


def _distinct(pairs: list[tuple[str, Any]], option: str) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'{option} is given "{name}" twice. Give each a name of its own.')
    return dict(pairs)


def _prior_table(text: str) -> dict[str, str]:
    from counterprior.analysis.spec import MAIN_PARAMETER

    pairs = []
    for part in filter(str.strip, re.findall(_OUTSIDE_QUOTES, text)):
        key, _, source = part.partition("=")
        if key.strip() in ("source", "note"):
            pairs.append((key.strip(), source.strip().strip("'\"")))
        elif match := _ON_PARAMETER.fullmatch(part):
            pairs.append((match["parameter"], match["prior"].strip()))
        else:
            pairs.append((MAIN_PARAMETER, part.strip()))
    return _distinct(pairs, "--prior")


def _dial(text: str) -> tuple[str, dict[str, float]]:
    try:
        name, *numbers = match.groups() if (match := _DIAL.fullmatch(text)) else ()
        return name, dict(zip(("value", "from", "to"), map(float, numbers), strict=True))
    except ValueError:
        raise InputError(f'--dial takes "name = 0.5 from 0 to 1", but was given "{text}".') from None
