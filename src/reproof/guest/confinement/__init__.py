"""Keeps a run from changing what is not its own."""
