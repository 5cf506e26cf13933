"""Simulated trials of several arms and stages. Arrays are shaped (arm, trial) unless they say otherwise."""
