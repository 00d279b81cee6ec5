"""Which wheels a Python can install."""

import functools

from packaging import tags


def fits(wheel_tags: frozenset[tags.Tag], minor: int, platforms: frozenset[str]) -> bool:
    """Whether CPython 3.`minor` can install the file on these platforms. A source release has no tags, and fits."""
    return not wheel_tags or not wheel_tags.isdisjoint(_supported(minor, platforms))


@functools.cache
def _supported(minor: int, platforms: frozenset[str]) -> frozenset[tags.Tag]:
    version = (3, minor)
    abis = [f"cp3{minor}", f"cp3{minor}m"]  # the second is how it was spelled up to 3.7
    built_for_it = tags.cpython_tags(version, abis, platforms)
    portable = tags.compatible_tags(version, f"cp3{minor}", platforms)
    return frozenset([*built_for_it, *portable])
