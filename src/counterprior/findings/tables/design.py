"""The tables of a trial's operating characteristics."""
