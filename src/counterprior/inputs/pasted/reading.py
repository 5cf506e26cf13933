"""Turn the one statement in a pasted text into an estimate."""

import math
import re
from dataclasses import replace

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs import estimates
from counterprior.inputs.controls import which_control
from counterprior.inputs.estimates import Estimate
from counterprior.inputs.measures import RATIOS, read_measure
from counterprior.inputs.pasted.arms import Arms, find_arms
from counterprior.inputs.pasted.counts import Counts, check_percentages, find_fractions, fraction
from counterprior.inputs.pasted.direction import treatment_against_control, worded_sign
from counterprior.inputs.pasted.intervals import read_interval
from counterprior.inputs.pasted.layout import has_heading, in_line
from counterprior.inputs.pasted.loose_ends import unplaced_arm, unplaced_label
from counterprior.inputs.pasted.meaning import Meaning, could_be, meaning_of
from counterprior.inputs.pasted.precision import OTHER_TEST, check_precision
from counterprior.inputs.pasted.statements import Statement, find_statements, sole_statement
from counterprior.inputs.pasted.tokens import Tokens, measure_named, sides_named, tokenise
from counterprior.limits import PASTED_CHARACTERS, require_within

_EXAMPLE = 'Write it like "HR 0.87 (95% CI 0.75 to 1.01)", or as counts, "44/124 vs 57/125".'


def read_result(text: str, measure: str | None = None, control: str | None = None) -> Estimate | Counts:
    """Read a published result, as treatment against control.

    `measure` names an unnamed estimate, or chooses among several. `control` is the name of an arm in the text.

    >>> result = read_result("rate ratio, 0.87; 95% CI, 0.75 to 1.01; P=0.06")
    >>> result.measure, round(result.y, 3), round(result.se, 3)
    ('IRR', -0.139, 0.076)
    >>> read_result("44/124 (35%) vs 57/125 (46%)").events
    (44, 57)
    """
    wanted = read_measure(measure) if measure else None
    require_within(len(text), PASTED_CHARACTERS, "characters")
    text = in_line(text)
    tokens = tokenise(text)
    with located(f'"{tokens.text if len(tokens.text) <= 80 else tokens.text[:77] + "..."}"'):
        statements = find_statements(tokens)
        if statements and "L" in tokens.kinds and statements[0].form == "p_value":
            statements = []  # an interval that could not be read must not give way to the P value
        if find_fractions(tokens) and _counts_say_more(tokens, statements):
            return _counts(tokens, control, has_heading(text))
        if not statements:
            raise InputError(_what_is_missing(tokens))
        effects = [item for item in statements if item.measure is not None]
        chosen = [item for item in statements if wanted and could_be(tokens, item, wanted)]
        if chosen and all(item.measure is not None for item in statements):
            statements = chosen
        statement = sole_statement(tokens, statements)
        result = _estimate(tokens, statement, wanted)
        return treatment_against_control(result, _arms_of(tokens, statement, effects), control, tokens.text)


def _arms_of(tokens: Tokens, statement: Statement, effects: list[Statement]) -> Arms:
    """The arms in a statement's own sentence, or in the text before it if that sentence has none."""
    start = tokens.kinds.rfind(".", 0, statement.numbers[0]) + 1
    end = (tokens.kinds + ".").find(".", statement.end)
    arms = find_arms(tokens, [*effects, statement], start, end)
    if start and arms.figures is None and arms.names.second is None:
        wider = find_arms(tokens, [*effects, statement], 0, end)
        return wider if wider.figures and (wider.names.both or wider.shares) else arms
    return arms


def _counts(tokens: Tokens, stated: str | None, headed: bool) -> Counts:
    """The counts of two arms. Where they have no names, the first is the treatment."""
    found = [fraction(tokens, match) for match in find_fractions(tokens)]
    if len(found) != 2:
        raise InputError(
            f"found counts for {len(found)} arm{'' if len(found) == 1 else 's'}, but a comparison needs two, "
            'treatment first: "44/124 vs 57/125". For one arm, use single-arm.'
        )
    _require_one_outcome(tokens)
    warnings = check_percentages(tokens)
    arms = find_arms(tokens, [])
    if headed and len(arms.words.split()) > 1 and not arms.names.versus:
        raise _which_count(found, "The headings could not be matched to the counts.")
    names, control = arms.names, arms.names.control(stated)
    measure, printed = _estimate_beside_counts(tokens)
    if measure:
        warnings.append("The estimate in the text has no usable interval, so the counts were analysed.")
    if control is None and names.both:
        raise which_control(*names.both)
    excess = arms.contrast("RD") or 0
    crude = (arms.contrast(measure) or 0) if measure else 0
    reciprocal = printed * crude < 0 and abs(printed + crude) < abs(crude) / 3 and abs(crude) > 0.05
    contradicted = names.versus and worded_sign(arms.words, "RD") * excess < 0
    opening = find_fractions(tokens)[0].start()
    contradicted |= control is None and tokens.between(opening - 1, opening) == "from"  # "fell from … to …"
    if not (names.beside_figures and control is not None) and (contradicted or (reciprocal and control != 0)):
        raise _which_count(
            found, "The words or the estimate point the other way from the order of the counts."
        )
    loose = unplaced_arm(arms.words, names, None if control is None else (names.first, names.second)[control])
    if control is None:
        beside = tokens.between(opening, (tokens.kinds + ".").find(".", find_fractions(tokens)[1].end()))
        loose = loose or unplaced_label(arms.words, beside, names)
    if loose and found[0] != found[1]:
        raise _which_count(found, f'The text says "{loose}", but the counts could not be matched to arms.')
    if control == 0:
        found.reverse()
        warnings.append(
            f"The control arm comes first in the text, so {found[0][0]}/{found[0][1]} is the treatment."
        )
    (events, n), (control_events, control_n) = found
    named = None if control is None else names.treatment_first(control)
    return Counts((events, control_events), (n, control_n), tuple(warnings), named, measure)


def _require_one_outcome(tokens: Tokens) -> None:
    second = find_fractions(tokens)[1].start()
    parts = tokens.between(0, second), tokens.between(second, len(tokens.kinds))
    outcomes = [
        [
            bool(re.search(words, part))
            for words in (r"(?i)\b(?:died|deaths?)\b", r"(?i)\b(?:survived|alive)\b")
        ]
        for part in parts
    ]
    if sorted(outcomes) == [[False, True], [True, False]]:
        raise InputError("one count is of deaths and the other of survivors. Count the same in both arms.")


def _which_count(found: list[tuple[int, int]], doubt: str) -> Ambiguous:
    first, second = (f"{events}/{n}" for events, n in found)
    return Ambiguous(
        f"{doubt} Which is the treatment's?",
        {f"{a} on treatment": f'"{a} vs {b}" alone' for a, b in ((first, second), (second, first))},
    )


def _estimate_beside_counts(tokens: Tokens) -> tuple[str | None, float]:
    """The measure of an estimate that has no interval, if counts can give it; and its log, if it is a ratio."""
    for match in re.finditer(r"M[,(wo]{0,2}N(?!/|o)", tokens.kinds):
        (name, logged), value = measure_named(tokens[match.start()]), tokens[match.end() - 1].value
        if name in ("OR", "RR", "HR", "RD"):
            return name, math.log(value) if name != "RD" and value > 0 and not logged else 0
    return None, 0


def _counts_say_more(tokens: Tokens, statements: list[Statement]) -> bool:
    """Counts give way to an effect with an interval, but not to a P value or to the intervals of single arms."""
    if statements and statements[0].form == "p_value":
        return len(find_fractions(tokens)) == 2
    return all(
        item.measure is None and item.estimates and tokens.kinds[item.estimates[0] + 1] == "%"
        for item in statements
    )


def _what_is_missing(tokens: Tokens) -> str:
    if "L" in tokens.kinds:
        return f"the two limits of a confidence interval could not be found. {_EXAMPLE}"
    if "R" in tokens.kinds:
        return (
            "a standard deviation, a range or ± does not say how precise an effect is. Give its interval or "
            '"SE"; or, in place of the sentence, give each arm, as in --treatment "mean=8.7, sd=5.2, n=91" '
            '--control "mean=11.4, sd=5.9, n=88".'
        )
    if "P" in tokens.kinds:
        return f"a P value needs a named estimate beside it, and better its interval. {_EXAMPLE}"
    return f"found no estimate with an interval, and no counts. {_EXAMPLE}"


def _estimate(tokens: Tokens, statement: Statement, wanted: str | None) -> Estimate:
    if not statement.estimates:
        raise InputError(f"found no estimate before the interval. {_EXAMPLE}")
    point = _choose_estimate(tokens, statement)
    meaning = meaning_of(tokens, statement, point, wanted)
    estimate = meaning.convert(tokens.signed(point))
    if statement.form == "p_value":
        result = _from_p_value(tokens, statement, meaning, estimate)
    elif statement.form == "error":
        result = _from_error(meaning, estimate, tokens[statement.numbers[0]].value)
    else:
        result = read_interval(tokens, statement, meaning, point)
        check_precision(tokens, statement, point, meaning, result)
    for index in range(statement.numbers[0], len(tokens.kinds)):
        if result.p_value is None and tokens.kinds[index] == "P" and tokens[index].value <= 1:
            words = tokens.between(
                index, index + 3 if tokens.kinds[index + 1 :].startswith("w") else index + 1
            )
            if not re.search(f"{OTHER_TEST}|[<>≤≥]", words):
                result = replace(result, p_value=tokens[index].value)
    warnings = (*meaning.warnings, *result.warnings)
    result = replace(result, as_reduction=meaning.divisor < 0, of_events=meaning.of_events)
    return replace(result, unit=result.unit or meaning.unit, warnings=warnings, unit_doubt=meaning.unit_doubt)


def _choose_estimate(tokens: Tokens, statement: Statement) -> int:
    """Among several numbers, the estimate is the only one that fits the interval."""
    candidates = statement.estimates
    if len(candidates) == 1 or statement.measure is None:
        return candidates[0]
    if statement.form == "interval":
        low, high = sorted(map(tokens.signed, statement.numbers))
        inside = [index for index in candidates if low <= tokens.signed(index) <= high]
        if not inside or (tokens.follows(statement.measure, candidates[-1]) and candidates[-1] not in inside):
            return candidates[-1]  # which will be refused, as outside its interval
        if len(inside) > 1 and low < high and not tokens.follows(statement.measure, candidates[-1]):
            name, logged = measure_named(tokens[statement.measure])
            log = name in RATIOS and not logged and low > 0
            inside = [
                index
                for index in inside
                if estimates.off_centre(tokens.signed(index), low, high, log=log) < 0.1
            ]
        if len({tokens[index].value for index in inside}) == 1:
            return inside[0]
    listed = " or ".join(tokens[index].text for index in reversed(candidates))
    raise InputError(
        f"the estimate could be {listed}. Paste only the measure, its estimate and its interval."
    )


def _from_error(meaning: Meaning, estimate: float, error: float) -> Estimate:
    if meaning.logged:
        return estimates.estimate_from_se(meaning.measure, math.log(estimate), error)
    if meaning.is_ratio:
        raise InputError(
            "the standard error of a ratio may or may not be on the log scale. "
            'Give the interval, or write "log(HR) = -0.14 (SE 0.08)".'
        )
    return estimates.estimate_from_se(meaning.measure, estimate, error / abs(meaning.divisor))


def _from_p_value(tokens: Tokens, statement: Statement, meaning: Meaning, estimate: float) -> Estimate:
    token = tokens[statement.numbers[0]]
    if re.search("[<>≤≥]", token.text):
        raise InputError(
            f'"{token.text}" is a bound, which does not give a standard error. Give the confidence interval.'
        )
    if re.search(OTHER_TEST, tokens.text) or tokens.kinds.count("P") > 1:
        raise InputError(f'"{token.text}" may not be the test of no effect. Give the confidence interval.')
    return estimates.estimate_from_p_value(
        meaning.measure, estimate, token.value, sides_named(tokens.text) or 2
    )
