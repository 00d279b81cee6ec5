"""The one walker, which turns any Python value into a snapshot. It imports no library that it reads."""
