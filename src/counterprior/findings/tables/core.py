"""The tables of every analysis: what was assumed, and the posterior."""

from counterprior.findings.table import QUANTITY, Table, flags, texts

QUANTITIES = Table(
    "quantities",
    "How each quantity is shown",
    QUANTITY,
    texts(title="Title", scale="Analysis scale"),
    flags(percent="Shown as a percentage", shown="Shown in reports"),
)
