"""Tells a failure for want of an input from a bug, and says what would supply the input."""

import re
from collections.abc import Collection

from reproof.protocol.failure import Failure, Raised

_NETWORK = (
    r"\.(gaierror|URLError|ConnectionRefusedError|ConnectError|ConnectTimeout|ProxyError|NewConnectionError"
    r"|MaxRetryError|SSLCertVerificationError|ClientConnectorError|OfflineModeIsEnabled"
    r"|LocalEntryNotFoundError)$|^requests\..*ConnectionError$"
)
_NO_NETWORK = r"Network is unreachable|Name or service not known|name resolution|[Cc]ouldn't connect to"
_NO_FILE = r"No such file|[Ff]ile .*(not found|does not exist|doesn't exist)|[Cc]an't open/read file"
_NO_ROOM = r"No space left on device|Disk quota exceeded"
_REFUSED = r"Read-only file system|Reproof does not let|\[Errno (13|18|75)\]"
_VARIABLE = r"""(?m)^(.*?)(?:getenv|environ\.get)\(\s*["'](\w+)["']\s*\)"""
_LOOKED_UP = r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w+)["']|["'](\w+)["'] in os\.environ"""


def is_full_disk(failure: Failure) -> bool:
    return any(re.search(_NO_ROOM, raised.message) for raised in failure.chain)


def missing_input(failure: Failure, source: str, variables: Collection[str], read_stdin: bool) -> str | None:
    """What the run lacked, and how to give it. `variables` are the names of those that it had."""
    if said := next(filter(None, (_lack(raised, source) for raised in failure.chain)), None):
        return said
    if failure.raised is None:
        return None
    if read_stdin:  # empty input fails later, and in many ways
        return _NO_STDIN
    lines = "\n".join(frame.source for frame in failure.raised.frames if frame.source in source)
    for line, name in re.findall(_VARIABLE, source) if "None" in failure.raised.message else ():
        holder = re.match(r"\s*([\w.]+)\s*=", line)
        if name not in variables and (name in lines or (holder and re.search(rf"\b{holder[1]}\b", lines))):
            return _unset(name)
    return None


def fails_in_an_import(failure: Failure) -> bool:
    """Whether an installed package broke while it was being imported, as old ones do with new dependencies."""
    return any(
        "site-packages/" in frame.path and (frame.function == "<module>" or "builtins.ImportError" in raised.types)
        for raised in failure.chain
        for frame in raised.frames
        if not frame.is_runner
    )


def hidden_variables(source: str, users: Collection[str], given: Collection[str]) -> list[str]:
    """Those that the repro looks up, and that the user has set but the run does not get."""
    if "env" not in source:
        return []
    names = dict.fromkeys(first or second for first, second in re.findall(_LOOKED_UP, source))
    return [name for name in names if name in users and name not in given]


_NO_STDIN = "a run has no standard input; have the script read a file, or take the value after `--`"


def _unset(name: str) -> str:
    return f"the variable {name} is not set in a run; add --pass-env {name}"


def _lack(raised: Raised, source: str) -> str | None:
    message, last = raised.message, raised.frames[-1] if raised.frames else None
    if raised.name == "ModuleNotFoundError" or "No module named" in message:
        return "a module is missing; add its package with --with"
    if last and raised.name == "KeyError" and re.search(r"\bos(\.py|>)$", last.path):
        return _unset(message.strip("'"))
    if (raised.name == "EOFError" and "reading a line" in message) or "reading from stdin while" in message:
        return _NO_STDIN
    if last and (
        (raised.name in ("IndexError", "ValueError") and "argv" in last.source and re.search("range|unpack", message))
        or (
            raised.name == "SystemExit" and re.search(r"/(argparse|optparse|click|typer|fire|absl|docopt)\b", last.path)
        )
        or (raised.name == "SystemExit" and "argv" in source and message.lower().startswith("usage"))
    ):
        return "the script wants arguments; give them after `--`"
    if any(name.endswith(".GatedRepoError") for name in raised.types):
        return "the hub wants a login for that model; add --pass-env HF_TOKEN"
    if any(re.search(_NETWORK, name) for name in raised.types) or re.search(_NO_NETWORK, message):
        return "the network is out of reach; a proxy with a password needs --pass-env HTTPS_PROXY"
    if re.search(_NO_ROOM, message):
        return "the disk is full; free some space"
    if re.search(_REFUSED, message):
        return "a file may not be read or changed; keep the script's files in its own folder"
    if ("builtins.FileNotFoundError" in raised.types or re.search(_NO_FILE, message)) and not re.search(
        r"-packages[/\\]|shared object file", message
    ):  # a file that a package should have shipped is that package's bug
        return "a file is missing; run Reproof from the folder that `python` would be run from"
    return None
