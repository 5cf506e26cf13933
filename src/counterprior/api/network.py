"""Pairwise and network meta-analysis."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, cast

from counterprior.api.options import Options, data_name, run_analysis
from counterprior.api.result import Result
from counterprior.errors import InputError
from counterprior.inputs.files import Files
from counterprior.kinds.network.keys import Keys


class StudyOptions(Options, total=False):
    """The keys of `[evidence]`, beside those of every analysis. docs/methods/network.md explains them."""

    patients: Any
    columns: Mapping[str, str] | None
    sheet: str | None
    measure: str | None
    effects: Literal["random", "common"] | None
    reference: str | None
    control: str | None
    baseline_on: Literal["centre", "first"] | None
    covariates: Sequence[str] | str | None
    interactions: Literal["shared", "specific"] | None
    population: Mapping[str, float] | None
    components: bool | str | None
    consistency: Literal["usual", "all", "none"] | None


def meta(data: Any = None, **options: Unpack[StudyOptions]) -> Result:
    """Pool studies of two treatments under several priors. `data` is a file, a data frame or a dictionary of columns.

    >>> studies = {"study": ["A", "B", "C"], "y": [-0.42, -0.34, 0.15], "se": [0.92, 0.25, 0.14]}
    >>> result = meta(studies, measure="OR", priors={"Half-normal": {"tau": "half_normal(0.5)"}})
    >>> round(float(result.fit()["tau"].median), 2)
    0.3
    """
    return _analyse("meta", data, options)


def network(data: Any = None, **options: Unpack[StudyOptions]) -> Result:
    """Compare any number of treatments under several priors. `data` is as for `meta`."""
    return _analyse("network", data, options)


def _analyse(kind: str, data: Any, options: StudyOptions) -> Result:
    files, given = Files(), {"data": data, **options}
    keys = {key: given.pop(key, None) for key in Keys.model_fields}
    for key in ("data", "patients"):
        if keys[key] is not None:
            keys[key] = data_name(keys[key], files, f"{key}.csv")
    # Not refused in an analysis file, which keeps the key when a workbook's cells are saved beside it as CSV.
    source = keys["data"] or keys["patients"] or ""
    if keys["sheet"] is not None and source.lower().endswith((".csv", ".tsv", ".txt")):
        raise InputError("sheet chooses in a workbook, and these studies are not in one. Remove it.")
    return run_analysis({"kind": kind, **keys}, cast("Options", given), files)
