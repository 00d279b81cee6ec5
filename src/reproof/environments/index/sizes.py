"""How large the files are that a set of pins would download."""

from collections.abc import Sequence

import httpx2
from packaging.version import Version

from reproof.environments.index import listing
from reproof.environments.index.sources import Sources
from reproof.repro.requirements import name_of, url_of

_UNKNOWN = 0


def download_sizes(pins: Sequence[str], python: str, platforms: frozenset[str], sources: Sources) -> dict[str, int]:
    """In bytes, or 0 where the index does not say. A file on this machine is not listed."""
    with listing.connect(sources, retries=1) as client:

        def size_of(pin: str) -> int | None:
            try:
                if url := url_of(pin):
                    return _size_at(url, client, sources)
                return _size_on_index(pin, python, platforms, client, sources)
            except (httpx2.HTTPError, ValueError):  # the install reports what is wrong with an index
                return _UNKNOWN

        sizes = listing.ask_at_once(size_of, pins)
    return {pin: size for pin, size in sizes.items() if size is not None}


def _size_on_index(
    pin: str, python: str, platforms: frozenset[str], client: listing.Client, sources: Sources
) -> int | None:
    version = Version(pin.partition("==")[2])
    offered = listing.files_through(client, name_of(pin), sources, version.base_version.removesuffix(".0"))
    file = listing.best_file([file for file in offered if file.version == version], python, platforms)
    if file is None:
        return _UNKNOWN
    if file.url.startswith("file:"):
        return None
    return file.size or _length(client.head(file.url, follow_redirects=True))


def _size_at(url: str, client: listing.Client, sources: Sources) -> int:
    """The URL may be a stranger's, so it gets the user's credentials only if it is on the host of an index."""
    if not url.startswith("http"):
        return _UNKNOWN
    index_hosts = {httpx2.URL(index).netloc for index in listing.indexes_of(sources)}
    auth = client.auth if httpx2.URL(url).netloc in index_hosts else None
    return _length(client.head(url, follow_redirects=True, auth=auth))  # type: ignore[arg-type]


def _length(response: httpx2.Response) -> int:
    return int(response.raise_for_status().headers.get("Content-Length", _UNKNOWN))
