"""Runs one repro as its job says: a script, or a module under pytest."""
