"""Reads what the user's indexes offer for a package, without installing anything."""

import contextlib
import logging
import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

import httpx2
from packaging.tags import Tag
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import IndexPage, parse_html_page, parse_json_response
from unearth.fetchers import PyPIClient

from reproof.environments.index.sources import Sources, local_path
from reproof.errors import IndexUnreachable
from reproof.repro.credentials import redact

logging.getLogger("unearth").setLevel(logging.CRITICAL)  # its warnings quote URLs

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"


@dataclass(frozen=True, repr=False)
class File:
    url: str
    name: str
    version: Version
    spelling: str  # of the version
    tags: frozenset[Tag]  # empty for a source release
    requires_python: str | None
    uploaded: datetime | None
    yanked: bool
    size: int  # 0 where the index does not say


def files_of(package: str, sources: Sources) -> list[File]:
    with _client(sources) as client:
        links = [link for index in _indexes(sources) for link in _page(client, f"{index.rstrip('/')}/{package}/", True)]
        links += [link for location in sources.find_links for link in _page(client, location, False)]
    return [file for link, size in links if (file := _file(link, size, package))]


def download(file: File, destination: IO[bytes], sources: Sources) -> None:
    with _client(sources) as client, client.stream("GET", file.url, follow_redirects=True) as response:
        response.raise_for_status()
        for chunk in response.iter_bytes():
            destination.write(chunk)


def _indexes(sources: Sources) -> list[str]:
    return [] if sources.no_index else [*sources.extra_indexes, sources.index or PackageFinder().sources[0]["url"]]


@contextlib.contextmanager
def _client(sources: Sources) -> Iterator[PyPIClient]:
    verify = ssl.create_default_context(cafile=sources.certificates) if sources.certificates else True
    proxy = sources.variables.get("HTTPS_PROXY")
    try:
        with PyPIClient(trusted_hosts=sources.trusted_hosts, verify=verify, timeout=60, proxy=proxy) as client:
            client.auth = MultiDomainBasicAuth(prompting=False, index_urls=_indexes(sources))
            yield client
    except httpx2.HTTPError as error:
        said = redact(str(error).partition("\n")[0])
        where = redact(str(error.request.url))
        raise IndexUnreachable(f"cannot reach {where}: {said}; check the network and index settings") from None


def _page(client: PyPIClient, url: str, is_index: bool) -> list[tuple[Link, int]]:
    if path := local_path(url):
        if path.is_dir() and not is_index:
            return [(Link(file.as_uri()), file.stat().st_size) for file in path.iterdir() if file.is_file()]
        url = (path / "index.html" if is_index else path).as_uri()
    response = client.get(url, headers={"Accept": _ACCEPT}, follow_redirects=True)
    if response.status_code == httpx2.codes.NOT_FOUND and is_index:
        return []
    response.raise_for_status()
    kind = response.headers.get("Content-Type", "")
    page = IndexPage(Link(str(response.url)), response.content, response.encoding, kind)
    if "json" not in kind:
        return [(link, 0) for link in parse_html_page(page)]
    sizes = {file.get("filename"): file.get("size") for file in response.json().get("files", [])}
    return [(link, sizes.get(link.filename) or 0) for link in parse_json_response(page)]


def _file(link: Link, size: int, package: str) -> File | None:
    tags: frozenset[Tag] = frozenset()
    try:
        if link.is_wheel:
            name, version, _, tags = parse_wheel_filename(link.filename)
        else:
            name, version = parse_sdist_filename(link.filename)
    except ValueError:  # eggs, installers and versions from before the standard
        return None
    if name != package:
        return None
    url, yanked = link.url_without_fragment, link.yank_reason is not None
    spelling = link.filename.split("-")[1] if link.is_wheel else re.sub(r".*-|\.tar\.gz$|\.zip$", "", link.filename)
    return File(url, link.filename, version, spelling, tags, link.requires_python, link.upload_time, yanked, size)
