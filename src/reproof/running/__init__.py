"""Runs a repro under limits, and turns what happened into an `Observation`."""
