"""Which arm is the control: stated, or plainly named, or else asked for."""

import re
import unicodedata
from collections.abc import Sequence

from counterprior.errors import Ambiguous, InputError, suggestion

_CARE = r"(?:medical |clinical |primary )?(?:care|treatment|therapy|practice|management)"
_INERT = (
    r"(?:(?:matching|matched|identical|oral|inhaled|topical|iv|intravenous|saline|vehicle|active|inert) )*"
    r"(?:placebos?|plac|pbo|plb|pla|plc|pcb|plcb|dummy|sham|vehicle|placebo control(?:led)?)"
    r"(?: (?!and |plus |then |to |non ?responder|responder)[\w/%. ]+)?"
    r"|(?:normal |isotonic |physiological |0\.9 ?% )*(?:saline|nacl)(?: solution| infusion| injection| control)?"
)
_CALLED_CONTROL = (
    r"(?:(?:active|attention|historical|external|untreated|negative|concurrent|wait(?:ing)? ?list) )?"
    r"(?:controls?|ctrl|ctl|cntrl|cntl|comparator|comparison|reference)(?: \(.*\))?"
    r"|(?:kontrolle|kontroll|controle|controllo|temoin)(?:gruppe)?"
)
_NOTHING = (
    r"no (?:treatment|intervention|contact|therapy|drug|prophylaxis)|none|nothing|untreated|unexposed"
    r"|unvaccinated|wait(?:ing)? ?list|(?:dose )?0(?: ?(?:mg|mcg|μg|g|ml|iu)\S*)?"
)
_USUAL = (
    rf"(?:enhanced |best |optimal |current )?(?:usual|standard|routine|supportive|conventional)(?: of)? {_CARE}"
    r"|(?:treatment|care) as usual|tau|soc|bsc"
)
# The name alone says that this arm is the control, the surest first.
_SURE = (_INERT, _CALLED_CONTROL, _NOTHING, _USUAL)
# Enough beside an arm with no such name, but not beside a placebo.
_LIKELY = r"(?:usual|standard|routine|conventional)(?: .+)?|std|uc|observation(?: only)?|obs|watchful waiting"
_CALLED_TREATMENT = (
    r"treat(?:ment|ed)?|trt|intervention|experimental(?: .+)?|exp|active"
    r"|(?:new|test|study) (?:drug|treatment)"
)
# Pairs of whole names, control first.
_CODES = {
    (control, treatment) for control in ("c", "con", "cont") for treatment in ("t", "i", "e", "int", "exp")
}
# What is left of two names, control first, once the words that they share are taken away.
_CONTRASTS = {
    *(("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("old", "new"), ("without", "with")),
    *((negation, "") for negation in ("no", "non", "not", "without")),
}
# An arm that goes without something. In a de-escalation trial it is the one on test.
_WITHHELD = (
    r"^$|\b(?:no|non|not|without|none|nothing|untreated|observation|obs|watchful waiting|0 ?[mμg]c?g?)\b"
)


def plain_control(names: Sequence[str], *, margin: bool = False) -> int | None:
    """The position of the one arm that is plainly named as the control, whatever the order of the names.

    Under a non-inferiority `margin`, to go without a treatment does not make an arm the control.

    >>> plain_control(["Drug", "Matching placebo"]), plain_control(["no aspirin", "aspirin"])
    (1, 0)
    >>> plain_control(["Drug + SOC", "Placebo + SOC"]), plain_control(["Rate control", "Rhythm control"])
    (1, None)
    >>> plain_control(["no aspirin", "aspirin"], margin=True), plain_control(["A", "Sham"], margin=True)
    (None, 1)
    """
    own = _own_parts(names)
    found = _named_control(own)
    if margin and found is not None and not _is_outright(own[found]) and re.search(_WITHHELD, own[found]):
        return None
    return found


def settle_control(
    names: Sequence[str], comparator: str | None, *, stated: bool, margin: bool, option: str = "--control {}"
) -> int | None:
    """The control, from the names and from the `comparator` of a layout. Asks where the two leave a doubt.

    `stated` says that headers give the roles in words, as "Intervention" and "Control" do.
    `option` is how the user chooses, with {} for the arm.
    """
    named, placed = plain_control(names), names.index(comparator) if comparator in names else None
    if named is None or named == placed:
        return placed
    if stated and placed is not None:
        if not _is_outright(_own_parts(names)[named]):
            return placed
        if len(names) == 2:
            raise Ambiguous(
                f'Which arm is the control? The headers say "{comparator}", but the names say "{names[named]}".',
                _choices(names, option),
            )
    if plain_control(names, margin=margin) is None:
        raise Ambiguous(
            f'Which arm is the control? "{names[named]}" may be, or it may be the arm on test, as in a trial of '
            "less treatment. The answer turns on it.",
            _choices(names, option),
        )
    return named


def _choices(names: Sequence[str], option: str) -> dict[str, str]:
    return {f"effects against {name}": option.format(f'"{name}"') for name in sorted(names)[:8]}


def _own_parts(names: Sequence[str]) -> list[str]:
    """Each name without the treatments that every arm has."""
    parts = [_components(name) for name in names]
    shared = set.intersection(*parts) if len(parts) > 1 else set()
    return [" + ".join(sorted(each - shared)) for each in parts]


def _is_outright(name: str) -> bool:
    """Whether a name is a placebo's, usual care's or the word "control", which no arm on test has."""
    return _rank(name) in map(_SURE.index, (_INERT, _CALLED_CONTROL, _USUAL))


def _named_control(own: Sequence[str]) -> int | None:
    if len(own) == 2 and (found := _told_apart(*own)) is not None:
        return found
    ranks = [_rank(name) for name in own]
    best = min(ranks, default=None)
    if best is not None and best <= len(_SURE):
        # Placebo against no treatment may be a trial of either; among more arms the choice moves no conclusion.
        rivals = [rank for rank in ranks if rank == best or (len(own) == 2 and rank < len(_SURE))]
        return ranks.index(best) if len(rivals) == 1 else None
    if len(own) == 2:
        treated = [bool(re.fullmatch(_CALLED_TREATMENT, name)) for name in own]
        return treated.index(False) if sum(treated) == 1 else None
    return None


def find_arm(names: Sequence[str], stated: str, option: str, among: str = "the arms") -> int:
    """The position of the arm that the user named in `option`, whatever its case and spacing."""
    if stated in names:
        return names.index(stated)
    found = [index for index, name in enumerate(names) if _words(name) == _words(stated)]
    if len(found) != 1:
        raise InputError(f'the {option} "{stated}" is not among {among}. {suggestion(stated, names)}')
    return found[0]


def which_control(first: str, second: str, option: str = "control") -> Ambiguous:
    """The question to ask when neither of two arms is plainly the control."""
    first, second = sorted((first, second))
    return Ambiguous(
        f'Which arm is the control, "{first}" or "{second}"? The names do not say, and the answer turns on it.',
        {
            f"{second} against {first}": f'--{option} "{first}"',
            f"{first} against {second}": f'--{option} "{second}"',
        },
    )


def _words(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).casefold()
    plain = re.sub(r"[\u0300-\u036f]|(?<=\d)\.0+\b", "", plain)
    return re.sub(r"[\s_-]+", " ", plain).strip()


def _components(name: str) -> set[str]:
    """The parts of a combination, without the numbering and the filler that labels often carry."""
    words = _words(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name))
    words = re.sub(
        r"^(?:(?:arm|group) )?(?:\(?0?\d|[a-d](?= ?[:=.)]))[ :=.)]+(?=[a-z]{3}|no\b)(?!mcg)", "", words
    )
    parts = re.split(r" ?\+ ?| plus ", words)
    return {re.sub(r"^(?:arm|group) |(?: (?:group|arm|alone|only|patients))+$", "", part) for part in parts}


def _told_apart(first: str, second: str) -> int | None:
    """The control, where the names differ only by a code, a negation or an added treatment."""
    if "" in (first, second) and first != second:
        # Beside "X + placebo" plain "X" is no add-on trial's control.
        return None if _rank(first or second) <= len(_SURE) else int(second == "")
    shared = set(first.split()) & set(second.split())
    left = tuple(" ".join(word for word in name.split() if word not in shared) for name in (first, second))
    for pair, known in (left, _CONTRASTS), ((first, second), _CODES):
        if pair in known or pair[::-1] in known:
            return int(pair not in known)
    return None


def _rank(name: str) -> int:
    """How surely a name is a control's: its place in `_SURE`, then likely, then not at all."""
    # "Placebo/Control" and "Usual care (SOC)" are two words for one arm; a combination is a control if all of it is.
    if " + " in name:
        return max(map(_rank, name.split(" + ")))
    readings = [name, *filter(None, re.split(r" ?/ ?| or ", name))]
    if bracketed := re.fullmatch(r"(.+?) ?\((.+)\)", name):
        readings += bracketed.groups()
    for rank, pattern in enumerate((*_SURE, _LIKELY)):
        if any(re.fullmatch(pattern, reading) for reading in readings):
            return rank
    return len(_SURE) + 1
