"""The parts of a summary, and the choice of the sentences that fit in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

MOST_WORDS = 150


class Part(IntEnum):
    """The parts of a summary, in the order in which they are read."""

    WARNING = 0  # something that could change the answer, such as input that may not say what was meant
    FOUND = 1
    SURVIVES = 2  # only the verdict stage says this
    HANGS_ON = 3
    NEXT = 4  # or this
    DETAIL = 5  # never in the summary


_FIRST_SERVED = (Part.WARNING, Part.SURVIVES, Part.FOUND)
_MORE_WARNINGS = "See the details for further warnings."


@dataclass(frozen=True)
class Sentence:
    """`lead` puts it ahead of the others in its part."""

    text: str
    part: Part
    lead: bool = False


def arrange(opening: str, sentences: Sequence[Sentence]) -> tuple[list[str], list[str]]:
    """The summary, and the details: every sentence that is not in it, in the same order.

    Warnings, the verdict and the first finding have room before anything else. A warning that still does not fit
    is pointed to.
    """
    ordered = sorted(dict.fromkeys(sentences), key=lambda sentence: (sentence.part, not sentence.lead))
    offered = [sentence for sentence in ordered if sentence.part != Part.DETAIL]
    turns = {
        sentence: sum(other.part == sentence.part for other in offered[:place])
        for place, sentence in enumerate(offered)
    }

    def urgency(sentence: Sentence) -> tuple[int, float]:
        part, turn = sentence.part, turns[sentence]
        if turn == 0 and part in _FIRST_SERVED:
            return 0, _FIRST_SERVED.index(part)
        if part in (Part.WARNING, Part.SURVIVES):
            return 1, part
        return 2, {Part.NEXT: -1, Part.FOUND: 0.4 * turn}.get(part, turn)

    def fitting(room: int) -> set[Sentence]:
        kept = set()
        for sentence in sorted(offered, key=urgency):
            if (words := len(sentence.text.split())) <= room:
                kept.add(sentence)
                room -= words
        return kept

    room = MOST_WORDS - len(opening.split())
    kept = fitting(room)
    summary = [sentence.text for sentence in ordered if sentence in kept]
    if any(sentence.part == Part.WARNING and sentence not in kept for sentence in offered):
        kept = fitting(room - len(_MORE_WARNINGS.split()))
        summary = [sentence.text for sentence in ordered if sentence in kept]
        summary.insert(sum(sentence.part == Part.WARNING for sentence in kept), _MORE_WARNINGS)
    if opening:
        summary[:1] = [" ".join([opening, *summary[:1]])]
    return summary, [sentence.text for sentence in ordered if sentence not in kept]
