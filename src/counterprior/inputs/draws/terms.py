"""Which columns are variables and which are log-density terms, and the running sums of the terms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from counterprior.errors import InputError, suggestion
from counterprior.inputs.draws.rounding import rounding_variances, too_coarse
from counterprior.inputs.draws.saved import LogDensity
from counterprior.numerics.arrays import Array

# Names of terms, or named groups of them. A name may be a whole array, one element, or hold a *.
Selection: TypeAlias = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None

MOST_GROUPS = 40
_MOST_PARAMETERS = 500


class Terms(NamedTuple):
    """The terms chosen for each log density. None finds them by their usual names."""

    prior: Selection
    likelihood: Selection


@dataclass(frozen=True)
class Component:
    """`group` is ArviZ's name for it, and `usual` the names that samplers' users give its terms."""

    key: str
    group: str
    usual: tuple[str, ...]

    def recognises(self, family: str) -> bool:
        """`log_lik` and `log_lik_trial2` are terms, but `log_likert` is not."""
        return f"{_folded(family)}_".startswith(tuple(f"{name}_" for name in self.usual))


PRIOR = Component("prior_terms", "log_prior", ("lprior", "log_prior", "logprior"))
LIKELIHOOD = Component(
    "likelihood_terms", "log_likelihood", ("log_lik", "log_likelihood", "loglik", "loglike")
)


@dataclass(frozen=True)
class Family:
    """A scalar or an array: its elements' `names`, and their places among all the columns."""

    name: str
    names: Sequence[str]
    columns: Array
    group: str = "posterior"


def families_of(names: Sequence[str]) -> list[Family]:
    members: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        members.setdefault(name.partition("[")[0], []).append(column)
    return [Family(name, [names[c] for c in columns], np.array(columns)) for name, columns in members.items()]


class Sums:
    """The sums over one component's chosen columns, added up a piece of the draws at a time."""

    def __init__(self, families: Sequence[Family], component: Component, selection: Selection) -> None:
        own = [family for family in families if family.group == component.group]
        saved = [f for f in families if f.group == "posterior" and not f.name.endswith("__")]
        usual = [family for family in saved if component.recognises(family.name)]
        self._factor, self._component = 1.0, component
        if selection is not None:
            candidates = own + usual if own else saved
            entries = _entries(selection, component)
            groups = {
                name: np.unique(np.concatenate([_matching(text, candidates, component) for text in texts]))
                for name, texts in entries.items()
            }
            total = np.unique(_joined(list(groups.values())))
        else:
            # In brms, lprior already holds each tagged lprior_…, so the plain name stands alone.
            plain = [family for name in component.usual for family in usual if _folded(family.name) == name]
            candidates = own or plain[:1] or usual
            if not candidates and component is LIKELIHOOD:
                candidates, self._factor = [f for f in saved if list(f.names) == ["deviance"]], -0.5
            total = np.sort(_joined([family.columns for family in candidates]))
            groups = {family.name: family.columns for family in candidates + (usual if not own else [])}
            if component is PRIOR and plain and not own and 1 < len(plain[0].names) <= MOST_GROUPS:
                del groups[plain[0].name]
                groups = dict(zip(plain[0].names, plain[0].columns[:, None], strict=True)) | groups
        groups = {name: columns for name, columns in groups.items() if not np.array_equal(columns, total)}
        self._groups = list(groups) if len(groups) <= MOST_GROUPS else []
        named = own if component is PRIOR and len(own) <= _MOST_PARAMETERS else []
        self._parameters = [family.name for family in named]
        self._columns = [total, *(groups[name] for name in self._groups), *(f.columns for f in named)]
        self._whole = selection is None or total.size == sum(len(family.names) for family in own or usual)
        self._names: dict[int, str] = {}
        self._left_out = [family.name for family in own + usual]
        self.used = {family.name for family in usual}
        self._spans = [(int(each[0]), int(each[-1])) if each.size else (-1, -1) for each in self._columns]
        summed = np.zeros(max((int(family.columns[-1]) for family in families), default=0) + 1, dtype=bool)
        summed[total] = True
        for family in candidates:
            if (chosen := summed[family.columns]).any():
                pairs = zip(family.columns.tolist(), family.names, chosen.tolist(), strict=True)
                self._names.update((column, name) for column, name, wanted in pairs if wanted)
                self._left_out = [name for name in self._left_out if name != family.name]
                self.used |= {family.name} if family.group == "posterior" else set()
        self._faulty: str | None = None
        self._rounding: dict[tuple[int, int], float] = {}
        self.notes: list[str] = []

    def wants(self, family: Family) -> bool:
        return bool(self._meeting(int(family.columns[0]), len(family.names)))

    def _meeting(self, first: int, count: int) -> list[tuple[int, Array]]:
        """Each sum that has columns among `count` from `first`, and their places there."""
        near = [row for row, (low, high) in enumerate(self._spans) if low < first + count and high >= first]
        return [(row, inside) for row in near if (inside := _within(self._columns[row], first, count)).size]

    def zeros(self, draws: int) -> Array:
        return np.zeros((len(self._columns), draws))

    def add(self, sums: Array, values: Array, first_column: int = 0) -> Array:
        """Add to `sums` their share of `values`, shaped (draws, columns), which start at `first_column`."""
        found: dict[bytes, Array] = {}
        for row, inside in self._meeting(first_column, values.shape[1]):
            with np.errstate(invalid="ignore", over="ignore"):
                if (key := inside.tobytes()) not in found:
                    found[key] = self._factor * np.einsum(
                        "ij->i", take_columns(values, inside), dtype=np.float64
                    )
                sums[row] += found[key]
            # A few draws may be round by chance, so the finest step that any piece shows is the true one.
            least = self._rounding.get((row, first_column), np.inf)
            if least and row <= len(self._groups) and (found[key] != found[key][0]).any():
                variance = self._factor**2 * rounding_variances(take_columns(values, inside)).sum()
                self._rounding[row, first_column] = min(least, variance)
            if row == 0 and self._faulty is None and not np.isfinite(found[key]).all():
                self._faulty = self._names[
                    first_column + inside[np.isfinite(values[:, inside]).all(axis=0).argmin()]
                ]
        return sums

    def density(self, sums: Array) -> LogDensity | None:
        """None if there are no terms, or if they have too few digits, which `notes` then says."""
        if not self._names:
            return None
        columns = list(self._names.values()) if self._factor == 1 else ["−deviance/2"]
        if self._is_too_coarse(sums, 0, f"The {self._component.group.replace('_', ' ')}"):
            return None
        groups = {
            name: sums[row]
            for row, name in enumerate(self._groups, start=1)
            if not self._is_too_coarse(sums, row, f'The term "{name}"')
        }
        parameters = dict(zip(self._parameters, sums[1 + len(self._groups) :], strict=True))
        return LogDensity(sums[0], columns, groups, self._left_out, self._faulty, self._whole, parameters)

    def _is_too_coarse(self, sums: Array, row: int, title: str) -> bool:
        variance = sum(value for (own, _), value in self._rounding.items() if own == row)
        if coarse := too_coarse(sums[row], variance):
            self.notes.append(
                f"{title} was saved with too few digits: near {np.median(sums[row]):,.0f}, rounding hides how it "
                "differs between draws, so it was left out. Save more digits (in CmdStan, sig_figs=12), or one "
                "term for each observation."
            )
        return coarse


def variables_among(families: Sequence[Family], sums: Sequence[Sums]) -> list[Family]:
    """The families that are neither log densities nor a sampler's own statistics."""
    taken = {"deviance", "LogPost"}.union(*(each.used for each in sums))
    found = [f for f in families if f.group == "posterior" and f.name not in taken and f.name[-2:] != "__"]
    if not found:
        raise InputError("there are no variables here, only log densities or sampler statistics.")
    return found


def take_columns(values: Array, columns: Array) -> Array:
    """Ascending `columns` of `values`, as a view where they lie side by side."""
    if columns[-1] - columns[0] + 1 == len(columns):
        return values[:, columns[0] : columns[-1] + 1]
    return values.take(columns, axis=1)


def _within(columns: Array, first: int, count: int) -> Array:
    start, stop = np.searchsorted(columns, [first, first + count])
    return columns[start:stop] - first


def _joined(columns: Sequence[Array]) -> Array:
    return np.concatenate([np.empty(0, dtype=np.intp), *columns])


def _entries(selection: Selection, component: Component) -> dict[str, Sequence[str]]:
    if isinstance(selection, Mapping):
        entries = {name: [texts] if isinstance(texts, str) else texts for name, texts in selection.items()}
    else:
        entries = {text: [text] for text in ([selection] if isinstance(selection, str) else selection or [])}
    if empty := [name for name, texts in entries.items() if not texts]:
        raise InputError(f'{component.key}: the group "{empty[0]}" is empty. Name its terms.')
    return entries


def _matching(text: str, families: Sequence[Family], component: Component) -> Array:
    """The columns that `text` names: `log_lik`, `log_lik[3]`, `log_lik.3`, `log_lik[1:4]` or `lp_*`."""
    for spelling in (
        text,
        re.sub(r"(?<=[\d\[,])\s+(?=[\d\],])|['\"]", "", text),
        bracketed(text),
        as_term(text),
    ):
        name = spelling.partition("[")[0]
        for family in families:
            if family.name == spelling:
                return family.columns
            if family.name == name and (wanted := _elements(spelling, len(family.names))):
                places = dict(zip(family.names, family.columns.tolist(), strict=True))
                if all(element in places for element in wanted):
                    return np.array([places[element] for element in wanted])
    if "*" in text:
        from fnmatch import fnmatchcase

        pattern = text.replace("[", "[[]").replace("?", "[?]")
        pairs = (pair for family in families for pair in zip(family.names, family.columns, strict=True))
        if found := [column for name, column in pairs if fnmatchcase(name, pattern)]:
            return np.array(found)
    same = [family for family in families if family.name == text.partition("[")[0]]
    advice = (
        f'Its elements run from "{same[0].names[0]}" to "{same[0].names[-1]}".'
        if same
        else suggestion(text, [family.name for family in families])
    )
    raise InputError(f'{component.key}: there is no term "{text}" among the draws. {advice}')


def _elements(text: str, most: int) -> list[str]:
    if span := re.fullmatch(r"(.*)\[(\d{1,9}):(\d{1,9})\]", text):
        return [f"{span[1]}[{index}]" for index in range(int(span[2]), int(span[3]) + 1)[: most + 1]]
    return [text]


def as_term(name: str) -> str:
    """The usual spelling of a log density's name, however it was retyped. Other names stay as they are.

    >>> as_term("Log Lik [1]"), as_term("log.lik.2."), as_term("log.prior.odds")
    ('log_lik[1]', 'log_lik[2]', 'log.prior.odds')
    """
    family, bracket, index = bracketed(name).partition("[")
    usual = _folded(family).replace(".", "_")
    return usual + bracket + index if usual in PRIOR.usual + LIKELIHOOD.usual else name


def _folded(family: str) -> str:
    return "_".join(family.lower().replace("-", " ").split())


def bracketed(name: str) -> str:
    """Stan's and R's dotted indices as brackets.

    >>> bracketed("effect.2.1"), bracketed("log_lik.10."), bracketed("sd.study")
    ('effect[2,1]', 'log_lik[10]', 'sd.study')
    """
    parts = name.removesuffix(".").split(".")
    indices: list[str] = []
    while len(parts) > 1 and parts[-1].isdecimal():
        indices.insert(0, parts.pop())
    return f"{'.'.join(parts)}[{','.join(indices)}]" if indices else name
