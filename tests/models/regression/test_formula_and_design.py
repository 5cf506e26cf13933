"""Formulas expand as R's `terms` expands them, and columns span what R's `model.matrix` spans."""

import numpy as np
import pytest

from counterprior.errors import InputError
from counterprior.inputs.table import read_table
from counterprior.models.regression.design import build_columns, read_variable
from counterprior.models.regression.formula import Variable, parse_formula, parse_predictor

TABLE = read_table(
    {
        "arm": ["Placebo", "Drug"] * 4,
        "age": [40, 50, 60, 70, 45, 52, 67, 71],
        "smoking": ["heavy", "None", "light", "None", "None", "heavy", "light", "light"],
        "site": [1, 1, 2, 2, 10, 10, 10, 1],
    }
)


def columns(text):
    predictor = parse_predictor(text)
    values = {variable: read_variable(TABLE, variable) for variable in predictor.variables}
    return build_columns(predictor.terms, values, 8, Variable("arm") if "arm" in text else None)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a*b + c", "a b c a:b"),
        ("a*b*c", "a b c a:b a:c b:c a:b:c"),
        ("a*b*c - a:b:c", "a b c a:b a:c b:c"),
        ("(a + b + c)^2", "a b c a:b a:c b:c"),
        ("a*(b + c)", "a b c a:b a:c"),
        ("1 + a + b + b:a + a:b + a", "a b b:a"),
        ("a + I(a^2) + log(b+1) + `odd~name`", "a a^2 log(b+1) odd~name"),
        ("1", ""),
    ],
)
def test_terms(text, terms):
    found = parse_formula(f"y ~ {text}").predictor.terms
    assert [":".join(variable.name for variable in term) for term in found] == terms.split()


def test_offsets_groups_and_trials():
    model = parse_formula("cbind(r, n - r) ~ x + offset(log(t)) + (1 + x | g)")
    assert model.predictor.columns == ("x", "t", "g")
    assert model.predictor.grouping.slope == Variable("x")
    assert model.trials.expression.numbers({"r": 3, "n": 10}) == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = a", "write the outcome"),
        ("y ~ a +", "cannot read the term"),
        ("y ~ a + (1 | g", "do not match"),
        ("y ~ 0 + a", "intercept"),
        ("y ~ a - 1", "intercept"),
        ("y ~ a + a:b", "needs the term b"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ (1 | g) + (1 | h)", "one grouping"),
        ("y ~ (1 | g/h)", "cannot fit"),
        ("y ~ (1 + a || g)", "cannot fit"),
        ("y ~ poly(a, 2)", "there is no"),
        ("y ~ .", "Name each column"),
        ("y ~ y", "both the outcome"),
        ("y ~ print('x')", "there is no"),
        ("y ~ I(a.mean()[0])", "formula"),
        ("y ~ I([each for each in a])", "formula"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


def test_a_function_outside_the_language_is_not_called():
    with pytest.raises(InputError, match='there is no "len'):
        columns("I(len(age))")


def test_base_levels_are_plain_and_sites_are_labels():
    names = ("effect", "b[smoking = heavy]", "b[smoking = light]", "b[site = 2]", "b[site = 10]")
    assert columns("smoking + arm + site").names == names


def test_with_an_interaction_the_effect_is_the_average_one():
    built = columns("arm * age")
    drug, age = np.tile([0, 1], 4), TABLE.numbers("age")
    y = 3 + 2 * drug + 0.1 * age - 0.5 * drug * age
    slopes = np.linalg.lstsq(built.matrix, y - y.mean())[0]
    assert built.names == ("effect", "b[age]", "b[arm = Drug: age]")
    assert slopes[[0, 2]] == pytest.approx([2 - 0.5 * age.mean(), -0.5])
    assert y.mean() + built.under["Placebo"] @ slopes == pytest.approx(3 + 0.1 * age)


def test_dependent_columns_are_named_in_any_units():
    assert columns("arm + age + I(1e6 * age + 3)").dependent() == ["b[age]", "b[1e6 * age + 3]"]
    assert columns("arm + I(1e9 * age) + log(age)").dependent() == []
