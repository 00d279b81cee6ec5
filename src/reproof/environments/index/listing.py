"""Reads what the user's indexes offer for a package, without installing anything."""

import contextlib
import logging
import os
import re
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

import httpx2
from packaging.tags import Tag
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from unearth import PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import IndexHTMLParser
from unearth.fetchers import PyPIClient

from reproof.environments.index.locations import local_path
from reproof.environments.index.sources import Sources
from reproof.environments.index.wheel_tags import fits
from reproof.errors import IndexUnreachable
from reproof.repro.credentials import redact

logging.getLogger("unearth").setLevel(logging.CRITICAL)  # its warnings quote URLs

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60  # seconds, whatever the index asks for
_REQUESTS_AT_ONCE = 12
_FileFacts = dict[str, Any]  # with the keys of the JSON API (PEP 691)
Question = TypeVar("Question")
Answer = TypeVar("Answer")


@dataclass(frozen=True, repr=False)
class _Page:
    source: str  # the index or find-links location, as the user's settings have it
    base: str  # the address that its links are relative to
    files: list[_FileFacts]


@dataclass(frozen=True, repr=False)
class File:
    source: str  # the index or find-links location that offers it
    base: str
    link: str  # joined to `base` only on demand, as a page has thousands
    name: str
    version: Version
    spelling: str  # of the version
    tags: frozenset[Tag]  # empty for a source release
    requires_python: str | None
    uploaded: datetime | None
    yanked: bool
    size: int  # 0 where the index does not say
    sha256: str | None

    @property
    def url(self) -> str:
        return urljoin(self.base, self.link)


class Client(PyPIClient):
    """Tries again after a fault that may pass, as uv does."""

    retries = 0

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        for attempt in range(self.retries):
            pause = 0.5 * 2**attempt
            with contextlib.suppress(httpx2.ReadError, httpx2.RemoteProtocolError):
                response = super().send(request, **options)
                if response.status_code not in _TRANSIENT_STATUSES:
                    return response
                response.close()
                if response.headers.get("Retry-After", "").isdecimal():
                    pause = int(response.headers["Retry-After"])
            time.sleep(min(pause, _LONGEST_WAIT))
        return super().send(request, **options)


@contextlib.contextmanager
def connect(sources: Sources, retries: int = 4) -> Iterator[Client]:
    variables = os.environ | sources.variables
    verify: ssl.SSLContext | bool = True
    if sources.certificates or variables.get("SSL_CLIENT_CERT"):
        verify = _ssl_context(sources.certificates, variables.get("SSL_CLIENT_CERT"))
    if variables.get("UV_HTTP_RETRIES", "").isdecimal():
        retries = int(variables["UV_HTTP_RETRIES"])
    proxy = sources.variables.get("HTTPS_PROXY")
    try:
        with Client(trusted_hosts=sources.trusted_hosts, verify=verify, timeout=60, proxy=proxy) as client:
            client.retries = retries
            client.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes_of(sources))
            yield client
    except httpx2.HTTPError as error:
        cause = redact(str(error).partition("\n")[0])
        address = redact(str(error.request.url))
        raise IndexUnreachable(f"cannot reach {address}: {cause}; check the network and index settings") from None


def default_index() -> str:
    return str(PackageFinder().sources[0]["url"])


def indexes_of(sources: Sources) -> list[str]:
    """Their URLs, with credentials."""
    if sources.no_index:
        return []
    urls = [*sources.extra_indexes, sources.index or default_index()]
    return [sources.logins.get(url, url) for url in urls]


def files_of(package: str, sources: Sources) -> list[File]:
    with connect(sources) as client:
        return files_through(client, package, sources)


def files_through(client: Client, package: str, sources: Sources, containing: str = "") -> list[File]:
    """`containing` is text that a file's name must have, which saves parsing thousands of others."""
    pages = _index_pages(client, package, sources)
    pages += [_links_page(client, location) for location in sources.find_links]
    files = []
    for page in pages:
        for facts in page.files:
            if containing in facts["url"] and (file := _file(page, facts, package)):
                files.append(file)
    return files


def get_page(client: Client, url: str) -> httpx2.Response:
    return client.get(url, headers={"Accept": _ACCEPT}, follow_redirects=True)


def links_in(response: httpx2.Response) -> list[str]:
    """The URLs of the files that a page lists, each once."""
    page = _page("", response)
    return list(dict.fromkeys(urljoin(page.base, facts["url"].partition("#")[0]) for facts in page.files))


def best_file(files: Iterable[File], python: str, platforms: frozenset[str]) -> File | None:
    """The one that an install on this X.Y would take: the newest, a wheel before source, a compiled wheel first."""

    def rank(file: File) -> tuple[Version, bool, bool, int]:
        is_compiled = any(tag.platform != "any" for tag in file.tags)
        return file.version, bool(file.tags), is_compiled, file.size

    minor = int(python.split(".")[1])
    return max((file for file in files if fits(file.tags, minor, platforms)), key=rank, default=None)


def download(client: Client, file: File, destination: IO[bytes]) -> None:
    with client.stream("GET", file.url, follow_redirects=True) as response:
        response.raise_for_status()
        for chunk in response.iter_bytes():
            destination.write(chunk)


def ask_at_once(ask: Callable[[Question], Answer], questions: Sequence[Question]) -> dict[Question, Answer]:
    threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return dict(zip(questions, threads.map(ask, questions), strict=True))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a slow index


def _ssl_context(authorities: str | None, client_certificate: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authorities) if authorities else httpx2.create_ssl_context()
        if client_certificate:
            context.load_cert_chain(client_certificate)
    except OSError as error:
        files = " or ".join(filter(None, [authorities, client_certificate]))
        raise IndexUnreachable(f"cannot read the certificate {files}: {error}; check the index settings") from None
    return context


def _index_pages(client: Client, package: str, sources: Sources) -> list[_Page]:
    """An index in a storage bucket, such as PyTorch's, answers 403 for a package that it lacks."""
    indexes = indexes_of(sources)
    pages = []
    forbidden = []
    for index in indexes:
        url = f"{index.rstrip('/')}/{package}/"
        if folder := local_path(url):
            url = (folder / "index.html").as_uri()
        response = get_page(client, url)
        if response.status_code == httpx2.codes.FORBIDDEN:
            forbidden.append(response)
        elif response.status_code != httpx2.codes.NOT_FOUND:
            pages.append(_page(index, response))
    if forbidden and len(forbidden) == len(indexes):
        forbidden[-1].raise_for_status()
    return pages


def _links_page(client: Client, location: str) -> _Page:
    path = local_path(location)
    if path and path.is_dir():
        files = [{"url": file.as_uri(), "size": file.stat().st_size} for file in path.iterdir() if file.is_file()]
        return _Page(location, "", files)
    return _page(location, get_page(client, path.as_uri() if path else location))


def _page(source: str, response: httpx2.Response) -> _Page:
    response.raise_for_status()
    address = str(response.url.copy_with(userinfo=b""))
    if "json" in response.headers.get("Content-Type", ""):
        return _Page(source, address, [facts for facts in response.json().get("files", []) if facts.get("url")])
    parser = IndexHTMLParser()
    parser.feed(response.text)
    files = [_facts_in_anchor(anchor) for anchor in parser.anchors if anchor.get("href")]
    return _Page(source, urljoin(address, parser.base_url or ""), files)


def _facts_in_anchor(anchor: dict[str, Any]) -> _FileFacts:
    algorithm, _, checksum = anchor["href"].partition("#")[2].partition("=")
    return {
        "url": anchor["href"],
        "hashes": {algorithm: checksum},
        "requires-python": anchor.get("data-requires-python"),
        "upload-time": anchor.get("data-upload-time"),
        "yanked": "data-yanked" in anchor,
    }


def _file(page: _Page, facts: _FileFacts, package: str) -> File | None:
    link = facts["url"].partition("#")[0]
    filename = facts.get("filename") or unquote(urlsplit(link).path.rpartition("/")[2])
    try:
        if filename.endswith(".whl"):
            name, version, _, tags = parse_wheel_filename(filename)
            spelling = filename.split("-")[1]
        else:
            name, version = parse_sdist_filename(filename)
            tags = frozenset()
            spelling = re.sub(r".*-|\.tar\.gz$|\.zip$", "", filename)
    except ValueError:  # eggs, installers and versions from before the standard
        return None
    if name != package:
        return None
    return File(
        source=page.source,
        base=page.base,
        link=link,
        name=filename,
        version=version,
        spelling=spelling,
        tags=tags,
        requires_python=facts.get("requires-python"),
        uploaded=_moment(facts.get("upload-time")),
        yanked=bool(facts.get("yanked")),
        size=facts.get("size") or 0,
        sha256=(facts.get("hashes") or {}).get("sha256"),
    )


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
