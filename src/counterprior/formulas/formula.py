"""A parsed formula, evaluated on arrays with the names that it is handed."""

import ast
import inspect
import operator
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np

from counterprior.errors import InputError, suggestion
from counterprior.formulas.functions import ARITHMETIC
from counterprior.formulas.syntax import check_size, parse
from counterprior.numerics.arrays import Array, floats

Functions = Mapping[str, Callable[..., Any]]

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}

# Changing only the name would turn a vague prior into a narrow one.
_BY_PRECISION = {
    "dnorm": "dnorm(0, 0.01) is normal(0, 10)",
    "dlnorm": "dlnorm(0, 0.01) is log_normal(0, 10)",
    "dt": "dt(0, 0.01, 3) is student_t(3, 0, 10)",
}


class Formula:
    """Arithmetic, comparisons and calls, and nothing that could run code. Every number is a float.

    >>> formula = Formula("100 * arm['usual-care'] - 2^3")
    >>> formula.names, float(formula.evaluate({"arm[usual-care]": 0.5}))
    (('arm[usual-care]',), 42.0)
    """

    def __init__(self, text: str, tree: ast.expr | None = None) -> None:
        self.text = text
        self.tree = parse(text) if tree is None else tree

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables that it uses."""
        return tuple(dict.fromkeys(node.id for node in _variables(self.tree)))

    @cached_property
    def calls(self) -> frozenset[str]:
        """The functions that it calls."""
        return frozenset(_callee(node) for node in ast.walk(self.tree) if isinstance(node, ast.Call))

    @property
    def bare_name(self) -> str | None:
        """The variable, when the formula is nothing more."""
        return self.tree.id if isinstance(self.tree, ast.Name) else None

    @property
    def outermost_call(self) -> str | None:
        return _callee(self.tree) if isinstance(self.tree, ast.Call) else None

    @property
    def is_statement(self) -> bool:
        """Whether it is true or false."""
        return isinstance(self.tree, ast.Compare | ast.BoolOp) or (
            isinstance(self.tree, ast.UnaryOp) and isinstance(self.tree.op, ast.Not)
        )

    def substitute(self, definitions: Mapping[str, "Formula"]) -> "Formula":
        """The same text, with the defined names standing for their formulas."""
        if not definitions.keys() & set(self.names):
            return self
        return Formula(self.text, _substituted(self.tree, definitions))

    def evaluate(self, variables: Mapping[str, Any] | None = None, functions: Functions = ARITHMETIC) -> Any:
        """The value, in which overflow gives `inf` and an undefined step NaN."""
        with np.errstate(all="ignore"):
            return _Evaluation(self.text, {} if variables is None else variables, functions).value(self.tree)

    def call(self, function: Callable[..., Any], variables: Mapping[str, Any], functions: Functions) -> Any:
        """`function` in place of the outermost call; a bare name counts as a call with no arguments."""
        node = self.tree if isinstance(self.tree, ast.Call) else ast.Call(self.tree, [], [])
        with np.errstate(all="ignore"):
            return _Evaluation(self.text, variables, functions).apply(function, node)

    def numbers(self, variables: Mapping[str, Any] | None = None) -> Array:
        """The value, which must be numerical; true is 1 and false is 0."""
        return _numerical(self.evaluate(variables), self.text)


class _Evaluation:
    def __init__(self, text: str, variables: Mapping[str, Any], functions: Functions) -> None:
        self.text, self.variables, self.functions = text, variables, functions

    def number(self, node: ast.expr) -> Array:
        return _numerical(self.value(node), self.text)

    def value(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Constant(value=int(number) | float(number)):
                return np.float64(number if abs(number) < 1e308 else np.inf)
            case ast.Name(id=name):
                return self.variable(name)
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self.number(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](self.number(left), self.number(right))
            case ast.BoolOp(op=op, values=values):
                return reduce(_OPERATORS[type(op)], map(self.number, values))
            case ast.Compare(left=left, ops=ops, comparators=others):
                terms = [self.number(term) for term in (left, *others)]
                return reduce(
                    np.logical_and, (_OPERATORS[type(op)](*terms[i : i + 2]) for i, op in enumerate(ops))
                )
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(item) for item in items]
            case ast.Dict(keys=keys, values=values):
                return self.table([self.value(key) for key in keys], values)
        assert isinstance(node, ast.Call)
        return self.call(node)

    def table(self, keys: list[Any], values: list[ast.expr]) -> dict[Any, Any]:
        if not all(isinstance(key, str | float) for key in keys) or len(set(keys)) < len(keys):
            raise InputError(f'in "{self.text}", each key in {{…}} must be a different number or text.')
        return {key: self.value(value) for key, value in zip(keys, values, strict=True)}

    def variable(self, name: str) -> Any:
        if name in self.variables:
            return self.variables[name]
        if name in self.functions:
            raise InputError(f'"{name}" needs brackets after it, as in {name}(…).')
        raise InputError(f'"{name}" in "{self.text}" is not a known name. {suggestion(name, self.variables)}')

    def call(self, node: ast.Call) -> Any:
        name = _callee(node)
        if name not in self.functions:
            advice = suggestion(name, self.functions)
            if name in _BY_PRECISION:
                advice = (
                    f"JAGS and BUGS state a precision, where ours take an SD: their {_BY_PRECISION[name]}."
                )
            raise InputError(f'there is no "{name}()". {advice}')
        return self.apply(self.functions[name], node)

    def apply(self, function: Callable[..., Any], node: ast.Call) -> Any:
        name = _callee(node)
        read = self.number if ARITHMETIC.get(name) is function else self.value
        positional = [read(argument) for argument in node.args]
        named = {str(keyword.arg): read(keyword.value) for keyword in node.keywords}
        if len(named) < len(node.keywords):
            raise InputError(f"{name}() is given the same argument twice.")
        signature = inspect.signature(function)
        try:
            signature.bind(*positional, **named)
        except TypeError as error:
            raise InputError(f"{name}() takes ({', '.join(signature.parameters)}): {error}.") from None
        return function(*positional, **named)


def _numerical(value: Any, text: str) -> Array:
    if not isinstance(value, int | float | np.ndarray | np.generic):
        raise InputError(f'"{text}" needs a number where it has text, a list or a distribution.')
    return floats(value)


def _callee(node: ast.Call) -> str:
    assert isinstance(node.func, ast.Name)
    return node.func.id


def _variables(node: ast.AST) -> list[ast.Name]:
    if isinstance(node, ast.Name):
        return [node]
    children = [*node.args, *node.keywords] if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return [name for child in children for name in _variables(child)]


def _substituted(tree: ast.expr, definitions: Mapping[str, Formula]) -> ast.expr:
    def rebuild(node: Any) -> Any:
        if isinstance(node, list):
            return [rebuild(item) for item in node]
        if isinstance(node, ast.Name) and node.id in definitions:
            return definitions[node.id].tree
        if not isinstance(node, ast.AST):
            return node
        fields = {name: value if name == "func" else rebuild(value) for name, value in ast.iter_fields(node)}
        return type(node)(**fields)

    result: ast.expr = rebuild(tree)
    check_size(result)
    return result
