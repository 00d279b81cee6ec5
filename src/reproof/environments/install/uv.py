"""Runs uv, and sorts its failures into facts about packages and errors of the run."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from reproof.environments.cache.store import digest, write_atomically
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.processes.tree import ProcessTree
from reproof.repro.credentials import redact
from reproof.repro.requirements import normalise

# uv reports some of these as a package that was "not found", with the truth in a hint.
_UNREACHABLE = re.compile(
    r"Failed to fetch|error sending request|Request failed after|could not be queried|network was disabled"
    r"|Network connectivity is disabled|HTTP status (client|server) error|returned a 40[13]|operation timed out"
    r"|error decoding response body|network timeout",
    re.IGNORECASE,
)
_LOCAL_FAULT = re.compile(r"No space left|Disk quota|File too large|Read-only file system|Too many open files")
_OF_ONE_PACKAGE = re.compile(
    r"The build backend returned an error|wheel is compatible with|(in|not )compatible with"
    r"|Failed to (download and )?build|Failed to install:|Failed to parse metadata|Failed to extract archive"
    r"|[Ww]heel is invalid|invalid package format"
)
_HINT = re.compile(r"^\s*hint: (This|`)", re.MULTILINE)  # uv's guess, after a build's output
_LONGEST = 700
_SLOW_STEP = re.compile(r"\s*(Downloading|Building) ")


class NoSolution(Untestable):
    """The requirements cannot be met. `without_wheels` names the packages that have only source releases to offer."""

    def __init__(
        self,
        reason: str,
        without_wheels: Sequence[str] = (),
        too_new: Sequence[str] = (),
        undated: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(_shorten(reason))
        self.named = frozenset(map(normalise, re.findall(r"[A-Za-z0-9](?:[\w.-]*\w)?", reason)))  # and other words
        self.too_new = tuple(too_new)  # for the date, or with no wheel for this Python by then
        self.without_wheels, self.undated = tuple(without_wheels), undated


class BuildFailed(Untestable):
    """A package's own files are at fault: its build, its metadata or its archive."""


def executable() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def run_uv(arguments: Sequence[str | Path], context: Context) -> str:
    """Gives all that uv printed."""
    output = bytearray()

    def follow(chunk: bytes) -> None:
        start = output.rfind(b"\n") + 1
        output.extend(chunk)
        for line in output[start:].decode(errors="replace").split("\n")[:-1]:
            if _SLOW_STEP.match(line):
                context.progress(redact(line.strip()[0].lower() + line.strip()[1:]))
            elif re.match(r"\s*Prepared \d", line):
                context.progress("installing what was downloaded")
            elif re.match(r"Cache is currently in-use|Waiting to acquire", line):
                context.progress("waiting for another uv to finish with its cache")

    variables = os.environ | context.sources.variables | {"UV_NO_WRAP": "1"}
    command = [executable(), *arguments, "--color", "never", "--no-python-downloads"]
    with _project(context) as project, ProcessTree(command, Path.cwd(), variables | project, follow) as tree:
        while not tree.wait(0.02):
            if context.cancelled.is_set():
                raise ReproofError("the install was called off")
    said = output.decode(errors="replace")
    if tree.returncode != 0:
        error = classify(said, tree.returncode)
        if isinstance(error, BuildFailed) and len(said) > _LONGEST:
            raise BuildFailed(f"{error}; {saved(said, context)}")
        raise error
    return said


def saved(output: str, context: Context) -> str:
    """Keep a failed build's output, and say where it is."""
    path = context.cache.folder("logs") / f"build-{digest(output)}.log"
    write_atomically(path, redact(output))
    return f"all the output is in {path.name}, in the cache's logs"


def gist(output: str) -> str:
    """A build's own words: the first errors, which are often a compiler's, and the last lines."""
    lines = [" ".join(line.split()) for line in output.splitlines() if line.strip(" \t^~|")]
    errors = [line for line in lines[:-4] if re.search(r"\b(fatal|error|ERROR)\b ?\w*:|^\w*Error: ", line)]
    return "; ".join(_shorten(line) for line in [*errors[:3], *["..."] * (len(lines) > 4), *lines[-4:]])


@contextlib.contextmanager
def _project(context: Context) -> Iterator[dict[str, str]]:
    """The variable that has uv read our copy of the current project's settings."""
    if context.sources.project is None:
        yield {}
        return
    import tomli_w

    with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
        Path(folder, "uv.toml").write_text(tomli_w.dumps(context.sources.project), encoding="utf-8")
        yield {"UV_PROJECT": folder}


def index_options(build: Sequence[str], context: Context) -> list[str]:
    """Wheels only, but for the packages that may be built."""
    options = ["--only-binary", ":all:", *(word for name in build for word in ("--no-binary", name))]
    return options + ["--no-index"] * context.sources.no_index


def classify(output: str, returncode: int) -> ReproofError:
    start = re.search(r"^\s*(error:|×)", output, re.MULTILINE)
    said = redact(output[start.start() :] if start else output)
    # A build's own output is the package's text, and may say anything about networks.
    own, *built = re.split(r"\[std(?:out|err)\]", said)
    causes = [re.sub(r"^\s*(error:|cause:|Caused by:|hint:|×|╰─▶|├─▶)", "", line).strip() for line in own.splitlines()]
    summary = _shorten("; ".join(filter(None, causes)))
    summary += f": {gist(re.split(_HINT, ''.join(built))[0])}" if built else ""
    if _LOCAL_FAULT.search(said):
        return ReproofError(f"cannot install: {summary}; free some disk space, for example with `reproof cache prune`")
    if _UNREACHABLE.search(own):
        return IndexUnreachable(f"cannot reach the package index: {summary}; check the network and index settings")
    if returncode == 1 and "No solution found" in causes[0]:
        explanation = " ".join(said.partition("\n")[2].partition("hint:")[0].split()).removeprefix("cause: ")
        too_new = re.findall(r"hint: `([^`]+)` was filtered by", said) + re.findall(r"found wheels for `([^`]+)`", said)
        wheelless = re.findall(r"Wheels are required for `([^`]+)`", said)
        return NoSolution(explanation, wheelless, too_new, undated_in(output))
    if too_new := re.findall(r"hint: `([^`]+)` was filtered by", own):  # what a source release needs for its build
        return NoSolution(summary, (), too_new, undated_in(output))
    if found := re.search(r"Building source distributions for `([^`]+)` is disabled", own):
        return Untestable(f"{found[1]} comes as source, which is built only when asked; add --build {found[1]}")
    if _OF_ONE_PACKAGE.search(said) and not re.search(r"\(os error \d+\)", own):
        return Untestable(summary) if "compatible with" in own else BuildFailed(summary)
    return ReproofError(f"uv failed: {summary or f'exit code {returncode}'}")


def undated_in(output: str, label: str = "") -> frozenset[str]:
    """The packages whose files, with `label` in their version, uv passed over because their index gives no dates."""
    return frozenset(
        map(normalise, re.findall(rf"`(\S+?)-\d\S*{re.escape(label)}\S*` is missing an upload date", output))
    )


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:350]} ... {text[-350:]}"
