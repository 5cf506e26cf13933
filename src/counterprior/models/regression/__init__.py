"""Regression on patients: formulas, their columns, the families of outcomes, and the model."""
