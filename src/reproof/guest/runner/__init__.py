"""Runs one repro, and reports what happens in each of its processes. It judges nothing."""
