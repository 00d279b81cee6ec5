"""Takes down the values that a repro computes, and compares those of two runs."""
