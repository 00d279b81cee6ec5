"""Synthetic inputs and simulated set-ups that any repro can import. docs/kit.md shows how to use them.

The kit runs in the repro's own Python, 3.7 or later, and the harness never imports it. `reproof export` copies the
modules that a repro uses, so they import nothing of Reproof but each other and the public names of `reproof.guest`.
"""
