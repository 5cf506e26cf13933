"""A number in a field, typed as it would be in a spreadsheet."""

import math

from counterprior.api.typed import read_number
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.tabular.cells import is_number, number_of


def typed_number(text: str, flag: str, *, amount: bool) -> float:
    """Either decimal mark will do. Of 1,500 and 1.500, an `amount` may be the first, and any other number the second.

    >>> [typed_number(text, "--n", amount=True) for text in ("£20,000", "20 000", "0,85", "−2")]
    [20000.0, 20000.0, 0.85, -2.0]
    """
    digits, sign = (text[:-1], "%") if text.endswith("%") else (text, "")
    if not is_number(digits):
        raise InputError(f'"{text}" is not a number. Write it in digits, with no words or units.')
    usual, other = number_of(digits, "."), number_of(digits, ",")
    if not math.isclose(usual, other) and (abs(usual) < abs(other)) == amount:
        shown = [f"{value:.15g}{sign}" for value in (other, usual)]
        raise Ambiguous(f'which number is "{text}"?', {each: f"{flag} {each}" for each in shown})
    return read_number(f"{usual:.15f}%") if sign else usual
