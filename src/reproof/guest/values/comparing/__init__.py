"""The one comparison: of two snapshots, and of the values of two runs."""
