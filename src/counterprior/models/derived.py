"""Formulas over a fit: the distribution of a derived quantity, and the probability of a statement."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from counterprior.distributions import Distribution, WeightedDraws
from counterprior.errors import InputError, suggestion
from counterprior.formulas import Formula
from counterprior.models.base import Draws, Fit, HasWeightedDraws
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.priors.drawn import Drawn

Constants = Mapping[str, Any]


def quantity(fit: Fit, formula: Formula | str, constants: Constants | None = None) -> Distribution:
    """The distribution of a formula over a fit's quantities and over `constants`, such as dials."""
    formula = Formula(formula) if isinstance(formula, str) else formula
    fixed = constants or {}
    names = [name for name in formula.names if name not in fixed]
    for name in names:
        if name not in fit and not isinstance(name, Drawn):
            raise InputError(
                f'"{name}" in "{formula.text}" is not a known quantity. {suggestion(name, [*fit.names, *fixed])}'
            )
    if not names:
        return WeightedDraws(formula.numbers(fixed)[None])
    if any(isinstance(name, Drawn) for name in names):
        return _with_drawn(fit, formula, names, fixed)
    if formula.bare_name:
        return fit[formula.bare_name]

    def function(values: Draws) -> Array:
        return formula.numbers({**fixed, **values})

    return fit.derive(function, names)


def _with_drawn(fit: Fit, formula: Formula, names: Sequence[str], fixed: Constants) -> WeightedDraws:
    """Each draw of the fit meets one of each distribution in the formula."""
    draws, weights = fit.weighted_draws() if isinstance(fit, HasWeightedDraws) else (fit.shared_draws, None)
    values = {name: draws[name] for name in names if not isinstance(name, Drawn)}
    shape = np.shape(next(iter(values.values()), draws[fit.names[0]]))
    for name in names:
        if isinstance(name, Drawn):
            values[name] = leading(name.draws(shape[0]), len(shape) - 1)
    return WeightedDraws(formula.numbers({**fixed, **values}) + np.zeros(shape), weights)


def probability(fit: Fit, statement: Formula | str, constants: Constants | None = None) -> Array:
    """P(statement). One quantity against fixed bounds is read off its distribution function."""
    statement = Formula(statement) if isinstance(statement, str) else statement
    if not statement.is_statement:
        raise InputError(f'"{statement.text}" is not a statement that is true or false, such as "ratio < 1".')
    fixed = constants or {}
    bounded = _bounds(statement, fixed)
    if bounded is None:
        return quantity(fit, statement, fixed).mean
    subject, lower, upper = bounded
    distribution = quantity(fit, subject, fixed)
    distribution.require_proper()
    if upper is None:
        assert lower is not None
        return distribution.sf(lower)
    return floats(np.maximum(distribution.cdf(upper) - (0 if lower is None else distribution.cdf(lower)), 0))


def _bounds(statement: Formula, fixed: Constants) -> tuple[Formula, Array | None, Array | None] | None:
    """The statement as lower < subject ≤ upper, if it can be put so."""
    tree = statement.tree
    if not isinstance(tree, ast.Compare) or len(tree.ops) > 2:
        return None
    terms, operators = [tree.left, *tree.comparators], list(tree.ops)
    if all(isinstance(op, ast.Gt | ast.GtE) for op in operators):
        terms, operators = terms[::-1], operators[::-1]
    elif not all(isinstance(op, ast.Lt | ast.LtE) for op in operators):
        return None
    formulas = [Formula(statement.text, term) for term in terms]
    uncertain = [index for index, term in enumerate(formulas) if set(term.names) - fixed.keys()]
    if len(terms) == 2 and len(uncertain) == 2:
        margin = ast.Compare(ast.BinOp(terms[0], ast.Sub(), terms[1]), [ast.Lt()], [ast.Constant(0)])
        if isinstance(operators[0], ast.LtE | ast.GtE):
            margin.ops = [ast.LtE()]
        return _bounds(Formula(statement.text, margin), fixed)
    if len(uncertain) != 1 or (len(terms) == 3 and uncertain != [1]):
        return None
    place = uncertain[0]

    def bound(term: int, step: int, lowered_when_strict: bool) -> Array:
        value = formulas[term].numbers(fixed)
        if np.isnan(value).any():
            raise InputError(f'a bound in "{statement.text}" is not a number.')
        # Draws of a count can equal the bound.
        strict = isinstance(operators[step], ast.Lt | ast.Gt)
        return floats(np.nextafter(value, -np.inf)) if strict == lowered_when_strict else value

    lower = bound(place - 1, place - 1, False) if place > 0 else None
    upper = bound(place + 1, place, True) if place < len(terms) - 1 else None
    return formulas[place], lower, upper
