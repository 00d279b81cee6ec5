"""Tells a failure for want of an input from a bug, and says what would supply the input."""

import re
from collections.abc import Collection

from reproof.protocol.failure import Failure, Raised

_NETWORK_ERRORS = re.compile(
    r"\.(gaierror|URLError|ConnectionRefusedError|ConnectError|ConnectTimeout|ProxyError|NewConnectionError"
    r"|MaxRetryError|SSLCertVerificationError|ClientConnectorError|OfflineModeIsEnabled"
    r"|LocalEntryNotFoundError)$|^requests\..*ConnectionError$"
)
_NO_NETWORK = re.compile(r"Network is unreachable|Name or service not known|name resolution|[Cc]ouldn't connect to")
_NO_FILE = re.compile(r"No such file|[Ff]ile .*(not found|does not exist|doesn't exist)|[Cc]an't open/read file")
_NO_SUBMODULE = re.compile(r"No module named '\w+\.")
_OF_A_PACKAGE = re.compile(r"-packages[/\\]|shared object file")
_NO_GPU = re.compile(
    r"(?i)not compiled with CUDA|Found no NVIDIA driver|No CUDA GPUs are available|no CUDA-capable device"
    r"|CUDA driver version is insufficient|Cannot use GPU because|not linked with support for mps"
    r"|Unknown backend:? '?(?:gpu|cuda)|Unable to initialize backend 'cuda'"
)
_ASKS_FOR_A_GPU = re.compile(r"(?im)^[^#\n]*?(?:cuda|gpu|\bmps\b)")
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded")
_NO_RIGHT = re.compile(r"Read-only file system|\[Errno (13|18|75)\]")
_ARGUMENT_PARSERS = re.compile(r"/(argparse|optparse|click|typer|fire|absl|docopt)\b")
_OPTIONAL_VARIABLE = re.compile(r"""(?m)^(.*?)(?:getenv|environ\.get)\(\s*["'](\w+)["']\s*\)""")
_ANY_VARIABLE = re.compile(r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w+)["']|["'](\w+)["'] in os\.environ""")
_NO_STDIN = "a run has no standard input; have the script read a file, or take the value after `--`"


def is_full_disk(failure: Failure) -> bool:
    return any(_NO_ROOM.search(raised.message) for raised in failure.chain)


def missing_input(failure: Failure, source: str, variables: Collection[str], read_stdin: bool) -> str | None:
    """What the run lacked, and how to give it. `variables` are the names of those that it had."""
    for raised in failure.chain:
        lack = _lacking_module(raised) or _lacking_input(raised, source) or _lacking_resource(raised)
        if lack:
            return lack
    if failure.raised is None:
        return None
    if read_stdin:  # empty input fails later, and in many ways
        return _NO_STDIN
    return _variable_that_was_none(failure.raised, source, variables)


def asks_for_a_gpu(source: str) -> bool:
    return bool(_ASKS_FOR_A_GPU.search(source))


def missing_gpu(failure: Failure, source: str) -> str | None:
    """Only where the script asks for one. A package that takes a GPU for granted has a bug."""
    if any(_NO_GPU.search(raised.message) for raised in failure.chain) and asks_for_a_gpu(source):
        return "it wants a GPU; run it with --device cuda on a machine that has one"
    return None


def misses_a_submodule(failure: Failure) -> bool:
    """Its package is there. In a project's own environment, a release or a commit has then moved or removed it."""
    return any(_NO_SUBMODULE.match(raised.message) for raised in failure.chain[:1])


def _is_named_by_data(raised: Raised) -> bool:
    """No import asked for the module. An old pickle does so for a class that a release has moved."""
    if not raised.frames:
        return False
    innermost = raised.frames[-1]
    is_an_import = "importlib" in innermost.path or re.search(r"\bimport\b", innermost.source)
    return bool(innermost.source) and not is_an_import


def missing_generated_module(failure: Failure, ignored: Collection[str]) -> str | None:
    """`ignored` are the modules that only the user's working tree has, so that a commit fails for want of them."""
    for raised in failure.chain:
        missing = re.match(r"(?:No module named '(?:[\w.]+\.)?|cannot import name ')(\w+)'", raised.message)
        if missing and missing[1] in ignored:
            return f"no commit has the module {missing[1]}, which git ignores; have the project's build make it"
    return None


def fails_in_an_import(failure: Failure) -> bool:
    """Whether an installed package broke while it was being imported, as old ones do with new dependencies."""
    for raised in failure.chain:
        installed = [frame for frame in raised.frames if "site-packages/" in frame.path and not frame.is_runner]
        if installed and "builtins.ImportError" in raised.types:
            return True
        if any(frame.function == "<module>" for frame in installed):
            return True
    return False


def hidden_variables(source: str, of_the_user: Collection[str], of_the_run: Collection[str]) -> list[str]:
    """Those that the repro looks up, and that the user has set but the run does not get."""
    if "env" not in source:
        return []
    names = dict.fromkeys(looked_up or tested for looked_up, tested in _ANY_VARIABLE.findall(source))
    return [name for name in names if name in of_the_user and name not in of_the_run]


def _unset(name: str) -> str:
    return f"the variable {name} is not set in a run; add --pass-env {name}"


def _variable_that_was_none(raised: Raised, source: str, variables: Collection[str]) -> str | None:
    """The script got None for a variable, and a line in the traceback uses that value."""
    if "None" not in raised.message:
        return None
    failing_lines = "\n".join(frame.source for frame in raised.frames if frame.source in source)
    for start_of_line, name in _OPTIONAL_VARIABLE.findall(source):
        assigned = re.match(r"\s*([\w.]+)\s*=", start_of_line)
        is_used = name in failing_lines or (assigned and re.search(rf"\b{assigned[1]}\b", failing_lines))
        if is_used and name not in variables:
            return _unset(name)
    return None


def _lacking_module(raised: Raised) -> str | None:
    if re.search(r"No module named 'fixtures\b", raised.message):  # the index has an unrelated package of that name
        return "your project's fixtures/ has no such module; Reproof's own are in reproof.kit (docs/kit.md)"
    if "No module named 'reproof." in raised.message:
        return "Reproof has no such module; docs/kit.md lists those of reproof.kit"
    if raised.name == "FixtureLookupError":
        return "pytest lacks a fixture; add the plugin that has it with --with"
    if _NO_SUBMODULE.match(raised.message) and _is_named_by_data(raised):
        return None
    if raised.name == "ModuleNotFoundError" or "No module named" in raised.message:
        return "a module is missing; add its package with --with"
    return None


def _lacking_input(raised: Raised, source: str) -> str | None:
    if raised.name == "KeyError" and raised.frames and re.search(r"\bos(\.py|>)$", raised.frames[-1].path):
        return _unset(raised.message.strip("'"))
    if raised.name == "EOFError" and "reading a line" in raised.message:
        return _NO_STDIN
    if "reading from stdin while" in raised.message:  # pytest's words
        return _NO_STDIN
    if _wants_arguments(raised, source):
        return "the script wants arguments; give them after `--`"
    return None


def _wants_arguments(raised: Raised, source: str) -> bool:
    if not raised.frames:
        return False
    innermost = raised.frames[-1]
    if raised.name in ("IndexError", "ValueError"):
        return "argv" in innermost.source and bool(re.search("range|unpack", raised.message))
    if raised.name != "SystemExit":
        return False
    prints_its_usage = "argv" in source and raised.message.lower().startswith("usage")
    return prints_its_usage or bool(_ARGUMENT_PARSERS.search(innermost.path))


def _lacking_resource(raised: Raised) -> str | None:
    message = raised.message
    if any(name.endswith(".GatedRepoError") for name in raised.types):
        return "the hub wants a login for that model; add --pass-env HF_TOKEN"
    if any(map(_NETWORK_ERRORS.search, raised.types)) or _NO_NETWORK.search(message):
        return "the network is out of reach; a proxy with a password needs --pass-env HTTPS_PROXY"
    if _NO_ROOM.search(message):
        return "the disk is full; free some space"
    if _NO_RIGHT.search(message):
        return "a file may not be read or changed; keep the script's files in its own folder"
    is_missing = "builtins.FileNotFoundError" in raised.types or _NO_FILE.search(message)
    if is_missing and not _OF_A_PACKAGE.search(message):  # a file that a package should have shipped is its bug
        return "a file is missing; run Reproof from the folder that `python` would be run from"
    return None
