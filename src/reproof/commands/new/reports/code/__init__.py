"""Finds the programs in a report, and the wrong output that it shows for them. They are parsed, and never run."""
