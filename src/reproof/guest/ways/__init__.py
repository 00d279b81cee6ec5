"""What a run does for `differs-from` with a way: the switches, and the signs that a way changed something."""
