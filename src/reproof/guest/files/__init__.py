"""Keeps a run's writes private, and notes which files it reads."""
