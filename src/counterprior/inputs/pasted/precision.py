"""An interval checked against the P value or the standard error that is printed with it."""

import math
import re
from dataclasses import replace
from statistics import NormalDist

from counterprior.errors import Ambiguous
from counterprior.inputs.estimates import Estimate, half_unit
from counterprior.inputs.pasted.meaning import Meaning
from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import Token, Tokens, sides_named

OTHER_TEST = r"(?i)inferior|interaction|heterogen|trend|equivalen"
_OTHER_BASIS = rf"{OTHER_TEST}|margin|multiplicity|holm|bonferroni|hochberg|correct|adjusted p|i2|chi2|tau2"
_USUAL_LEVELS = (0.8, 0.9, 0.99)
# How far a test may stray from its Wald interval: in z, or as a share of it. Exact tests on few events come near.
_Z_GAP, _Z_SHARE = 0.8, 0.25
_SE_SHARE = 0.15


def check_precision(
    tokens: Tokens, statement: Statement, point: int, meaning: Meaning, result: Estimate
) -> None:
    """Ask, where the text gives the estimate two precisions that cannot both be right."""
    tail = re.match(r"[^.M]*", tokens.kinds[statement.end :])
    kinds = tokens.kinds[: statement.end + len(tail[0] if tail else "")]
    if error := re.compile(r"S[,(ow]{0,2}N").search(kinds, point):
        _against_error(tokens[error.end() - 1], meaning, result)
    found = [tokens[index] for index in range(point, len(kinds)) if kinds[index] == "P"]
    if len(found) == 1 and 1e-300 < found[0].value <= 1 and not re.search(_OTHER_BASIS, tokens.text):
        level_stated = bool(re.search(r"\d\d", "".join(t.text for t in tokens.items if t.kind == "L")))
        _against_p_value(found[0], sides_named(tokens.text), level_stated, result)


def _against_error(token: Token, meaning: Meaning, result: Estimate) -> None:
    if not 0 < token.value < math.inf or (meaning.is_ratio and meaning.divisor != 1):
        return
    stated, slack = (value / abs(meaning.divisor) for value in (token.value, half_unit(token.digits)))
    # A ratio's standard error may be on its own scale.
    scales = (1, result.estimate) if meaning.is_ratio else (1,)
    allowed = _SE_SHARE * result.se + sum(result.rounding[1:]) / 3
    if all(abs(stated / scale - result.se) > allowed + slack / scale for scale in scales):
        raise Ambiguous(
            f"The interval implies a standard error of {result.se * abs(meaning.divisor):.2g}, but the text "
            f"gives {token.text}. Which is right?",
            {
                "the interval": f'"{result.as_text()}" alone',
                "the standard error": f'"{replace(result, se=stated, lower=None).as_text()}"',
            },
        )


def _against_p_value(token: Token, sides: int | None, level_stated: bool, result: Estimate) -> None:
    normal = NormalDist()
    y, (y_slack, *limit_slack) = abs(result.y), result.rounding
    se_slack = min(sum(limit_slack) / 3, result.se / 2)
    least, most = max(y - y_slack, 0) / (result.se + se_slack), (y + y_slack) / (result.se - se_slack)
    half = half_unit(token.digits)
    smallest = 1e-300 if re.search("[<≤]", token.text) else max(token.value - half, 1e-300)
    largest = 1 if re.search("[>≥]", token.text) else min(token.value + half, 1)

    def gap(tails: int, stretch: float = 1) -> float:
        low, high = (abs(normal.inv_cdf(min(p / tails, 0.5))) for p in (largest, smallest))
        return max(low - most * stretch, least * stretch - high, 0) if min(low, least) < 4 else 0

    p_value = 2 * normal.cdf(-y / result.se)
    found = f'The interval implies P = {p_value:.2g}, but the text gives "{token.text}".'
    one_sided_of_harm = sides == 1 and token.value > 0.5
    if min(gap(2), gap(1)) > max(_Z_GAP, _Z_SHARE * most) and not one_sided_of_harm:
        readings = {"the interval": f'"{result.as_text()}" alone'}
        readings["the P value"] = "the estimate with an exact P value, and no interval"
        raise Ambiguous(f"{found} Which is right?", readings)
    if not level_stated and not sides and result.sides == 2 and gap(2) > 0.15:
        for level in _USUAL_LEVELS:
            if gap(2, normal.inv_cdf(0.5 + level / 2) / normal.inv_cdf(0.975)) == 0:
                raise Ambiguous(
                    f"{found} What is the interval's level?",
                    {f"{each:.0%}": f'"{replace(result, level=each).as_text()}"' for each in (0.95, level)},
                )
