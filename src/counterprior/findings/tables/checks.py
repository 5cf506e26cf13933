"""The tables of the checks and of tipping points."""
