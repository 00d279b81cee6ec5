"""Reads what the user's indexes offer for a package, without installing anything."""

import contextlib
import itertools
import logging
import os
import re
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO, Any
from urllib.parse import unquote, urljoin, urlsplit

import httpx2
from packaging.tags import Tag
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from unearth import PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import IndexHTMLParser
from unearth.fetchers import PyPIClient

from reproof.environments.index.sources import Sources, local_path
from reproof.errors import IndexUnreachable
from reproof.repro.credentials import redact

logging.getLogger("unearth").setLevel(logging.CRITICAL)  # its warnings quote URLs

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_PASSING = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60  # seconds, whatever the index asks for
Entry = dict[str, Any]  # one file, with the keys of the JSON API (PEP 691)


@dataclass(frozen=True, repr=False)
class File:
    link: tuple[str, str]  # the page's address and the file's, joined only on demand: a page has thousands
    name: str
    version: Version
    spelling: str  # of the version
    tags: frozenset[Tag]  # empty for a source release
    requires_python: str | None
    uploaded: datetime | None
    yanked: bool
    size: int  # 0 where the index does not say

    @property
    def url(self) -> str:
        return urljoin(*self.link)


class Client(PyPIClient):
    """Tries again after a fault that may pass, as uv does."""

    retries = 0

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        for attempt in itertools.count():
            asked = ""
            try:
                response = super().send(request, **options)
                if response.status_code not in _PASSING or attempt == self.retries:
                    break
                asked = response.headers.get("Retry-After", "")
                response.close()
            except (httpx2.ReadError, httpx2.RemoteProtocolError):
                if attempt == self.retries:
                    raise
            time.sleep(min(int(asked) if asked.isdecimal() else 0.5 * 2**attempt, _LONGEST_WAIT))
        return response


def files_of(package: str, sources: Sources) -> list[File]:
    with connect(sources) as client:
        return files_through(client, package, sources)


def files_through(client: Client, package: str, sources: Sources, containing: str = "") -> list[File]:
    """`containing` is text that a file's name must have, which saves parsing thousands of others."""
    pages, refusals = [], []
    for index in _indexes(sources):
        try:
            pages.append(_page(client, f"{index.rstrip('/')}/{package}/", True))
        except httpx2.HTTPStatusError as error:
            # An index in a storage bucket, such as PyTorch's, answers 403 for a package that it lacks.
            refusals.append(error)
            if error.response.status_code != httpx2.codes.FORBIDDEN or len(refusals) == len(_indexes(sources)):
                raise
    pages += [_page(client, location, False) for location in sources.find_links]
    files = (_file(base, entry, package) for base, entries in pages for entry in entries if containing in entry["url"])
    return list(filter(None, files))


def download(file: File, destination: IO[bytes], sources: Sources) -> None:
    with connect(sources) as client, client.stream("GET", file.url, follow_redirects=True) as response:
        response.raise_for_status()
        for chunk in response.iter_bytes():
            destination.write(chunk)


@contextlib.contextmanager
def connect(sources: Sources, retries: int = 4) -> Iterator[Client]:
    variables = os.environ | sources.variables
    verify: ssl.SSLContext | bool = True
    if sources.certificates or variables.get("SSL_CLIENT_CERT"):
        verify = _ssl_context(sources.certificates, variables.get("SSL_CLIENT_CERT"))
    proxy, typed = sources.variables.get("HTTPS_PROXY"), variables.get("UV_HTTP_RETRIES", "")
    try:
        with Client(trusted_hosts=sources.trusted_hosts, verify=verify, timeout=60, proxy=proxy) as client:
            client.retries = int(typed) if typed.isdecimal() else retries
            client.auth = MultiDomainBasicAuth(prompting=False, index_urls=_indexes(sources))
            yield client
    except httpx2.HTTPError as error:
        said = redact(str(error).partition("\n")[0])
        where = redact(str(error.request.url))
        raise IndexUnreachable(f"cannot reach {where}: {said}; check the network and index settings") from None


def _ssl_context(authorities: str | None, own: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authorities) if authorities else httpx2.create_ssl_context()
        if own:
            context.load_cert_chain(own)
    except OSError as error:
        files = " or ".join(filter(None, [authorities, own]))
        raise IndexUnreachable(f"cannot read the certificate {files}: {error}; check the index settings") from None
    return context


def _indexes(sources: Sources) -> list[str]:
    named = [] if sources.no_index else [*sources.extra_indexes, sources.index or PackageFinder().sources[0]["url"]]
    return [sources.logins.get(url, url) for url in named]


def _page(client: Client, url: str, is_index: bool) -> tuple[str, list[Entry]]:
    """The address that the entries are relative to, and the entries."""
    if path := local_path(url):
        if path.is_dir() and not is_index:
            return "", [
                {"url": file.as_uri(), "size": file.stat().st_size} for file in path.iterdir() if file.is_file()
            ]
        url = (path / "index.html" if is_index else path).as_uri()
    response = client.get(url, headers={"Accept": _ACCEPT}, follow_redirects=True)
    if response.status_code == httpx2.codes.NOT_FOUND and is_index:
        return url, []
    response.raise_for_status()
    if "json" in response.headers.get("Content-Type", ""):
        return str(response.url), [entry for entry in response.json().get("files", []) if entry.get("url")]
    parser = IndexHTMLParser()
    parser.feed(response.text)
    entries = [
        {key.removeprefix("data-"): value for key, value in anchor.items()}
        | {"url": anchor["href"], "yanked": "data-yanked" in anchor, "size": 0}
        for anchor in parser.anchors
        if anchor.get("href")
    ]
    return urljoin(str(response.url), parser.base_url or ""), entries


def _file(base: str, entry: Entry, package: str) -> File | None:
    url = entry["url"].partition("#")[0]
    filename, tags = entry.get("filename") or unquote(urlsplit(url).path.rpartition("/")[2]), frozenset[Tag]()
    try:
        if filename.endswith(".whl"):
            name, version, _, tags = parse_wheel_filename(filename)
        else:
            name, version = parse_sdist_filename(filename)
    except ValueError:  # eggs, installers and versions from before the standard
        return None
    if name != package:
        return None
    spelling = filename.split("-")[1] if tags else re.sub(r".*-|\.tar\.gz$|\.zip$", "", filename)
    facts = entry.get("requires-python"), _moment(entry.get("upload-time")), bool(entry.get("yanked"))
    return File((base, url), filename, version, spelling, tags, *facts, entry.get("size") or 0)


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
