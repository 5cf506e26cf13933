"""The tables that any analysis may have. A kind declares its own in its folder."""

from counterprior import registry
from counterprior.findings.table import Table, declared_in


def shared_tables() -> list[Table]:
    from counterprior.findings.tables import (
        absolute,
        borrowing,
        checks,
        core,
        decision,
        design,
        information,
        missing,
        predictive,
        verdict,
    )

    return declared_in(
        core, verdict, checks, missing, absolute, decision, information, borrowing, design, predictive
    )


def tables_of(kind: str) -> dict[str, Table]:
    """Every table that a result of this kind may hold, by name."""
    entry = registry.KINDS.get(kind) or registry.PROGRAMS.get(kind)
    return {table.name: table for table in (*shared_tables(), *(entry.load().tables if entry else ()))}
