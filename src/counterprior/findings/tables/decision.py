"""The tables of a decision."""
