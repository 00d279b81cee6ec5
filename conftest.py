"""Lets plain pytest run the repros, with each open bug as an expected failure."""

pytest_plugins = ["reproof.guest.plugin"]
