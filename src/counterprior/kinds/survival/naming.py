"""What the data call the event, and whether that shows it to be one to avoid. An unknown word never does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import text_of, truth_values
from counterprior.inputs.tabular.names import key
from counterprior.kinds.survival.headers import TO_SEEK, UNITS
from counterprior.numerics.arrays import Array

_ADVERSE = (
    "deaths?|died?|dead|deceased|(?:non)?fatal|mortality|vital|alive|survived|os|r?pfs|i?dfs|[rem]fs|[dc]ss|ttp|dor|pd"
    "|progress(?:ed|ion|ive)?|prog|relapsed?|recur(?:red|rence)?|metasta(?:sis|ses)|fail(?:ed|ure)?|worsening"
    "|deterioration|stroke|mi|infarction|mace|(?:re)?hospitali[sz](?:ation|ed)|(?:re)?admission|fracture|infection"
    "|exacerbation|bleed(?:ing)?|rejection|seizure|thrombosis|amputation|toxicity|adverse"
)
_GENERIC = "|".join(
    [
        *UNITS.values(),
        "events?|evt|ev|status|stat|outcome|endpoint|delta|observed|obs|occurred|flag|ind|indicator|code|type|value",
        "cnsr|cens(?:or|ored|oring)?|right|times?|stime|tte|aval|fu|follow|up|last|end|study|analysis|total",
        "surv(?:ival)?|prob(?:ability)?|percent|proportion|km|estimate|randomi[sz]ation|baseline",
        "to|of|in|or|and|by|from|since|until|due|is|was|had|has|the|any|all|cause|first|primary|composite|overall",
        "disease|cancer|tumou?r|specific|local|distant|clinical|radio(?:logical|graphic)|confirmed|documented|major",
        "cv|cardiovascular|myocardial|heart|graft|treatment|investigator|assessed|bicr|irc|recist",
    ]
)
_KNOWN_WORD = rf"[a-z]|duration|(?:{_ADVERSE}|{_GENERIC}){{1,5}}"  # run together, as in "osmonths"
_ADVERSE_WORD = rf"(?:{_GENERIC}){{0,2}}(?:{_ADVERSE})(?:{_GENERIC}){{0,2}}"
# Times that a bad event ends, though some of their words say otherwise.
_ENDS_BADLY = (
    r"overall survival|\w+ free survival|(?:progression|relapse|recurrence|event) free"
    "|duration of (?:response|remission)"
)
_DESCRIBES = "param|parameter|endpoint|(?:evnt|event)(?:desc|description|type|name)|description"


@dataclass(frozen=True)
class Naming:
    """`names` holds what each column calls the event. The time's header can raise a doubt, but settles none."""

    names: Sequence[str]
    time: str = ""

    @property
    def adverse(self) -> bool:
        sought = any(re.search(TO_SEEK, word) for name in (*self.names, self.time) for word in _words(name))
        return not sought and any(_is_known(name) and _has_adverse_word(name) for name in self.names)

    @property
    def doubtful(self) -> str | None:
        """A name that may be of an event to seek, unless another shows that it is not."""
        unknown = (name for name in (*self.names, self.time) if not _is_known(name))
        return None if self.adverse else next(unknown, None)


def name_event(table: Table, header: str, time_header: str, counted: Sequence[str], event: Array) -> Naming:
    """From the event's header and labels, and from what describes it in the rows that had it."""
    describing = [each for each in table.columns if re.fullmatch(_DESCRIBES, key(each))]
    if "param" not in map(key, describing):
        describing += [each for each in table.columns if key(each) == "paramcd"]
    values = [
        [text_of(cell) for cell, had in zip(table.columns[each], event, strict=True) if had == 1]
        for each in describing
    ]
    said = (
        [each for each in dict.fromkeys(texts) if each and not truth_values([each])]
        for texts in (counted, *values)
    )
    return Naming([header, *map(", ".join, said)], time_header)


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return re.sub(_ENDS_BADLY, "failure", " ".join(words)).split()


def _has_adverse_word(name: str) -> bool:
    return any(re.fullmatch(_ADVERSE_WORD, word) for word in _words(name))


def _is_known(name: str) -> bool:
    words = _words(name)
    # The duration of an infection is better short.
    if "duration" in words and _has_adverse_word(name):
        return False
    return all(re.fullmatch(_KNOWN_WORD, word) for word in words)
