"""The ways in which counterprior declines to give a number."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message says where, what was found, and what to do."""


class Ambiguous(InputError):
    """Input with more than one plausible reading, where the choice changes the answer.

    `readings` maps each reading to what the user gives to choose it: an option as it is typed, or a change.
    """

    def __init__(self, question: str, readings: Mapping[str, str]) -> None:
        super().__init__(question, readings)
        self.question, self.readings = question, dict(readings)
        self.message: str | None = None  # the same question, for a caller who has no command line

    def __str__(self) -> str:
        choices = "; ".join(f"for {reading}, give {answer}" for reading, answer in self.readings.items())
        return self.message or f"{self.question} F{choices[1:]}."


class NotAvailable(Exception):
    """A result that cannot be computed or trusted. The message says why, and what would provide it."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any InputError raised inside."""
    try:
        yield
    except Ambiguous as error:
        raise Ambiguous(f"{place}: {error.question}", error.readings) from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few.

    >>> suggestion("tua", ["effect", "tau"])
    'Did you mean "tau"?'
    """
    from difflib import get_close_matches

    folded = {option.casefold(): option for option in known}
    # A shortened label, such as effect[Apixaban] for effect[Apixaban 5 mg], is nearer than a similar one.
    stem = name.casefold().rstrip("]")
    completions = [option for option in folded if len(stem) > 3 and option.startswith(stem)]
    if close := completions or get_close_matches(name.casefold(), folded, n=1):
        return f'Did you mean "{folded[close[0]]}"?'
    if not folded:
        return "There are none to choose from."
    shown = list(folded.values())[:20]
    return f"Choose from: {', '.join(shown)}{', …' if len(folded) > len(shown) else ''}."
