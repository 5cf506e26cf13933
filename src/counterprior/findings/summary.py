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


@dataclass(frozen=True)
class Sentence:
    """`lead` puts it ahead of the others in its part."""

    text: str
    part: Part
    lead: bool = False


def arrange(opening: str, sentences: Sequence[Sentence]) -> tuple[list[str], list[str]]:
    """The summary, and the details: every sentence that is not in it, in the same order.

    Each part has its first sentence before any has a second, except that every warning and the whole verdict
    come before what the result hangs on.
    """
    ordered = sorted(dict.fromkeys(sentences), key=lambda sentence: (sentence.part, not sentence.lead))
    offered = [sentence for sentence in ordered if sentence.part != Part.DETAIL]
    turns = {
        sentence: sum(other.part == sentence.part for other in offered[:place])
        for place, sentence in enumerate(offered)
    }

    def urgency(sentence: Sentence) -> tuple[int, int]:
        turn = turns[sentence]
        if sentence.part <= Part.SURVIVES and turn == 0:
            return 0, 0
        return (1, 0) if sentence.part in (Part.WARNING, Part.SURVIVES) else (2, turn)

    room, kept = MOST_WORDS - len(opening.split()), set()
    for sentence in sorted(offered, key=urgency):
        if (words := len(sentence.text.split())) <= room:
            kept.add(sentence)
            room -= words
    summary = [sentence.text for sentence in ordered if sentence in kept]
    if opening:
        summary[:1] = [" ".join([opening, *summary[:1]])]
    return summary, [sentence.text for sentence in ordered if sentence not in kept]
