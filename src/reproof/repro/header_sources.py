"""A header's [tool.uv.sources], which says that a name does not stand for the default index's package."""

from typing import Any

from reproof.repro.origins import Origin
from reproof.repro.requirements import is_index_for_a_device, normalise


def read_sources(sources: dict[str, Any], indexes: Any) -> tuple[tuple[Origin, ...], tuple[str, ...]]:
    """The origins of the packages from other indexes, and the names of those from a repository or a path."""
    urls = {str(index.get("name")): str(index.get("url")) for index in _tables(indexes)}
    origins = []
    elsewhere = []
    for spelling, source in sources.items():
        name = normalise(spelling)
        locations = [urls.get(str(choice.get("index"))) for choice in _tables(source)]
        if not locations or None in locations:
            elsewhere.append(name)
            continue
        others = tuple(url for url in locations if url and not is_index_for_a_device(url))
        if others:
            origins.append(Origin(name, indexes=others, named_in="the header"))
    return tuple(origins), tuple(elsewhere)


def _tables(value: Any) -> list[dict[str, Any]]:
    """uv takes one table, or a list of them with markers."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]
