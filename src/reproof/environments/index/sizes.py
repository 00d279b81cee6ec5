"""How large the files are that a set of pins would download."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx2
from packaging.version import Version

from reproof.environments.index import listing
from reproof.environments.index.releases import fits
from reproof.environments.index.sources import Sources
from reproof.repro.requirements import name_of, url_of


def download_sizes(pins: Sequence[str], python: str, platforms: frozenset[str], sources: Sources) -> dict[str, int]:
    """In bytes, or 0 where the index does not say. A file on this machine is not listed."""

    def size_of(pin: str) -> int | None:
        with contextlib.suppress(httpx2.HTTPError, ValueError):  # the install reports what is wrong with an index
            if (url := url_of(pin)) is None:
                version, minor = Version(pin.partition("==")[2]), int(python.split(".")[1])
                offered = listing.files_through(client, name_of(pin), sources, version.base_version.removesuffix(".0"))
                files = [each for each in offered if each.version == version and fits(each.tags, minor, platforms)]
                file = max(files, key=lambda each: (bool(each.tags), each.size))
                if file.url.startswith("file:") or file.size:
                    return None if file.url.startswith("file:") else file.size
                url = file.url
            if url.startswith("http"):
                return int(client.head(url, follow_redirects=True).raise_for_status().headers.get("Content-Length", 0))
        return 0

    with listing.connect(sources, retries=1) as client, contextlib.ExitStack() as stack:
        threads = ThreadPoolExecutor(12)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)  # Ctrl-C does not wait for a slow index
        return {pin: size for pin, size in zip(pins, threads.map(size_of, pins), strict=True) if size is not None}
