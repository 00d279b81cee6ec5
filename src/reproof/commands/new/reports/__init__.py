"""Reads a bug report as people paste it. `reading.read` is the way in, and nothing here runs the report's code.

failures/ finds what went wrong, code/ finds the program, and setting/ finds the packages, the Python and the platform.

A report may be one line of many megabytes, so every regex here is anchored, bounded or possessive.
Repeat a group as `(?>(?:ab)*)`, never as `(?:ab)*+`: before 3.11.5, Python goes on from the middle of a failed repeat.
Such a group takes memory for each repeat until it ends, so bound it where it can meet the whole report.
"""
