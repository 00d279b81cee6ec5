"""Finds where along an axis a bug comes and goes, and the smallest set of changes that matters."""
