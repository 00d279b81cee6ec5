"""Interpreters, resolving, installing and the cache: from an `EnvironmentSpec` to an `Environment`."""
