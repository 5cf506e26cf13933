"""The tables of the verdict, which is made last, from all the others."""

from enum import StrEnum

from counterprior.findings.table import NOTE, QUANTITY, Table, counts, flags, keys, numbers, texts


class Outcome(StrEnum):
    DEPENDS = "depends on the assumptions"
    NOT_ESTABLISHED = "not established"
    SURVIVES = "survives"


OVERALL_VERDICT = Table(
    "overall_verdict",
    "Whether each finding survives the priors and likelihoods that were tried",
    keys(about="Decision, conclusion, comparisons or estimate", statement="Statement"),
    texts(verdict="Verdict", dissenting="The analyses that dissent from the primary one"),
    counts(stated="Analyses stated", computed="Analyses with a reliable result"),
    texts(tips_on="The dials that can change it", not_varied="The parameters whose prior was never varied"),
    NOTE,
    main="verdict",
)
MOVEMENT = Table(
    "movement",
    "How far the priors and the likelihoods move each quantity, and its one verdict",
    QUANTITY,
    texts(verdict="Verdict"),
    flags(main="The question is about it", conclusion_changes="The priors change its conclusion"),
    numbers(prior_shift="Range of medians over priors, in SDs"),
    numbers(prior_width_ratio="Widest interval over narrowest, over priors"),
    numbers(likelihood_shift="Range of medians over likelihoods, in SDs"),
    numbers(likelihood_width_ratio="Widest interval over narrowest, over likelihoods"),
    flags(priors_move="The priors move it noticeably", likelihoods_move="The likelihoods move it noticeably"),
    NOTE,
    main="verdict",
)
