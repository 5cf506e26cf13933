"""The operating characteristics of a trial, for a design and for an analysis that borrows."""
