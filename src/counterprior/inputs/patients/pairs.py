"""The same patients in several arms, where their numbers could also be a count that restarts in each arm."""

import numpy as np
from scipy.special import fdtrc

from counterprior.errors import Ambiguous
from counterprior.inputs.patients.headers import is_identifier, texts
from counterprior.inputs.table import Table
from counterprior.models.regression.formula import as_term
from counterprior.numerics.arrays import Array, numbered

_ALIKE = 0.01  # a p-value


def ask_about_pairs(table: Table, rows: Array, arms: Array, y: Array) -> None:
    """Ask if rows that share a number have outcomes more alike than chance would make them, by an F test."""
    left = y - (np.bincount(arms, y) / np.bincount(arms))[arms]
    for header in filter(is_identifier, table.columns):
        ids = np.array(texts(table, header))[rows]
        _, people = numbered(ids[ids != ""].tolist())
        own, sizes = left[ids != ""], np.bincount(people)
        between_df, within_df = len(sizes) - 1, len(own) - len(sizes) - arms.max()
        # A number that comes twice in one arm is not one patient's.
        if min(between_df, within_df) < 2 or len(set(zip(people, arms[ids != ""], strict=True))) < len(own):
            continue
        means = np.bincount(people, own) / sizes
        between, within = sizes @ means**2 / between_df, np.sum((own - means[people]) ** 2) / within_df
        if fdtrc(between_df, within_df, between / max(within, 1e-12 * between, 1e-300)) < _ALIKE:
            raise Ambiguous(
                f'{table.source}: is a value of "{header}" the same patient in every arm? Rows that share one have '
                "similar outcomes, as in a crossover or in matched pairs.",
                {
                    "the same patient or pair": f"(1 | {as_term(header)}) in the formula",
                    "different patients": f'--ignore "{header}"',
                },
            )
