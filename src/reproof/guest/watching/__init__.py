"""Observes what a repro does, and reports it. Nothing here judges."""
