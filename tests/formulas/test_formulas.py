import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from counterprior import InputError, NotAvailable, priors
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.distributions import Beta, Normal, WeightedDraws
from counterprior.formulas import Formula
from counterprior.models.base import IndependentFit
from counterprior.models.derived import probability, quantity
from counterprior.priors.context import Context
from counterprior.priors.language import RECIPES

VALUES = {
    "x": 3.0,
    "lambda": 2.0,
    "b[2,1]": 5.0,
    "arm[usual care]": 7.0,
    "sd.x": 11.0,
    "arm[a, b]": 13.0,
    "odd name": 17.0,
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2 + 1e1", 1),
        ("2 × x − 1", 5),
        ("lambda * b[2, 1]", 10),
        (
            "arm['usual care'] + arm[usual care] + arm[“usual care”] * 0".replace("“", '"').replace("”", '"'),
            14,
        ),
        ("arm[‘usual care’]", 7),
        ("sd.x + arm['a, b'] + `odd name`", 41),
        ("(1 < x ≤ 3) + (x > 5 or not x == 2)", 2),
        ("where(x > 0, max(1, x, 2), log(0))", 3),
        ("9**9**9", np.inf),
    ],
)
def test_values(text, value):
    assert Formula(text).numbers(VALUES) == value


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "open('written.txt', 'w')",
        "x.__class__",
        "(1).real",
        "[y for y in x]",
        "lambda: 1",
        "'a' * 10**9",
        "[1] * 10**9",
        "f'{x}'",
        "(y := 1)",
        "exp(x, x)",
        "exp(**x)",
        "(" * 500 + "1" + ")" * 500,
        "-" * 5000 + "1",
        "1+" * 20_000 + "1",
        "x\0",
        "",
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_cannot_do_more_than_arithmetic(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        Formula(text).numbers(VALUES)
    assert not list(tmp_path.iterdir())


def test_definitions_cannot_double_without_end():
    defined = {"q0": Formula("x + x")}
    with pytest.raises(InputError, match="limit"):
        for step in range(1, 60):
            defined[f"q{step}"] = Formula(f"q{step - 1} + q{step - 1}").substitute(defined)


TOKENS = [
    "x",
    "exp",
    "max",
    "normal",
    "0",
    "1.5",
    "1e999",
    "9" * 400,
    *"()[]{},:+-*/^<=.'\"` ",
    "**",
    " and ",
    "not ",
    "sd=",
    *"é−\0\n\\#’😀",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_text_ends_in_a_value_or_our_error(text):
    for read in (
        lambda: Formula(text).numbers(VALUES),
        lambda: priors.resolve(text),
        lambda: read_likelihood(text, {}),
    ):
        try:
            assert read() is not None
        except InputError as error:
            assert str(error)


ARGUMENTS = [
    *[
        "0",
        "1",
        "-1",
        "0.5",
        "0.05",
        "3",
        "1e300",
        "1e-300",
        "9**9**9",
        "'beta'",
        "'HR 0.8 (0.7-0.9)'",
        "'3/10'",
        "[]",
        "[0.5, 0.5]",
    ],
    *[
        "flat()",
        "jeffreys()",
        "normal(0, 1)",
        "beta(2, 3)",
        "cauchy(0, 1)",
        "[normal(0, 1), beta(1, 1)]",
        "{0.1: 0.2, 0.9: 0.6}",
        "{}",
    ],
    *["mean=0.1", "se=0.5", "lower=0.1", "upper=0.3"],
]


@settings(max_examples=600)
@given(
    st.sampled_from(list(RECIPES)),
    st.lists(st.sampled_from(ARGUMENTS), max_size=3),
    st.sampled_from(["log", "identity"]),
)
def test_any_call_of_a_recipe_ends_in_a_prior_or_our_error(name, arguments, scale):
    try:
        assert (
            priors.resolve(
                f"{name}({', '.join(arguments)})", Context(scale=scale, measure="OR", se=0.1)
            ).batch_shape
            == ()
        )
    except (InputError, NotAvailable) as error:
        assert str(error)


def test_derived_quantities_and_statements():
    fit = IndependentFit({"a": Normal(1, 2), "b": Normal(0, 1), "p": Beta(2, 5)})
    assert quantity(fit, "k * (1 - p)", {"k": 7}).quantile(0.1) == pytest.approx(
        7 * stats.beta(5, 2).ppf(0.1)
    )
    assert quantity(fit, "b^2").quantile(0.9) == pytest.approx(stats.chi2(1).ppf(0.9), rel=1e-3)
    assert probability(fit, "3 >= a > -1") == pytest.approx(stats.norm.cdf(1) - stats.norm.cdf(-1))
    assert probability(fit, "exp(b) > 2") == pytest.approx(stats.norm.sf(np.log(2)))
    assert probability(fit, "a > b") == pytest.approx(stats.norm.cdf(1 / np.sqrt(5)), abs=3e-4)
    assert probability(fit, "a > 1 and b < 0") == pytest.approx(0.25, abs=3e-4)
    counts = IndependentFit({"y": WeightedDraws([0, 1, 1, 2])})
    assert [probability(counts, f"y {sign} 1") for sign in ("<", "<=", ">", ">=")] == [0.25, 0.75, 0.25, 0.75]
