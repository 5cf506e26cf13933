"""What tables and draws share of the ways in which programs write delimited text.

The rest differs on purpose. A table is small and typed by people, so it is read whole, under each separator in
turn, and a doubtful decimal mark is asked about. Draws are written by programs and may run to gigabytes, so
they are streamed, and their first line must settle the dialect.
"""

from collections.abc import Iterable

# In order of preference: a comma may be a decimal mark, and labels have spaces of their own.
SEPARATORS = ("\t", ";", ",", "|", " ")


def has_row_names(header_width: int, row_widths: Iterable[int]) -> bool:
    """Whether rows start with the names to which R's write.table gives no heading."""
    return set(row_widths) == {header_width + 1}
