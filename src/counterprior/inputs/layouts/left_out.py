"""Studies that `where` leaves out only because they word the same outcome or time in another way."""

import re
from difflib import SequenceMatcher

from counterprior.errors import Ambiguous
from counterprior.inputs.layouts.rows import with_study_column
from counterprior.inputs.selection import filled_down, where_option
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import label_key, text_of
from counterprior.inputs.tabular.names import VERSUS

_SAME_WORDS = {
    "week": "w|wks?|weeks",
    "month": "mos?|mths?|months",
    "day": "d|days",
    "year": "y|yrs?|years",
    "mortality": "deaths?",
    "": "at|of|the",
}
# A hyphen joins words. Any other sign tells values apart: "HER2+", "<65", "-1".
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[+<>≤≥=%]|(?<!\w)[-−](?=\d)|[-−](?![\w ])")
_MOST_LISTED = 5


def confirm_left_out(table: Table) -> None:
    """Ask about studies that were lost to the same words in another form, and warn of those lost to like words."""
    if not (selection := table.selection) or not selection.columns:
        return
    study = with_study_column(table, shared=True).headers.get("study")
    if study is None or study in selection.values:
        return
    studies = [text_of(cell) for cell in filled_down(selection.columns[study])]
    kept = {label_key(studies[row]) for row in selection.rows}
    texts = {header: list(map(text_of, selection.columns[header])) for header in selection.values}
    lost: dict[str, dict[str, str]] = {}  # under each header, its other values and a study that has each
    for row, name in enumerate(studies):
        failed = [header for header, values in selection.values.items() if texts[header][row] not in values]
        for header in failed if label_key(name) not in kept and row not in selection.barred else ():
            if all(_is_like(texts[each][row], selection.values[each], each) for each in failed):
                lost.setdefault(header, {}).setdefault(texts[header][row], name)
    for header, others in lost.items():
        chosen = selection.values[header]
        wanted = [_words(value, header) for value in chosen]
        if same := [value for value in others if _words(value, header) in wanted]:
            raise Ambiguous(
                f'{table.source}: "{others[same[0]]}" would be left out, as it has "{same[0]}" under "{header}" '
                f'and not "{chosen[0]}". Are they the same?',
                {"one thing": where_option(header, *chosen, *same), "different things": "them other words"},
            )
        listed = ", ".join(f'"{name}" ("{value}")' for value, name in list(others.items())[:_MOST_LISTED])
        table.notes.append(
            f'{table.source}: studies with a like value under "{header}" were left out, such as {listed}. '
            "To pool them, add those values to `where`."
        )


def _words(value: str, header: str) -> frozenset[str]:
    """A value's words in any order, less those of its header: under "week", "12 wks" is "12"."""

    def usual(text: str) -> set[str]:
        return {
            next((full for full, forms in _SAME_WORDS.items() if re.fullmatch(forms, word)), word)
            for word in _WORD.findall(text.casefold())
        }

    if re.search(VERSUS, value):  # here the order is the meaning
        return frozenset([value])
    return frozenset(usual(value) - usual(header) - {""} or [value])


def _is_like(value: str, chosen: list[str], header: str) -> bool:
    """Whether a value has all the words of a chosen one, or only some of them, or is a slip of the pen away."""
    own = _words(value, header)
    return any(
        own <= (words := _words(each, header))
        or words <= own
        or (not re.search(r"\d", value) and SequenceMatcher(None, value, each).ratio() > 0.87)
        for each in chosen
    )
