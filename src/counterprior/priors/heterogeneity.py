"""Priors for the between-study SD τ, from the heterogeneity seen in thousands of Cochrane meta-analyses.

The two tables were read out of the R package bayesmeta 3.4, and have not been checked against the papers.
"""

import csv
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, LogNormal, StudentT, Transformed
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array
from counterprior.priors.context import Context

SOURCES = {
    "turner": "Turner RM, Jackson D, Wei Y, Thompson SG, Higgins JPT (2015). Statistics in Medicine 34:984-998, "
    "Table IV. doi:10.1002/sim.6381",
    "rhodes": "Rhodes KM, Turner RM, Higgins JPT (2015). Journal of Clinical Epidemiology 68:52-60, Table 3 and "
    "its appendix. doi:10.1016/j.jclinepi.2014.08.012",
}
_RHODES_FREEDOM = 5
_SPELLINGS = {
    r"non[\s-]*(pharma\w*|drugs?)": "nondrug",
    r"\b(pharma\w*|drugs?)": "drug",
    r"placebo\s*(/|or)\s*control|placebo": "control",
    r"\b(versus|against|v)\b": "vs",
    r"ised\b": "ized",
}


def turner(context: Context, outcome: str = "any", comparison: str = "any") -> Distribution:
    """For log odds ratios: log τ² is normal, with a mean and SD for each type of outcome and comparison.

    A few words that only one row has are enough.

    >>> print(turner(Context("tau"), "all-cause mortality", "drug vs placebo"))
    log_normal(-1.975, 0.67)
    """
    _require_suited(context, "turner", "OR", "log odds ratios", near=("RR", "HR", "IRR", "ratio"))
    row = _look_up("turner", {"outcome": outcome, "comparison": comparison})
    return LogNormal(float(row["meanlog_tau2"]) / 2, float(row["sdlog_tau2"]) / 2)


def rhodes(
    context: Context, outcome: str = "any", comparison: str = "any", area: str = "other"
) -> Distribution:
    """For standardised mean differences: log τ² is Student t with 5 degrees of freedom.

    `outcome` and `comparison` choose a row, as in `turner`. `area` is "respiratory", "cancer" or "other".
    """
    _require_suited(context, "rhodes", "SMD", "standardised mean differences", near=())
    area = "any" if (_words(outcome), area) == (["any"], "other") else area
    row = _look_up("rhodes", {"outcome": outcome, "comparison": comparison, "medical_area": area})
    if row["note"]:
        context.warnings.append(
            f'The Rhodes prior for "{row["outcome"]}", "{row["comparison"]}", area '
            f'"{row["medical_area"]}" comes from a '
            f"doubtful row of the table: {row['note']}. It is used as tabulated; check it against the paper."
        )
    return LogStudentT(
        StudentT(_RHODES_FREEDOM, float(row["location_log_tau2"]) / 2, float(row["scale_log_tau2"]) / 2)
    )


class LogStudentT(Transformed):
    """exp(Student t). It has no mean. A power acts on the t, since any below one would make τ's density improper."""

    def __init__(self, log: Distribution) -> None:
        super().__init__(log, np.exp, np.log, lambda x: x)

    @property
    def mean(self) -> Array:
        return np.full(self.batch_shape, np.inf)

    @property
    def sd(self) -> Array:
        return self.mean

    def widen(self, k: ArrayLike) -> Distribution:
        return LogStudentT(self.base.widen(k))

    def _power(self, exponent: Array) -> Distribution:
        return LogStudentT(self.base.power(exponent))

    def __format__(self, spec: str) -> str:
        return f"exp({format(self.base, spec)})"


def _require_suited(context: Context, name: str, measure: str, words: str, near: Sequence[str]) -> None:
    if context.parameter != "tau" and context.measure is not None:
        raise InputError(
            f'{name}() is a prior for the heterogeneity. Put it on "tau", not on "{context.parameter}".'
        )
    if context.measure in near:
        context.warnings.append(
            f"{name}() was derived for {words}, and is only a rough guide for the measure {context.measure}."
        )
    elif context.measure not in (measure, None):
        raise InputError(
            f"{name}() is for {words}, but the measure is {context.measure}. Use turner() for ratios, rhodes() for "
            "standardised mean differences, and otherwise a half_normal() in the outcome's units."
        )


@cache
def _table(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / "tables" / f"{name}2015.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _words(text: str) -> list[str]:
    text = text.casefold()
    for pattern, plain in _SPELLINGS.items():
        text = re.sub(pattern, plain, text)
    return [word if word == "vs" else word.removesuffix("s") for word in re.findall(r"[a-z]+", text)]


def _look_up(name: str, wanted: dict[str, str]) -> dict[str, str]:
    rows = _table(name)
    for column, text in wanted.items():
        options, words = list(dict.fromkeys(row[column] for row in rows)), _words(text)
        if name == "rhodes" and "nondrug" in words:
            words = ["nondrug"]  # the table has one row for every such comparison
        exact = [option for option in options if sorted(_words(option)) == sorted(words)]
        found = exact or [option for option in options if words and set(words) <= set(_words(option))]
        if len(found) != 1:
            listed = "; ".join(f'"{option}"' for option in found or options)
            problem = "fits several rows" if found else "is not in the table"
            raise InputError(
                f'the {column.replace("_", " ")} "{text}" of {name}() {problem}. Choose from: {listed}.'
            )
        rows = [row for row in rows if row[column] == found[0]]
    return rows[0]
