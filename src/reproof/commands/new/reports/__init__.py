"""Reads a bug report as people paste it. `reading.read` is the way in.

A report may be one line of many megabytes, so every regex here is anchored, bounded or possessive.
"""
