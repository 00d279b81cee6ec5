"""Frozen values, and the pure functions that make them. Nothing here touches a disk or a process."""
