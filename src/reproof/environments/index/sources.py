"""Where packages come from: uv's own settings, completed by pip's, which uv does not read."""

import configparser
import functools
import os
import re
import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from reproof.environments.cache.store import digest
from reproof.errors import UsageError
from reproof.repro.requirements import normalise

# uv's variables that can change which files a requirement gets. Timeouts, credentials and its cache cannot.
_DECISIVE = (
    *("INDEX", "DEFAULT_INDEX", "INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS", "INDEX_STRATEGY", "TORCH_BACKEND"),
    *("CONSTRAINT", "OVERRIDE", "EXCLUDE", "EXCLUDE_NEWER", "PRERELEASE", "RESOLUTION"),
)
# Of the current project's settings, these say how to reach packages. The others are rules for that project alone.
_FOR_REPROS = (
    *("index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy", "torch-backend"),
    *("keyring-provider", "allow-insecure-host", "native-tls", "system-certs", "offline", "concurrent-downloads"),
    *("http-proxy", "https-proxy", "no-proxy", "cache-dir", "no-cache", "link-mode"),
)


@dataclass(frozen=True, repr=False)  # URLs here may hold credentials
class Sources:
    index: str | None = None  # None for the libraries' default
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)  # what uv must be told, kept off its command line
    uv_settings: tuple[dict[str, Any], ...] = ()
    project: dict[str, Any] | None = None  # what uv is given in place of the current project's settings, if it has any
    logins: dict[str, str] = field(default_factory=dict)  # a named index's URL, and that URL with its credentials

    @property
    def certificates(self) -> str | None:
        return self.variables.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_FILE")

    def with_index(self, location: str) -> "Sources":
        """With one more index, ahead of the others, whose builds are merged with theirs."""
        url = _as_url(location)
        first = {
            "UV_INDEX": f"{url} {os.environ.get('UV_INDEX', '')}".strip(),
            "UV_INDEX_STRATEGY": "unsafe-best-match",
        }
        return replace(self, extra_indexes=(url, *self.extra_indexes), variables=self.variables | first)

    def only_index(self, location: str) -> "Sources":
        """These sources with only that index, for listing its releases."""
        url = _as_url(location)
        return replace(self.with_index(url), index=url, extra_indexes=(), find_links=(), no_index=False)

    def local_files(self) -> list[Path]:
        folders = [folder for link in self.find_links if (folder := local_path(link))]
        return [file for folder in folders for file in sorted(folder.glob("*")) if file.is_file()]

    def local_pins(self) -> dict[str, list[Path]]:
        """The files in find-links folders, by "name==version"."""
        pins: dict[str, list[Path]] = {}
        for file in self.local_files():
            if found := re.match(r"(.+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.gz|\.zip)$", file.name):
                pins.setdefault(f"{normalise(found[1])}=={found[2]}", []).append(file)
        return pins

    def past_the_first_index(self) -> "Sources":
        """uv stops at the first index that has a name. With these, it goes on where that one lacks the version."""
        chosen = [
            (os.environ | self.variables).get("UV_INDEX_STRATEGY"),
            *(t.get("index-strategy") for t in self.uv_settings),
        ]
        if next(filter(None, chosen), "first-index") != "first-index":
            return self
        return replace(self, variables=self.variables | {"UV_INDEX_STRATEGY": "unsafe-first-match"})

    def fingerprint(self) -> str:
        """Changes when the same requirement could give other files."""
        return self._fingerprint

    @functools.cached_property
    def _fingerprint(self) -> str:
        files = [(str(file), stamp(file)) for file in self.local_files()]
        decisive = [(os.environ | self.variables).get(f"UV_{name}") for name in _DECISIVE]
        return digest(decisive, self.index, self.no_index, self.uv_settings, files)


def stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path).removeprefix("/" if sys.platform == "win32" else ""))
    return None if "://" in location else Path(location).expanduser().absolute()


def read_sources() -> Sources:
    (settings, project), pip = _uv_settings(), _pip_settings()
    index, extras, links, no_index = _uv_sources(settings)
    variables = {}

    if not index and not no_index:
        no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
        if pip.get("index-url"):
            index = variables["UV_DEFAULT_INDEX"] = _as_url(pip["index-url"])
    if pip_extras := _locations(pip.get("extra-index-url", "")):
        variables["UV_EXTRA_INDEX_URL"] = " ".join([*os.environ.get("UV_EXTRA_INDEX_URL", "").split(), *pip_extras])
        chosen = "UV_INDEX_STRATEGY" in os.environ or any("index-strategy" in table for table in settings)
        if not extras and not chosen:  # pip merges its indexes, where uv stops at the first that has the name
            variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    if pip_links := _locations(pip.get("find-links", "")):
        variables["UV_FIND_LINKS"] = ",".join(filter(None, [os.environ.get("UV_FIND_LINKS"), *pip_links]))
    hosts = [*os.environ.get("UV_INSECURE_HOST", "").split(), *pip.get("trusted-host", "").split()]
    if hosts:
        variables["UV_INSECURE_HOST"] = " ".join(hosts)
    if bundle := pip.get("cert") or os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE"):
        variables["SSL_CERT_FILE"] = str(Path(bundle).expanduser())
    for key, names in (("client-cert", ["SSL_CLIENT_CERT"]), ("proxy", ["HTTP_PROXY", "HTTPS_PROXY"])):
        variables |= {name: pip[key] for name in names if pip.get(key) and name not in os.environ}

    hosts += [host for table in settings for host in table.get("allow-insecure-host", [])]
    extras, links = extras + pip_extras, links + pip_links
    return Sources(index, (*extras,), (*links,), no_index, (*hosts,), variables, settings, project, _logins(settings))


def _logins(settings: tuple[dict[str, Any], ...]) -> dict[str, str]:
    typed = f"{os.environ.get('UV_INDEX', '')} {os.environ.get('UV_DEFAULT_INDEX', '')}".split()
    named = [word.split("=", 1) for word in typed if "=" in word.partition("/")[0]]
    named += [[each.get("name", ""), each.get("url", "")] for table in settings for each in table.get("index", [])]
    logins = {}
    for name, url in named:
        prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        login = ":".join(quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
        if login != ":":
            logins[url] = re.sub(r"://([^/]*@)?", f"://{login}@", url, count=1)
    return logins


def _uv_sources(settings: tuple[dict[str, Any], ...]) -> tuple[str | None, list[str], list[str], bool]:
    def words(name: str) -> list[str]:
        # Each is a URL, or name=URL.
        typed = os.environ.get(name, "").split()
        return [word.partition("=")[2] if "=" in word.partition("/")[0] else word for word in typed]

    defaults = words("UV_DEFAULT_INDEX") + words("UV_INDEX_URL")
    extras = words("UV_INDEX") + words("UV_EXTRA_INDEX_URL")
    links = [link for link in os.environ.get("UV_FIND_LINKS", "").split(",") if link]
    for table in settings:
        for index in table.get("index", []):
            if not index.get("explicit"):
                (links if index.get("format") == "flat" else defaults if index.get("default") else extras).append(
                    index.get("url", "")
                )
        defaults += [table["index-url"]] if "index-url" in table else []
        extras += table.get("extra-index-url", [])
        links += table.get("find-links", [])
    return next(iter(defaults), None), extras, links, any(table.get("no-index") for table in settings)


def _uv_settings() -> tuple[tuple[dict[str, Any], ...], dict[str, Any] | None]:
    """uv's configuration tables, the strongest first, and what is kept of the current project's."""
    project = None
    if named := os.environ.get("UV_CONFIG_FILE"):
        tables = [_toml(Path(named))]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        tables = []
    else:
        project, (*system, user) = _project_settings(), _config_folders()
        tables = [project or {}] + [_toml(folder / "uv" / "uv.toml") for folder in (user, *system)]
    return tuple(part for table in tables for part in (table.get("pip"), table) if part), project


def _project_settings() -> dict[str, Any] | None:
    folders = (Path.cwd(), *Path.cwd().parents)
    declared = {folder: _toml(folder / "pyproject.toml").get("tool", {}).get("uv", {}) for folder in folders}
    roots = [folder for folder in folders if "workspace" in declared[folder]]  # uv reads no member's own settings
    for folder in (*roots, *folders):
        if table := _toml(folder / "uv.toml") or declared[folder]:
            return _for_repros(table, folder)
    return None


def _for_repros(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    def placed(location: Any) -> Any:
        """Paths are relative to the file that has them."""
        if isinstance(location, list):
            return list(map(placed, location))
        if isinstance(location, dict):
            return location | {"url": placed(location.get("url", ""))}
        return location if "://" in str(location) else str(folder / Path(str(location)).expanduser())

    places = ("index", "index-url", "extra-index-url", "find-links", "cache-dir")
    kept = {key: placed(value) if key in places else value for key, value in table.items() if key in _FOR_REPROS}
    return kept | ({"pip": _for_repros(table["pip"], folder)} if isinstance(table.get("pip"), dict) else {})


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):  # uv names the mistake, if the file matters to it
        return {}


def _config_folders() -> list[Path]:
    """The system's, then the user's."""
    if sys.platform == "win32":
        return [Path(os.environ.get(name, "")) for name in ("PROGRAMDATA", "APPDATA")]
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [*map(Path, shared), Path("/etc"), Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")]


def _pip_settings() -> dict[str, str]:
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    *system, user = _config_folders()
    files = [folder / "pip" / name for folder in (*system, Path("/Library/Application Support"))] + [Path("/etc", name)]
    named = os.environ.get("PIP_CONFIG_FILE")
    if not (named and Path(named).exists()):
        files += [Path.home() / folder / name for folder in (".pip", "pip", "Library/Application Support/pip")]
        files.append(user / "pip" / name)
    files += [Path(sys.prefix, name), *([Path(named)] if named else [])]

    parser = configparser.RawConfigParser(strict=False)
    for file in [] if named == os.devnull else files:
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):  # its message would quote the line, password and all
            raise UsageError(f"{file}: cannot be read as pip's settings; check it with `pip config list`") from None
    found = [item for section in ("global", "install") if parser.has_section(section) for item in parser.items(section)]
    found += [(key[4:], value) for key, value in os.environ.items() if key.startswith("PIP_") and value]
    return {key.lower().replace("_", "-"): value for key, value in found}


def _locations(setting: str) -> list[str]:
    """As URLs. pip passes over a folder that is missing, where uv would stop."""
    typed = [setting] if setting and os.path.isdir(setting) else setting.split()  # noqa: PTH112
    return [_as_url(location) for location in typed if (path := local_path(location)) is None or path.exists()]


def _as_url(location: str) -> str:
    path = local_path(location)
    return path.as_uri() if path else location
