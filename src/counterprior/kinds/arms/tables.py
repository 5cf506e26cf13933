"""The tables of a multi-arm trial."""

from counterprior.findings import table as column
from counterprior.findings.table import CASE, NOTE, RELIABLE, Table
from counterprior.findings.tables import features
from counterprior.findings.tables.decision import ACTION_FIGURES

_ARM = column.keys(arm="Arm")

EVIDENCE = Table(
    "evidence",
    "The data in each arm",
    _ARM,
    column.texts(outcome="Kind of outcome"),
    column.counts(n="Patients", clusters="Clusters", events="Events", missing="Rows with no outcome"),
    column.numbers(mean="Mean", sd="SD", exposure="Exposure"),
)
DIFFERENCES = Table(
    "differences",
    "Each arm minus the control",
    CASE,
    _ARM,
    column.texts(control="Control", better="Which way is better"),
    column.interval("arm"),
    column.values("arm", margin="Margin, with the sign of harm"),
    column.probabilities(p_higher="P(higher)", p_lower="P(lower)"),
    column.probabilities(p_meaningful="P(meaningfully better)", p_non_inferior="P(non-inferior)"),
    RELIABLE,
)
EXTREMES = Table(
    "extremes",
    "The chance that each arm is the highest, and the lowest",
    CASE,
    _ARM,
    column.probabilities(p_highest="P(highest)", p_lowest="P(lowest)"),
    RELIABLE,
)
STAGES = Table(
    "stages",
    "The decision at each stage, on all data up to it, under the primary prior",
    CASE,
    column.keys(stage="Stage"),
    column.counts(patients="Patients so far"),
    ACTION_FIGURES,
    column.texts(status="Open, dropped, selected or not selected"),
    RELIABLE,
    NOTE[:1],
)
PREDICTIVE = features.PREDICTIVE
INFLUENTIAL = Table(
    "influential",
    "The patients or clusters that most move the decision, each left out in turn",
    CASE,
    column.texts(left_out="Left out", arm="Arm", winner="Best action without them"),
    column.counts(count="Number left out"),
    column.numbers(margin="Margin without them", margin_change="Change in the margin"),
    column.flags(changes_winner="Changes the best action"),
)
