"""Write docs/tables.md from the declared tables."""

from pathlib import Path

from counterprior import registry
from counterprior.findings.table import Role, Status
from counterprior.findings.tables import shared_tables

PAGE = Path(__file__).parents[1] / "docs" / "tables.md"
CODES = ", ".join(f"`{code}`" for code in Status)
OPENING = f"""# Tables

Every table of a result, as `result.table(name)`, the JSON, `--tables` and the Excel report hold it. A result has
those that its analysis calls for, and a row may leave columns out. `scripts/make_tables_page.py` writes this page.

- **Bold** columns say what a row is about.
- Columns in *italics* are on the analysis scale of their quantity, so logs for a ratio.
- `null` is "not available", and infinity is `"Inf"`.
- A `note` explains its row in words. Programs should read `status` beside it: {CODES}.
"""
MARKS = {Role.KEY: "**", Role.VALUE: "*"}


def row(table):
    def column(each):
        mark, plain = MARKS.get(each.role, ""), each.name.replace("_", " ") == each.title.lower()
        return f"{mark}`{each.name}`{mark}" + ("" if plain else f" ({each.title})")

    columns = [*map(column, table.columns.values()), *filter(None, [table.further])]
    return f"| `{table.name}` | {table.title} | {', '.join(columns).replace('|', '&#124;')} |\n"


def page():
    owners = {}
    for name, entry in (registry.KINDS | registry.PROGRAMS).items():
        owners.setdefault(tuple(entry.load().tables), []).append(f"`{name}`")
    parts = {"Any analysis": shared_tables()} | {
        " and ".join(names): own for own, names in owners.items() if own
    }
    header = "| Table | Holds | Columns |\n|---|---|---|\n"
    return OPENING + "".join(
        f"\n## {title}\n\n{header}{''.join(map(row, own))}" for title, own in parts.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
