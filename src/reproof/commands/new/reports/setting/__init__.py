"""Finds the reporter's setting: the packages and their versions, the Python, and the platform."""
