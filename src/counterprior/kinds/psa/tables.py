"""The tables of a sheet of simulations."""

from counterprior.findings.table import CASE, NOTE, RELIABLE, Table, counts, flags, keys, numbers, texts

EVIDENCE = Table(
    "evidence",
    "What was read",
    texts(
        read_as="The data, in words", source="Source", comparator="Comparator", left_out="Columns not used"
    ),
    counts(simulations="Simulations"),
    flags(increments="The sheet holds increments"),
)
STRATEGIES = Table(
    "strategies",
    "The columns of each strategy",
    keys(strategy="Strategy"),
    texts(cost_column="Column of cost", effect_column="Column of effect"),
)
PRECISION = Table(
    "precision",
    "Whether there are enough simulations",
    CASE,
    texts(changes="Distributions changed", source="Source or rationale"),
    numbers(margin="Lead in net benefit", margin_error="Monte Carlo error of the lead"),
    numbers(p_best_error="Monte Carlo error of P(most cost-effective)", pareto_k="Pareto k"),
    counts(effective_rows="Effective simulations", rows_needed="Simulations needed"),
    flags(enough="Enough"),
    RELIABLE,
    NOTE,
)
SHIFTS = Table(
    "input_shifts",
    "How far each input's mean must move to change the choice",
    keys(input="Input"),
    numbers(tips_at="Mean at which the choice changes", error="Monte Carlo error", distance="Move, in SDs"),
    texts(winner="Then most cost-effective"),
    numbers(mean="Mean as drawn", sd="SD as drawn", lowest="Lowest mean tried", highest="Highest mean tried"),
    NOTE,
)
