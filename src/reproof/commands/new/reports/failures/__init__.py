"""Finds the exception or the crash that a report is about, and makes a signature of it."""
