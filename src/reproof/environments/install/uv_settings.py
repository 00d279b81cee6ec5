"""The variables and the settings that uv is started with.

uv expands `${NAME}` in every URL that it meets, even in a wheel's metadata, which a stranger may have written. So its
variables hold no secret. The user's indexes, with their credentials, reach it in one file of settings.
"""

import netrc
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import tomli_w

from reproof.environments.index.locations import as_url
from reproof.environments.index.settings_files import Table
from reproof.environments.index.sources import Sources, indexes_in_table, indexes_in_variables, links_in_variables
from reproof.environments.install import isolated_builds

# What uv and the Pythons that it starts need. None of these holds a secret.
_HARMLESS = re.compile(
    r"PATH|HOME|TMPDIR|LANG|LC_\w+|TZ|XDG_\w+|(DY)?LD_LIBRARY_PATH|SSL_(CERT_FILE|CERT_DIR|CLIENT_CERT)"
    r"|REQUESTS_CA_BUNDLE|MACOSX_DEPLOYMENT_TARGET|UV_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|TEMP|TMP|USERPROFILE|(LOCAL)?APPDATA|PROGRAMDATA|PROCESSOR_\w+"
)
# uv's variables that the file of settings replaces, or that may hold credentials.
_REPLACED = re.compile(
    r"UV_(INDEX|DEFAULT_INDEX|FIND_LINKS|CONFIG_FILE|NO_CONFIG|NO_CACHE|PROJECT|PUBLISH_\w+)"
    r"|UV_\w*(URL|MIRROR|USERNAME|PASSWORD|TOKEN|KEY|SECRET)"
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_MOVED_KEYS = ("index", "index-url", "extra-index-url", "find-links", "no-cache")


def variables_for_uv(
    sources: Sources, folder: Path, with_users_variables: bool, isolated: Sequence[str] = ()
) -> dict[str, str]:
    """Write uv's settings into `folder`, which only the user may read, and give the variables that go with them.

    `isolated` are the packages that uv is to build in isolation.
    """
    everything = os.environ | sources.variables
    # A keyring is a program of the user's choice, which may need any variable to find its credentials.
    keeps_all = with_users_variables or sources.setting("keyring-provider") == "subprocess"
    variables = {
        name: value
        for name, value in everything.items()
        if (keeps_all or _HARMLESS.fullmatch(name)) and not _REPLACED.fullmatch(name)
    }
    for name in _PROXIES:  # a proxy's URL may hold a password, and uv expands only names in capitals
        if value := everything.get(name) or everything.get(name.lower()):
            variables[name.lower()] = value

    settings = _settings(sources, everything)
    if isolated:
        settings = isolated_builds.settings_for(isolated, settings)
        variables = isolated_builds.safe_variables(variables)
    settings_file = folder / "uv.toml"
    settings_file.write_text(tomli_w.dumps(settings), encoding="utf-8")
    variables["UV_CONFIG_FILE"] = str(settings_file)
    return variables | _netrc_variable(settings, folder)


def _settings(sources: Sources, variables: Mapping[str, str]) -> Table:
    """All of uv's files as one, merged as uv merges them, with the indexes of the variables ahead of theirs."""
    general = [{key: value for key, value in file.items() if key != "pip"} for file in sources.uv_files]
    for_pip = [file["pip"] for file in sources.uv_files if isinstance(file.get("pip"), dict)]

    indexes = [index | {"url": as_url(index["url"])} for index in indexes_in_variables(variables)]
    links = [as_url(link) for link in links_in_variables(variables)]
    for table in (*for_pip, *general):
        indexes += indexes_in_table(table)
        links += table.get("find-links", [])
    locations = {"index": _usable_indexes(indexes, sources.logins), "find-links": links}
    return _merged(general) | locations | {"pip": _merged(for_pip)}


def _merged(tables: Sequence[Table]) -> Table:
    """The first value counts, and lists are joined."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            if key in _MOVED_KEYS:
                continue
            if key not in merged:
                merged[key] = value
            elif isinstance(value, list) and isinstance(merged[key], list):
                merged[key] = merged[key] + value
            elif isinstance(value, dict) and isinstance(merged[key], dict):
                merged[key] = value | merged[key]
    return merged


def _usable_indexes(indexes: list[Table], logins: Mapping[str, str]) -> list[Table]:
    """One file may have a name only once, and only one default index. The first counts, as it does across files."""
    usable: list[Table] = []
    for index in indexes:
        if "name" in index and any(other.get("name") == index["name"] for other in usable):
            continue
        if index.get("default") and any(other.get("default") for other in usable):
            continue
        url = index.get("url", "")
        usable.append(index | {"url": logins.get(url, url)})
    return usable


def _netrc_variable(settings: Table, folder: Path) -> dict[str, str]:
    """uv sends the `default` login of .netrc to any host that asks. In our copy, it is only for the user's indexes."""
    try:
        logins = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        logins = {}
    if default := logins.pop("default", None):
        for url in (*(index["url"] for index in settings["index"]), *settings["find-links"]):
            if host := urlsplit(url).hostname:
                logins.setdefault(host, default)
    lines = [
        f"machine {host} login {_quoted(login)} password {_quoted(password)}\n"
        for host, (login, _, password) in logins.items()
    ]
    copy = folder / "netrc"
    copy.write_text("".join(lines), encoding="utf-8")
    return {"NETRC": str(copy)}


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
