"""Follows each NaN and infinity from the operation that made it. This is slow, so only a second run does it."""
