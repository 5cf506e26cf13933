"""The tables of a meta-analysis or a network."""

from dataclasses import replace

from counterprior.findings import Findings, Row
from counterprior.findings.table import (
    CASE,
    NOTE,
    QUANTITY,
    RELIABLE,
    Columns,
    Table,
    counts,
    flags,
    interval,
    keys,
    numbers,
    p_values,
    probabilities,
    summaries,
    texts,
    values,
)

_PAIR = keys(treatment="Treatment", comparator="Against")
_RANKED = (*CASE, *keys(treatment="Treatment"), *texts(first="The effect that ranks first"))
_TEST = (*p_values(p_value="p-value"), *flags(flagged="The p-value is below 0.05"))
_TRUST = (*RELIABLE, *NOTE)


def _part(part: str) -> Columns:
    """The summaries of one of several estimates in a row."""
    return tuple(
        replace(each, name=f"{part}_{each.name}", title=f"{each.title}, {part}")
        for each in summaries("effect")
    )


EVIDENCE = Table(
    "evidence",
    "Each arm, as it was read",
    keys(study="Study", treatment="Treatment"),
    counts(row="Row in the file", events="Events", n="Patients"),
    numbers(exposure="Exposure", time="Follow-up", mean="Mean", sd="SD", y="Estimate", se="Standard error"),
    further="A column for each covariate",
)
POPULATION = Table(
    "population",
    "The population for which effects are stated",
    keys(covariate="Covariate"),
    numbers(value="Value"),
)
TREATMENTS = Table(
    "treatments",
    "The treatments, the reference first",
    keys(treatment="Treatment"),
    flags(reference="The reference", identified="The data bound its effect"),
    counts(studies="Studies"),
    NOTE,
)
DIRECT_COMPARISONS = Table(
    "direct_comparisons", "The pairs that studies compared", _PAIR, counts(studies="Studies")
)
LEAGUE = Table(
    "league",
    "Every treatment against every other",
    (*CASE, *QUANTITY, *_PAIR, *texts(scale="Analysis scale"), *summaries()),
    probabilities(p_below="P(below no effect)", p_meaningful="P(meaningful benefit)"),
    _TRUST,
)
RANKING = Table(
    "ranking",
    "Each treatment's ranks, summarised",
    _RANKED,
    probabilities(p_first="P(first)"),
    numbers(mean_rank="Mean rank", sucra="SUCRA"),
    _TRUST,
)
RANKS = Table(
    "ranks",
    "Each rank of each treatment",
    _RANKED,
    keys(rank="Rank"),
    probabilities(probability="Probability"),
    _TRUST,
)
STUDY_ESTIMATES = Table("study_estimates", "Each study's own large-sample estimate", QUANTITY, summaries())
PRIOR_DEPENDENCE = Table(
    "prior_dependence",
    "How much each comparison depends on the prior",
    keys(likelihood="Likelihood", quantity="Comparison"),
    flags(conclusion_changes="The priors disagree on whether a difference is shown"),
    texts(clear_under="The priors under which a difference is shown"),
    numbers(shift="Range of medians, in SDs", width_ratio="Widest interval over narrowest"),
)
REFERENCE_CHOICE = Table(
    "reference_choice",
    "What moves when the same prior is put on effects against another treatment",
    (*CASE, *keys(reference="Other reference", quantity="The comparison that moves most")),
    numbers(shift="Shift, in posterior SDs"),
    flags(flagged="The shift is above 0.25"),
)
NODE_SPLITS = Table(
    "node_splits",
    "Direct against indirect evidence",
    (*CASE, *_PAIR, *counts(studies="Studies with both treatments")),
    (*_part("direct"), *_part("indirect"), *_part("difference"), *_TEST, *_TRUST),
    main="p_value",
)
CONSISTENCY = Table(
    "consistency",
    "The network model against one in which each comparison is estimated on its own",
    (*CASE, *keys(model="Model")),
    numbers(residual_deviance="Residual deviance", pd="Effective parameters", dic="DIC", tau="Median τ"),
    counts(data_points="Data points"),
    _TRUST,
)
UNRELATED_MEANS = Table(
    "unrelated_means",
    "Each comparison, without assuming consistency",
    CASE,
    _PAIR,
    summaries("effect"),
    _TRUST,
)
STUDY_DEVIANCE = Table(
    "study_deviance",
    "Each study's residual deviance",
    (*CASE, *keys(study="Study")),
    numbers(consistency="In the network model", unrelated_means="With unrelated mean effects"),
    _TRUST,
)
LEAVE_ONE_OUT = Table(
    "leave_one_out",
    "Each study's true effect, as the other studies predict it",
    (*CASE, *keys(study="Study"), *QUANTITY),
    (*values("effect", observed="Its own estimate"), *interval("effect"), *_TEST, *_TRUST),
)
LEVERAGE = Table(
    "leverage",
    "How well each arm is fitted; or, with no treatment, a study's contrasts on average",
    (*CASE, *keys(study="Study", treatment="Treatment")),
    numbers(deviance="Residual deviance", residual="Its signed root", leverage="Leverage"),
)
SUBGROUPS = Table(
    "subgroups",
    "The effect in each subgroup, and its difference from that in the commonest",
    (*CASE, *keys(covariate="Covariate", subgroup="Subgroup"), *_PAIR),
    (*summaries("effect"), *_part("interaction"), *flags(identified="The data bound the effect"), *_TRUST),
)
THRESHOLDS = Table(
    "thresholds",
    "Where a study's result, or with no study all direct evidence on a pair, would change the best treatment",
    (*CASE, *keys(study="Study"), *_PAIR, *texts(best="The treatment with the best posterior mean")),
    values("effect", estimate="Large-sample estimate", lower="Lower limit", upper="Upper limit"),
    values("effect", lower_threshold="Lower threshold", upper_threshold="Upper threshold"),
    texts(lower_best="The best below it", upper_best="The best above it"),
    numbers(distance="Standard errors to the nearer threshold"),
    flags(flagged="A threshold lies within the interval"),
)
INTERACTIONS = Table(
    "interactions",
    "What each interaction rests on",
    QUANTITY,
    texts(rests_on="Rests on"),
)
MARGINAL = Table(
    "marginal",
    "Each treatment, averaged over the patients of one study",
    (*CASE, *keys(study="Study", treatment="Treatment", outcome="Threshold")),
    numbers(risk="Risk, or rate", risk_lower="Its lower limit", risk_upper="Its upper limit"),
    (*summaries("effect"), *_TRUST),
)
INTEGRATION = Table(
    "integration",
    "The error of averaging over covariates, baselines and random effects",
    CASE,
    counts(points="Points for each published arm's covariates"),
    numbers(error="The most that finer rules move a posterior mean, in SDs"),
)


def unbounded_treatments(findings: Findings) -> list[str]:
    """The treatments whose effect only the prior bounds."""
    return [row["treatment"] for row in findings.rows(TREATMENTS, identified=False)]


def has_leader(findings: Findings, tag: Row) -> bool:
    """Whether, in one analysis, some treatment is more likely than not to rank first."""
    return any(row["p_first"] > 0.5 for row in findings.rows(RANKING, **tag))
