"""Interpreters, and the platforms that they run on."""
