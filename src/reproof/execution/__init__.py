"""Runs an experiment in an environment, under limits, and has it judged."""
