"""Priors and statements that are valid as written, but cannot or probably do not mean what they say."""

import ast
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from counterprior.analysis.refitting import with_priors
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution
from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.findings import Findings, Label, Part, wording
from counterprior.formulas import Formula
from counterprior.models.base import family_of
from counterprior.priors.language import parsed
from counterprior.stages.headline import in_sentence

# A log ratio this high is a ratio of 1.35: a rare centre or threshold, whereas a ratio of 0.3 or more is a usual one.
_LOOKS_LIKE_A_RATIO = 0.3
# The calls that take numbers on the analysis scale. Recipes take them as reported, and `log` shows that the user knew.
_FAMILIES = {"normal", "student_t", "cauchy", "uniform", "mixture", "discount", "robust"}


def require_reachable(sweep: Sweep, findings: Findings) -> None:
    """Refuse a statement whose threshold is on another scale than its quantity, so that its answer is foregone."""
    for text in filter(None, [*sweep.question.probabilities, sweep.question.conclusion]):
        for name, bound in _thresholds(sweep.formula(text)):
            if name in sweep.primary.fit:
                _require_reachable(text, name, bound, findings.label(name), sweep.primary.fit[name])


def plain_threshold(statement: Formula) -> tuple[str, bool, float] | None:
    """The quantity, whether it is to be below, and the number, if a statement only compares the two."""
    tree = statement.tree
    found = list(_thresholds(statement))
    if not isinstance(tree, ast.Compare) or len(tree.ops) != 1 or len(found) != 1:
        return None
    name, bound = found[0]
    sides = [Formula(statement.text, side).bare_name for side in (tree.left, *tree.comparators)]
    if name not in sides or not isinstance(tree.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return None
    return name, isinstance(tree.ops[0], ast.Lt | ast.LtE) == (sides[0] == name), bound


def _thresholds(statement: Formula) -> Iterator[tuple[str, float]]:
    """Each quantity that is compared with a plain number, or its size is, and that number."""
    for node in ast.walk(statement.tree):
        terms = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        for pair in pairwise(terms):
            for subject, bound in pair, pair[::-1]:
                if isinstance(subject, ast.Call) and ast.unparse(subject.func) == "abs":
                    subject = subject.args[0]
                name, number = Formula(statement.text, subject).bare_name, Formula(statement.text, bound)
                if name and not number.names and not any(isinstance(n, ast.Call) for n in ast.walk(bound)):
                    yield name, float(number.numbers({}))


def _require_reachable(text: str, name: str, bound: float, label: Label, posterior: Distribution) -> None:
    noun = in_sentence(label.title)
    if label.percent and label.scale == "identity" and abs(bound) >= 1:
        raise Ambiguous(
            f'What does {bound:g} mean in "{text}"? The {noun} is a proportion, and never passes {np.sign(bound):g}.',
            {f"{bound:g}%": f"{bound / 100:g} in its place", "a ratio": '"ratio" as the quantity'},
        )
    if family_of(name) == "ratio" and not label.shown and bound <= 0:
        raise InputError(
            f'"{text}" is settled in advance, since a ratio is above zero. No effect is a ratio of 1; for the '
            'log of the ratio, write "effect".'
        )
    if (
        label.scale == "log"
        and family_of(name) == "effect"
        and _nearer_as_ratio(bound, float(posterior.median))
    ):
        raise Ambiguous(
            f'Is {bound:g} in "{text}" a ratio or its log? {name} is the log of the ratio.',
            {
                f"a ratio of {bound:g}": f"log({bound:g}) in its place",
                f"a log ratio of {bound:g}": f"log({math.exp(min(bound, 700)):.4g}) in its place",
            },
        )
    if label.percent and bound < 0 <= float(posterior.support[0]) and family_of(name) != "difference":
        raise InputError(f'"{text}" is settled in advance, since the {noun} is never below zero.')


def _nearer_as_ratio(value: float, log_ratio: float) -> bool:
    return value >= _LOOKS_LIKE_A_RATIO and abs(math.log(value) - log_ratio) < abs(value - log_ratio)


def say_misplaced_priors(sweep: Sweep, findings: Findings) -> None:
    """Open the summary with any stated prior that seems to be written on the reported scale."""
    for case in sweep.prior_cases:
        stated = sweep.community[case.prior].on if case.prior in sweep.spec.priors else {}
        for name in stated:
            if family_of(name) != "effect" or name not in case.priors or not case.priors[name].proper:
                continue
            prior, label = case.priors[name], findings.label(name)
            context = sweep.evidence.context(name)
            if context.measure == "RD" and (far := float(prior.cdf(-1) + prior.sf(1))) > 0.25:
                findings.say(
                    f'The prior "{case.prior}" puts {wording.percent(far)} of its weight on impossible risk '
                    "differences. A prior on effect is a proportion: write 0.05 for 5 percentage points.",
                    Part.WARNING,
                    lead=True,
                )
            elif context.scale == "log" and _meant_as_ratio(prior, case.definitions[name], sweep, name):
                noun = (
                    in_sentence(label.title)
                    if label.scale == "log" and " vs " not in label.title
                    else "ratio"
                )
                findings.say(_ratio_sentence(case.prior, prior, noun), Part.WARNING, lead=True)


def _meant_as_ratio(prior: Distribution, definition: str, sweep: Sweep, name: str) -> bool:
    calls = parsed(definition).calls
    if prior.support[0] >= 0:
        return "log" not in calls and float(prior.median) >= _LOOKS_LIKE_A_RATIO
    centre = float(prior.median)
    if centre < _LOOKS_LIKE_A_RATIO or not calls <= _FAMILIES:
        return False
    if sweep.evidence.direction == "lower" and centre > 0.45:
        return True  # a belief in grave harm, or else in a benefit written as a ratio
    fit = sweep.primary.fit
    try:
        widened = with_priors(sweep.primary, {name: prior.widen(100.0)})
        alone = widened.fit[name if name in fit else sweep.evidence.checked(fit)[0]]
    except (InputError, NotAvailable):
        return True
    return _nearer_as_ratio(centre, float(alone.median))


def _ratio_sentence(name: str, prior: Distribution, noun: str) -> str:
    centre, (lower, upper) = float(prior.median), map(float, prior.interval(0.95))
    meant = f"ratio({centre:.3g}, {lower:.3g}, {upper:.3g})" if lower > 0 else f"normal(log({centre:.3g}), …)"
    article = "an" if noun[0] in "aeiou" else "a"
    return (
        f'Check the prior "{name}": it means {article} {noun} of {math.exp(min(centre, 700)):.2g}, because a prior '
        f"on effect is on the log scale. For {article} {noun} of {centre:.3g}, write {meant}."
    )
