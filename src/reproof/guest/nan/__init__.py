"""Notices cheaply that a NaN or an infinity has reached a loss, a weight or the output. `tracing/` finds its origin."""
