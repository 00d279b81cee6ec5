"""Takes down what a running repro prints and computes."""
