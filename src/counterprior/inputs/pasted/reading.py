"""Turn the one statement in a pasted text into an estimate."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs import estimates
from counterprior.inputs.controls import which_control
from counterprior.inputs.estimates import Estimate
from counterprior.inputs.measures import RATIOS, read_measure
from counterprior.inputs.pasted.arms import Arms, find_arms
from counterprior.inputs.pasted.changes import with_named_changes
from counterprior.inputs.pasted.counts import Counts, check_percentages, find_fractions, fraction
from counterprior.inputs.pasted.direction import treatment_against_control, which_way, worded_sign
from counterprior.inputs.pasted.intervals import read_interval
from counterprior.inputs.pasted.layout import has_heading, in_line
from counterprior.inputs.pasted.loose_ends import unplaced_arm, unplaced_label
from counterprior.inputs.pasted.meaning import Meaning, OtherMeasure, could_be, efficacy_named, meaning_of
from counterprior.inputs.pasted.names import Names
from counterprior.inputs.pasted.one_arm import (
    is_flattened_table,
    is_loosely_named,
    tells_of_one_arm,
    without_arms_own,
)
from counterprior.inputs.pasted.passages import Passage, find_passages
from counterprior.inputs.pasted.precision import OTHER_TEST, check_precision
from counterprior.inputs.pasted.statements import Statement, effects_among, find_statements
from counterprior.inputs.pasted.tokens import Tokens, measure_named, sides_named, tokenise
from counterprior.limits import PASTED_CHARACTERS, require_within

_EXAMPLE = 'Write it like "HR 0.87 (95% CI 0.75 to 1.01)", or as counts, "44/124 vs 57/125".'


def read_result(
    text: str, measure: str | None = None, control: str | None = None, pick: int | None = None
) -> Estimate | Counts:
    """Read a published result, as treatment against control.

    `measure` names an unnamed estimate, chooses among several, or is taken from the counts. `control` is the
    name of an arm in the text. `pick` is the place of one of several results, from 1.

    >>> result = read_result("rate ratio, 0.87; 95% CI, 0.75 to 1.01; P=0.06")
    >>> result.measure, round(result.y, 3), round(result.se, 3)
    ('IRR', -0.139, 0.076)
    >>> read_result("44/124 (35%) vs 57/125 (46%)").events
    (44, 57)
    """
    wanted = read_measure(measure) if measure else None
    require_within(len(text), PASTED_CHARACTERS, "characters")
    text = with_named_changes(in_line(text))
    tokens = tokenise(text)
    with located(f'"{tokens.text if len(tokens.text) <= 80 else tokens.text[:77] + "..."}"'):
        statements = _statements(tokens)
        passages = find_passages(tokens, effects_among(statements))
        if pick is not None and not 1 <= pick <= max(len(passages), 1):
            raise InputError(f"pick is {pick}, but the text holds {max(len(passages), 1)} to pick from.")
        if len(passages) < 2:
            if len(statements) > 1:
                _refuse_a_table(tokens)
            _confirm_two_arms(tokens, wanted, tokens.text)
            return _read(tokens, wanted, control, headed=has_heading(text))
        _refuse_a_table(tokens)
        passage = _choose(passages, wanted) if pick is None else passages[pick - 1]
        own = tokenise(passage.text)
        _refuse_a_table(own)
        _confirm_two_arms(own, wanted, tokens.text)
        result = _read(
            own,
            wanted,
            control,
            others=[each for each in passages if each.clause != passage.clause],
            clause=passage.clause,
        )
        note = f'Of the {len(passages)} results in the text, this was analysed: "{passage.shown}".'
        return replace(result, passage=passage.text, warnings=(note, *result.warnings))


def _refuse_a_table(tokens: Tokens) -> None:
    if is_flattened_table(tokens, _statements(tokens)):
        raise InputError(
            f"this looks like a table that has lost its columns, so any interval may be one arm's. {_EXAMPLE}"
        )


def _confirm_two_arms(tokens: Tokens, wanted: str | None, whole_text: str) -> None:
    """Ask about a change that nothing in the whole text shows to be measured against another arm."""
    if wanted or not (statements := _statements(tokens)):
        return
    if is_loosely_named(tokens, statement := _sole(statements)) and tells_of_one_arm(whole_text):
        raise Ambiguous(
            "This may be a change within one arm. Is it measured against the other arm?",
            {
                "a comparison of the arms": f'"{_estimate(tokens, statement, None).as_text()}" alone',
                "one arm's change": "the difference between the arms in its place",
            },
        )


def _statements(tokens: Tokens) -> list[Statement]:
    """The statements with an uncertainty; none if the counts say more."""
    statements = find_statements(tokens)
    if statements and "L" in tokens.kinds and statements[0].form == "p_value":
        return []  # an interval that could not be read must not give way to the P value
    statements = without_arms_own(tokens, statements)
    return [] if find_fractions(tokens) and _counts_say_more(tokens, statements) else statements


def _sole(statements: list[Statement]) -> Statement:
    """The one result of a passage. Any other interval is an arm's."""
    effects = effects_among(statements)
    return next((each for each in effects if each.measure is not None), effects[0])


def _choose(passages: list[Passage], wanted: str | None) -> Passage:
    """The one result that `wanted` leaves, or else a question that lists them."""
    if not (offered := list(filter(_can_be_analysed, passages))):
        raise InputError(f"found {len(passages)} intervals, but none is named as an effect. {_EXAMPLE}")
    fitting = [each for each in offered if wanted and _may_be(each, wanted)]
    one_comparison = passages[-1].clause == 0
    if one_comparison and len(offered) == 1:
        return offered[0]
    if len(fitting) == 1 or (
        not fitting and one_comparison and _has_counts_for(tokenise(passages[0].text), wanted)
    ):
        return (fitting or passages)[0]
    listed = fitting or offered
    usable = f", of which {len(listed)} can be used" if len(listed) < len(passages) else ""
    raise Ambiguous(
        f"found {len(passages)} results{usable}. Which is to be analysed?",
        {
            f'result {place}, "{each.shown}"': f"--pick {place}"
            for place, each in enumerate(passages, 1)
            if each in listed
        },
    )


def _can_be_analysed(passage: Passage) -> bool:
    """False for a number needed to treat, say, or for an interval that may be one arm's."""
    tokens = tokenise(passage.text)
    try:
        for statement in [_sole(found)] if (found := _statements(tokens)) else []:
            meaning_of(tokens, statement, _choose_estimate(tokens, statement), None)
    except Ambiguous:
        return True
    except (InputError, IndexError):
        return False
    return True


def _may_be(passage: Passage, wanted: str) -> bool:
    tokens = tokenise(passage.text)
    return bool(found := _statements(tokens)) and could_be(tokens, _sole(found), wanted)


def _has_counts_for(tokens: Tokens, wanted: str | None) -> bool:
    return wanted in ("OR", "RR", "RD", "HR") and len(find_fractions(tokens)) == 2


def _read(
    tokens: Tokens,
    wanted: str | None,
    control: str | None,
    *,
    headed: bool = False,
    others: Sequence[Passage] = (),
    clause: int = 0,
) -> Estimate | Counts:
    """A text with one result. It is `clause` of a longer one, whose `others` may be all that name the arms."""
    statements = _statements(tokens)
    if not statements:
        if not find_fractions(tokens):
            raise InputError(_what_is_missing(tokens))
        return _counts(tokens, control, headed, _shared_names(others, clause)[0])
    statement = _sole(statements)
    try:
        printed = _estimate(tokens, statement, wanted)
    except OtherMeasure:
        if not _has_counts_for(tokens, wanted):
            raise
        return _counts_in_place(tokens, statement, control, _shared_names(others, clause)[0])
    arms = _arms_of(tokens, statement, [each for each in statements if each.measure is not None])
    if not others or arms.names.both or arms.names.versus:
        return treatment_against_control(printed, arms, control, tokens.text)
    return _with_shared_arms(printed, arms, control, tokens.text, others, clause)


def _printed(passage: Passage) -> tuple[Tokens, Statement, Arms] | None:
    tokens = tokenise(passage.text)
    if not (statements := _statements(tokens)):
        return None
    statement = _sole(statements)
    return tokens, statement, _arms_of(tokens, statement, [statement])


def _shared_names(others: Sequence[Passage], clause: int) -> tuple[Names, Passage | None]:
    """The arms of the nearest earlier passage that names them, or else of a later one; and that passage."""
    for other in sorted(others, key=lambda each: (each.clause > clause, abs(each.clause - clause))):
        names = found[2].names if (found := _printed(other)) else Names()
        if names.both or names.control() is not None:
            return names, other
    return Names(), None


def _with_shared_arms(
    printed: Estimate, arms: Arms, control: str | None, text: str, others: Sequence[Passage], clause: int
) -> Estimate:
    """A result whose arms, or whose direction, only another clause may give."""
    shared, source = _shared_names(others, clause)
    doubt = "Its arms are named only beside another result, which is not plainly treatment against control."
    if arms.figures and (arms.names.first or arms.names.second):
        return treatment_against_control(printed, arms, control, text)
    if arms.figures or shared.versus:
        result = treatment_against_control(printed, replace(arms, names=shared), control, text)
    else:  # the order of another outcome's figures says nothing of this estimate
        result = treatment_against_control(
            printed, arms, None if shared.first or shared.second else control, text
        )
    # Without figures of its own, it is the way round that the result before it is.
    earlier = [each for each in others if each.clause < clause][:1]
    for other in [] if arms.figures else filter(None, dict.fromkeys([source, *earlier])):
        if found := _printed(other):
            tokens, statement, its_arms = found
            try:
                theirs = _estimate(tokens, statement, None)
            except InputError:  # a fault in its numbers is no concern of this result
                continue
            try:
                named = control if its_arms.names.first or its_arms.names.second else None
                turned = treatment_against_control(theirs, its_arms, named, tokens.text).y != theirs.y
            except Ambiguous:
                raise which_way(printed, doubt) from None
            if turned != (result.y != printed.y):
                raise which_way(printed, doubt)
    # Another clause may be about another treatment.
    return replace(result, names=None)


def _counts_in_place(tokens: Tokens, statement: Statement, control: str | None, shared: Names) -> Counts:
    """The counts, for a measure that the text does not give. Its estimate shows which arm is the control."""
    if control is None:
        with suppress(InputError):
            names = _read(tokens, None, None).names
            control = names[1] if names else None
    counts = _counts(tokens, control, False, shared, statement)
    note = "The text gives another measure than the one asked for, so its counts were analysed, unadjusted."
    return replace(counts, warnings=(note, *counts.warnings))


def _arms_of(tokens: Tokens, statement: Statement, effects: list[Statement]) -> Arms:
    """The arms in a statement's own sentence, or in the text before it if that sentence has none."""
    start = tokens.kinds.rfind(".", 0, statement.numbers[0]) + 1
    end = (tokens.kinds + ".").find(".", statement.end)
    arms = find_arms(tokens, [*effects, statement], start, end)
    if start and arms.figures is None and arms.names.second is None:
        wider = find_arms(tokens, [*effects, statement], 0, end)
        return wider if wider.figures and (wider.names.both or wider.shares) else arms
    return arms


def _counts(
    tokens: Tokens, stated: str | None, headed: bool, shared: Names, unused: Statement | None = None
) -> Counts:
    """The counts of two arms. Where they have no names, nor `shared` ones, the first is the treatment."""
    found = [fraction(tokens, match) for match in find_fractions(tokens)]
    if len(found) != 2:
        raise InputError(
            f"found counts for {len(found)} arm{'' if len(found) == 1 else 's'}, but a comparison needs two, "
            'treatment first: "44/124 vs 57/125". For one arm, use single-arm.'
        )
    _require_one_outcome(tokens)
    warnings = check_percentages(tokens)
    arms = find_arms(tokens, [unused] if unused else [])
    if borrowed := not (arms.names.first or arms.names.second):
        arms = replace(arms, names=shared)
    if headed and len(arms.words.split()) > 1 and not arms.names.versus:
        raise _which_count(found, "The headings could not be matched to the counts.")
    names, control = arms.names, arms.names.control(stated)
    measure, printed = _estimate_beside_counts(tokens)
    if measure and not unused:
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
    named = None if control is None or borrowed else names.treatment_first(control)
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
    if any(each.form != "p_value" for each in find_statements(tokens)):
        return f"each interval may describe one arm, and none is named as an effect. {_EXAMPLE}"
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
    result = replace(
        result,
        in_per_cent=abs(meaning.divisor) == 100 or meaning.unit in ("%", "percentage points"),
        efficacy=efficacy_named(tokens, statement),
    )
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
