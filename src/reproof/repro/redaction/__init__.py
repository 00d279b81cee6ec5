"""Finds secrets, and takes them out of what is written for other people."""
