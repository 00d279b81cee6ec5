"""Finds the wheels that a project has built for its commits, in folders or at URLs."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import httpx2
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from reproof.environments.index import listing
from reproof.environments.index.locations import local_path
from reproof.environments.index.sources import Sources
from reproof.errors import UsageError
from reproof.repro.credentials import redact
from reproof.repro.requirements import has_variable

_SHORT_LENGTHS = range(7, 13)  # git shortens a hash to 7 characters, or to more in a large repository
_NOT_THERE = (httpx2.codes.FORBIDDEN, httpx2.codes.NOT_FOUND, httpx2.codes.GONE)  # a storage bucket answers 403


@dataclass(frozen=True, repr=False)  # the URL may hold credentials
class Wheel:
    url: str
    name: str  # of the file
    package: str
    version: Version
    tags: frozenset[Tag]


class WheelTemplate:
    """The value of --wheels. It leads to a commit's wheel, or to a folder or a page that lists it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._short_lengths: set[int] = set()  # those that have led to a wheel
        self.is_local = local_path(text) is not None
        shown = redact(text)
        if "{commit}" not in text and "{short}" not in text:
            raise UsageError(f"--wheels: {shown} is the same for every commit; put {{commit}} or {{short}} in it")
        if has_variable(text):
            raise UsageError("--wheels: a ${VARIABLE} is never expanded; write {commit} with no $")
        if unknown := re.search(r"\{(?!commit\}|short\})\w*\}", text):
            raise UsageError(f"--wheels: {unknown[0]} is not known; use {{commit}} or {{short}}, and * for the rest")
        if not self.is_local:
            _check_url(text)

    def example(self, commit: str) -> str:
        return redact(self._filled(commit, _SHORT_LENGTHS[0]))

    def wheels_of(self, commits: Sequence[str], package: str | None, sources: Sources) -> dict[str, list[Wheel]]:
        """Raises `IndexUnreachable` where the server fails, since that is no sign of a missing wheel."""
        if self.is_local:
            return {commit: self._look_up(commit, package, None) for commit in commits}
        with listing.connect(sources) as client:
            return listing.ask_at_once(lambda commit: self._look_up(commit, package, client), commits)

    def _look_up(self, commit: str, package: str | None, client: listing.Client | None) -> list[Wheel]:
        for length in self._lengths_to_try():
            location = self._filled(commit, length)
            urls = _on_the_server(location, package, client) if client else _on_the_disk(location)
            wheels = [wheel for url in urls if (wheel := _wheel_at(url))]
            if wheels:
                self._short_lengths.add(length)
                return wheels
        return []

    def _lengths_to_try(self) -> list[int]:
        if "{short}" not in self._text:
            return [_SHORT_LENGTHS[0]]
        return sorted(_SHORT_LENGTHS, key=lambda length: length not in self._short_lengths)

    def _filled(self, commit: str, short_length: int) -> str:
        return self._text.replace("{commit}", commit).replace("{short}", commit[:short_length])


def _check_url(text: str) -> None:
    try:
        url = httpx2.URL(text.replace("{commit}", "0").replace("{short}", "0"))
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError(f"--wheels: {redact(text)} is neither a path nor a URL of http or https")
    if "*" in url.path.rpartition("/")[0]:
        raise UsageError("--wheels: in a URL, only the file's name may have a *; write the rest out")


def _on_the_disk(location: str) -> list[str]:
    # Only * is a wildcard: a folder may have brackets in its name.
    pattern = "*".join(map(glob.escape, str(local_path(location)).split("*")))
    files: list[Path] = []
    for path in map(Path, sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207 (the pattern is absolute)
        files += sorted(path.glob("*.whl")) if path.is_dir() else [path]
    return [file.as_uri() for file in dict.fromkeys(files)]


def _on_the_server(url: str, package: str | None, client: listing.Client) -> list[str]:
    name = _file_name(url)
    if "*" in name:
        return [link for link in _links_at(urljoin(url, "./"), client) if fnmatchcase(_file_name(link), name)]
    if name.endswith(".whl"):
        return [url.replace(" ", "%20")] if _exists(url, client) else []
    wheels = [link for link in _links_at(url, client) if _wheel_at(link)]
    if wheels or package is None:
        return wheels
    return _links_at(f"{url.rstrip('/')}/{package}/", client)  # the commit has an index of its own


def _exists(url: str, client: listing.Client) -> bool:
    """It asks with GET and reads no body, since some servers and signed URLs refuse HEAD."""
    with client.stream("GET", url, headers={"Range": "bytes=0-0"}, follow_redirects=True) as response:
        if response.status_code in _NOT_THERE:
            return False
        response.raise_for_status()
        return True


def _links_at(url: str, client: listing.Client) -> list[str]:
    response = listing.get_page(client, url)
    if response.status_code in _NOT_THERE:
        return []
    return [_with_login_of(url, link) for link in listing.links_in(response)]


def _with_login_of(page: str, link: str) -> str:
    """A page's login also serves for the files on its own server."""
    address = urlsplit(page)
    server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}/"
    if not link.startswith(server):
        return link
    return f"{address.scheme}://{address.netloc}/{link.removeprefix(server)}"


def _file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def _wheel_at(url: str) -> Wheel | None:
    try:
        package, version, _, tags = parse_wheel_filename(_file_name(url))
    except ValueError:
        return None
    return Wheel(url, _file_name(url), package, version, tags)
