"""The steps of an analysis. Each adds tables, and edits no other's."""
