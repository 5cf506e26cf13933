"""counterprior prior"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

import counterprior
from counterprior.cli.assumptions import named
from counterprior.cli.output import Output, deliver

_TABLES, _REGRESSION = Group("Tables of judgements or inputs", sort_key=2), Group("Regression", sort_key=3)
Subject = Literal["ratio", "difference", "probability", "log-odds", "rate", "cost", "heterogeneity", "value"]


def prior(
    *priors: Annotated[
        str, Parameter(help='"sceptical(0.81)" or "Name: beta(2, 8)"; or a .csv, .xlsx or .toml file.')
    ],
    on: Annotated[
        Subject | None, Parameter(help="What the prior is about, unless its recipe implies it.")
    ] = None,
    threshold: Annotated[
        list[float] | None, Parameter(help="A value, as reported, for tail probabilities. May be repeated.")
    ] = None,
    level: Annotated[float | None, Parameter(help="The level of intervals; 0.95 unless given.")] = None,
    sd: Annotated[
        float | None, Parameter(help="The SD of one patient's outcome, to value the prior in patients.")
    ] = None,
    around: Annotated[
        float | None, Parameter(help="The typical ratio about which heterogeneity is shown; 1 unless given.")
    ] = None,
    tau: Annotated[
        float | None, Parameter(help="Show the range of true ratios at this between-study SD.")
    ] = None,
    ess_method: Annotated[
        Literal["moment", "morita", "elir"] | None, Parameter(help="How a prior's worth is counted.")
    ] = None,
    title: Annotated[str | None, Parameter(help="The title of the report.")] = None,
    seed: Annotated[int | None, Parameter(help="The seed of any simulation; 0 unless given.")] = None,
    family: Annotated[
        str | None, Parameter(help="best, normal, student_t, gamma, log_normal or beta.", group=_TABLES)
    ] = None,
    lower: Annotated[
        float | None, Parameter(help="The lowest value that the experts' quantity can take.", group=_TABLES)
    ] = None,
    upper: Annotated[float | None, Parameter(help="The highest.", group=_TABLES)] = None,
    draws: Annotated[
        int | None, Parameter(help="Draws of each published input; 1,000 unless given.", group=_TABLES)
    ] = None,
    sheet: Annotated[str | None, Parameter(help="The sheet of a workbook.", group=_TABLES)] = None,
    predictors: Annotated[
        int | None, Parameter(help="The number of uncorrelated standardised predictors.", group=_REGRESSION)
    ] = None,
    design: Annotated[
        Path | None, Parameter(help="A table with a column for each predictor.", group=_REGRESSION)
    ] = None,
    outcome: Annotated[
        Literal["normal", "logistic"] | None, Parameter(help="The kind of regression.", group=_REGRESSION)
    ] = None,
    sigma: Annotated[
        str | None, Parameter(help='The residual SD, or its prior: "exponential(1)".', group=_REGRESSION)
    ] = None,
    observations: Annotated[
        int | None, Parameter(help="The sample size, for a horseshoe; 100 unless given.", group=_REGRESSION)
    ] = None,
    wanted_r2: Annotated[
        float | None,
        Parameter(name="--wanted-r2", help="Find the coefficient SD that gives this R².", group=_REGRESSION),
    ] = None,
    output: Output | None = None,
) -> None:
    """See what a prior claims; fit priors to experts' judgements or to published inputs."""
    is_file = len(priors) == 1 and not priors[0].rstrip().endswith(")")
    source = priors[0] if is_file else named(priors, "prior")
    single = {
        "on": on,
        "thresholds": threshold,
        "level": level,
        "sd": sd,
        "around": around,
        "tau": tau,
        "ess_method": ess_method,
    }
    tables = {"family": family, "lower": lower, "upper": upper, "draws": draws, "sheet": sheet}
    regression = {
        "predictors": predictors,
        "design": design,
        "outcome": outcome,
        "sigma": sigma,
        "observations": observations,
        "wanted_r2": wanted_r2,
    }
    deliver(
        output,
        lambda: counterprior.prior(source, title=title, seed=seed, **single, **tables, **regression),
        fits=False,
    )
