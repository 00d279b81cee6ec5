"""Resolving and installing, through uv."""
