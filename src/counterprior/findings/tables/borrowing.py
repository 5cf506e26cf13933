"""The tables that justify borrowing."""
