"""Gives the repros their fixtures, and plain pytest the meaning of a bug test."""

pytest_plugins = ["reproof.guest.plugin", "fixtures.plugin"]
