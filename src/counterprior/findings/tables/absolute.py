"""The table of absolute effects."""
