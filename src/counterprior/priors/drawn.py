"""Distributions inside a formula, as in `gamma(mean=500, sd=50) * risk`. Each is independent of all else."""

import ast
import copy
import zlib
from typing import Self

import numpy as np
import scipy

from counterprior.distributions import Distribution
from counterprior.errors import InputError
from counterprior.formulas import Formula
from counterprior.numerics.arrays import Array
from counterprior.priors.language import RECIPES, parsed, resolve


class Drawn(str):
    """The name of a variable that brings its own distribution into every formula that it is substituted in."""

    distribution: Distribution

    def of(self, distribution: Distribution) -> Self:
        self.distribution = distribution
        return self

    def draws(self, count: int) -> Array:
        """Evenly spaced quantiles in an order of its own, which is the same for every fit."""
        from counterprior.distributions.joint import at_scores

        order = np.random.default_rng(zlib.crc32(self.encode())).permutation(count)
        return at_scores(self.distribution, scipy.special.ndtri((order + 0.5) / count))


def with_distributions(name: str, text: str) -> Formula:
    """The formula of the quantity `name`, with a `Drawn` variable in place of each distribution."""
    formula = parsed(text)
    if not formula.calls & RECIPES.keys():
        return formula
    tree, seen = copy.deepcopy(formula.tree), list[str]()

    class Replacing(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            call = Formula(ast.unparse(node), node)
            if call.outermost_call not in RECIPES:
                return self.generic_visit(node)
            if call.names:
                raise InputError(
                    f'a distribution in a quantity takes plain numbers, but has "{call.names[0]}". One that '
                    "depends on a dial goes under [decision.inputs]."
                )
            if not (distribution := resolve(call.text)).proper:
                raise InputError(f"{call.text} is improper, and no data will update it.")
            seen.append(call.text)
            again = f" ({seen.count(call.text)})" if seen.count(call.text) > 1 else ""
            return ast.Name(Drawn(name if node is tree else f"{call.text} in {name}{again}").of(distribution))

    return Formula(text, Replacing().visit(tree))
