"""Where packages come from: uv's own settings, completed by pip's, which uv does not read."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reproof.environments.cache.store import digest
from reproof.environments.index import settings_files
from reproof.environments.index.locations import as_url, local_path, stamp
from reproof.environments.index.settings_files import Table
from reproof.repro.requirements import normalise

# uv's variables that can change which files a requirement gets. Timeouts, credentials and its cache cannot.
_DECISIVE = (
    *("INDEX", "DEFAULT_INDEX", "INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS", "INDEX_STRATEGY", "TORCH_BACKEND"),
    *("CONSTRAINT", "OVERRIDE", "EXCLUDE", "EXCLUDE_NEWER", "PRERELEASE", "RESOLUTION"),
)
# uv's variables that name indexes, in the order in which uv reads them, and whether each names the default one.
_INDEX_VARIABLES = {"UV_DEFAULT_INDEX": True, "UV_INDEX": False, "UV_EXTRA_INDEX_URL": False, "UV_INDEX_URL": True}
_RELEASE_FILE = re.compile(r"(?P<name>.+?)-(?P<version>\d[^-]*?)(-.*\.whl|\.tar\.gz|\.zip)")


@dataclass(frozen=True, repr=False)  # URLs here may hold credentials
class Sources:
    index: str | None = None  # None for the libraries' default
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)  # pip's settings and our own, as uv's variables
    uv_files: tuple[Table, ...] = ()  # the strongest first
    logins: dict[str, str] = field(default_factory=dict)  # a named index's URL, and that URL with its credentials

    @property
    def certificates(self) -> str | None:
        return self.variables.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_FILE")

    def setting(self, key: str) -> Any:
        """One of uv's settings, such as index-strategy: from its variable, or else from the strongest file."""
        variable = "UV_" + key.upper().replace("-", "_")
        if value := (os.environ | self.variables).get(variable):
            return value
        return next((table[key] for table in _with_pip_tables(self.uv_files) if key in table), None)

    def with_index(self, location: str) -> "Sources":
        """With one more index, ahead of the others, whose builds are merged with theirs."""
        url = as_url(location)
        indexes = f"{url} {os.environ.get('UV_INDEX', '')}".strip()
        variables = self.variables | {"UV_INDEX": indexes, "UV_INDEX_STRATEGY": "unsafe-best-match"}
        return replace(self, extra_indexes=(url, *self.extra_indexes), variables=variables)

    def only_index(self, location: str) -> "Sources":
        """These sources with only that index, for listing its releases."""
        url = as_url(location)
        return replace(self.with_index(url), index=url, extra_indexes=(), find_links=(), no_index=False)

    def past_the_first_index(self) -> "Sources":
        """uv stops at the first index that has a name. With these, it goes on where that one lacks the version."""
        if self.setting("index-strategy") not in (None, "first-index"):
            return self
        return replace(self, variables=self.variables | {"UV_INDEX_STRATEGY": "unsafe-first-match"})

    def local_files(self) -> list[Path]:
        """The files in find-links folders."""
        files = []
        for link in self.find_links:
            if folder := local_path(link):
                files += [file for file in sorted(folder.glob("*")) if file.is_file()]
        return files

    def local_pins(self) -> dict[str, list[Path]]:
        """The files in find-links folders, by "name==version"."""
        pins: dict[str, list[Path]] = {}
        for file in self.local_files():
            if release := _RELEASE_FILE.fullmatch(file.name):
                pins.setdefault(f"{normalise(release['name'])}=={release['version']}", []).append(file)
        return pins

    def fingerprint(self) -> str:
        """It changes when the same requirement could give other files."""
        return self._fingerprint

    @functools.cached_property
    def _fingerprint(self) -> str:
        files = [(str(file), stamp(file)) for file in self.local_files()]
        variables = os.environ | self.variables
        decisive = [variables.get(f"UV_{name}") for name in _DECISIVE]
        return digest(decisive, self.index, self.no_index, self.uv_files, files)


def read_sources() -> Sources:
    return _with_pip(_from_uv(settings_files.uv_files()), settings_files.pip_settings())


def indexes_in_variables(variables: Mapping[str, str]) -> list[Table]:
    """The indexes that uv's variables name, as they would be written in a file."""
    indexes = []
    for variable, is_default in _INDEX_VARIABLES.items():
        for word in variables.get(variable, "").split():
            index: Table = {"url": word, "default": is_default}
            if "=" in word.partition("/")[0]:
                index["name"], _, index["url"] = word.partition("=")
            indexes.append(index)
    return indexes


def indexes_in_table(table: Table) -> list[Table]:
    """Those of `index`, and those of the two older keys."""
    indexes = list(table.get("index", []))
    indexes += [{"url": url} for url in table.get("extra-index-url", [])]
    if "index-url" in table:
        indexes.append({"url": table["index-url"], "default": True})
    return indexes


def links_in_variables(variables: Mapping[str, str]) -> list[str]:
    return [link for link in variables.get("UV_FIND_LINKS", "").split(",") if link]


def _with_pip_tables(files: tuple[Table, ...]) -> list[Table]:
    """Each file's table, after its [pip] table, which outranks it."""
    return [table for file in files for table in (file.get("pip"), file) if table]


def _from_uv(files: tuple[Table, ...]) -> Sources:
    indexes = indexes_in_variables(os.environ)
    links = links_in_variables(os.environ)
    trusted_hosts = os.environ.get("UV_INSECURE_HOST", "").split()
    tables = _with_pip_tables(files)
    for table in tables:
        indexes += indexes_in_table(table)
        links += table.get("find-links", [])
        trusted_hosts += table.get("allow-insecure-host", [])

    defaults = []
    extras = []
    for index in indexes:
        if index.get("explicit"):  # it serves only the packages that a project assigns to it
            continue
        if index.get("format") == "flat":
            links.append(index.get("url", ""))
        elif index.get("default"):
            defaults.append(index.get("url", ""))
        else:
            extras.append(index.get("url", ""))
    return Sources(
        index=defaults[0] if defaults else None,
        extra_indexes=tuple(extras),
        find_links=tuple(links),
        no_index=any(table.get("no-index") for table in tables),
        trusted_hosts=tuple(trusted_hosts),
        uv_files=files,
        logins=_logins(indexes),
    )


def _logins(indexes: list[Table]) -> dict[str, str]:
    logins = {}
    for index in indexes:
        prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", index.get("name", "").upper())
        username = quote(os.environ.get(f"{prefix}_USERNAME", ""), safe="")
        password = quote(os.environ.get(f"{prefix}_PASSWORD", ""), safe="")
        if username or password:
            url = index.get("url", "")
            logins[url] = re.sub(r"://([^/]*@)?", f"://{username}:{password}@", url, count=1)
    return logins


def _with_pip(uv: Sources, pip: Mapping[str, str]) -> Sources:
    variables = _connection_variables(pip)
    index, no_index = uv.index, uv.no_index
    if not index and not no_index:
        no_index = settings_files.is_true(pip.get("no-index", ""))
        if pip.get("index-url"):
            index = variables["UV_DEFAULT_INDEX"] = as_url(pip["index-url"])

    extras = _existing_locations(pip.get("extra-index-url", ""))
    if extras:
        variables["UV_EXTRA_INDEX_URL"] = " ".join([*os.environ.get("UV_EXTRA_INDEX_URL", "").split(), *extras])
        # pip merges its indexes, where uv stops at the first that has the name.
        if not uv.extra_indexes and not uv.setting("index-strategy"):
            variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"

    links = _existing_locations(pip.get("find-links", ""))
    if links:
        variables["UV_FIND_LINKS"] = ",".join([*links_in_variables(os.environ), *links])

    hosts = pip.get("trusted-host", "").split()
    if hosts:
        variables["UV_INSECURE_HOST"] = " ".join([*os.environ.get("UV_INSECURE_HOST", "").split(), *hosts])
    return replace(
        uv,
        index=index,
        no_index=no_index,
        extra_indexes=(*uv.extra_indexes, *extras),
        find_links=(*uv.find_links, *links),
        trusted_hosts=(*uv.trusted_hosts, *hosts),
        variables=variables,
    )


def _connection_variables(pip: Mapping[str, str]) -> dict[str, str]:
    variables = {}
    bundle = pip.get("cert") or os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE")
    if bundle:
        variables["SSL_CERT_FILE"] = str(Path(bundle).expanduser())
    for name, key in (("SSL_CLIENT_CERT", "client-cert"), ("HTTP_PROXY", "proxy"), ("HTTPS_PROXY", "proxy")):
        if pip.get(key) and name not in os.environ:
            variables[name] = pip[key]
    return variables


def _existing_locations(setting: str) -> list[str]:
    """As URLs. pip passes over a folder that is missing, where uv would stop."""
    is_one_folder = os.path.isdir(setting)  # noqa: PTH112 (Path.is_dir raises for a long list of URLs)
    locations = [setting] if is_one_folder else setting.split()
    urls = []
    for location in locations:
        path = local_path(location)
        if path is None or path.exists():
            urls.append(as_url(location))
    return urls
