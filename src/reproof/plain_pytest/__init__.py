"""Repros under plain pytest. The plugin runs in the user's pytest, on Python 3.7 and up, and asks the harness."""
