"""Runs uv, and sorts its failures into facts about packages and errors of the run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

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
_SLOW_STEP = re.compile(r"\s*(Downloading|Building) ")


class NoSolution(Untestable):
    """The requirements cannot be met. `without_wheels` names the packages that have only source releases to offer."""

    def __init__(self, reason: str, without_wheels: Sequence[str] = (), too_new: Sequence[str] = ()) -> None:
        super().__init__(_shorten(reason))
        self.named = frozenset(map(normalise, re.findall(r"[A-Za-z0-9](?:[\w.-]*\w)?", reason)))  # and other words
        self.too_new = tuple(too_new)  # for the date, or with no wheel for this Python by then
        self.without_wheels = tuple(without_wheels)


def executable() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def run_uv(arguments: Sequence[str | Path], context: Context) -> None:
    output = bytearray()

    def follow(chunk: bytes) -> None:
        start = output.rfind(b"\n") + 1
        output.extend(chunk)
        for line in output[start:].decode(errors="replace").split("\n")[:-1]:
            if _SLOW_STEP.match(line):
                context.progress(redact(line.strip()[0].lower() + line.strip()[1:]))

    variables = os.environ | context.sources.variables | {"UV_NO_WRAP": "1"}
    command = [executable(), *arguments, "--color", "never", "--no-python-downloads"]
    with ProcessTree(command, Path.cwd(), variables, follow) as tree:
        while not tree.wait(0.02):
            if context.cancelled.is_set():
                raise ReproofError("the install was called off")
    if tree.returncode != 0:
        raise classify(output.decode(errors="replace"), tree.returncode)


def index_options(build: Sequence[str], context: Context) -> list[str]:
    """Wheels only, but for the packages that may be built."""
    options = ["--only-binary", ":all:", *(word for name in build for word in ("--no-binary", name))]
    return options + ["--no-index"] * context.sources.no_index


def classify(output: str, returncode: int) -> ReproofError:
    start = re.search(r"^\s*(error:|×)", output, re.MULTILINE)
    said = redact(output[start.start() :] if start else output)
    causes = [re.sub(r"^\s*(error:|cause:|Caused by:|hint:|×|╰─▶|├─▶)", "", line).strip() for line in said.splitlines()]
    summary = _shorten("; ".join(filter(None, causes)))
    if _LOCAL_FAULT.search(said):
        return ReproofError(f"cannot install: {summary}; free some disk space, for example with `reproof cache prune`")
    # A build's own output is the package's text, and may say anything about networks.
    if _UNREACHABLE.search(own := re.split(r"\[std(?:out|err)\]", said)[0]):
        return IndexUnreachable(f"cannot reach the package index: {summary}; check the network and index settings")
    if returncode == 1 and "No solution found" in causes[0]:
        explanation = " ".join(said.partition("\n")[2].partition("hint:")[0].split()).removeprefix("cause: ")
        too_new = re.findall(r"hint: `([^`]+)` was filtered by", said) + re.findall(r"found wheels for `([^`]+)`", said)
        undated = map(normalise, re.findall(r"`(\S+?)-\d\S*` is missing an upload date", output))
        too_new = too_new or [name for name in undated if re.search(rf"(?<![\w-]){name}(?![\w-])", explanation)]
        return NoSolution(explanation, re.findall(r"Wheels are required for `([^`]+)`", said), too_new)
    if _OF_ONE_PACKAGE.search(said) and not re.search(r"\(os error \d+\)", own):
        return Untestable(summary)
    return ReproofError(f"uv failed: {summary or f'exit code {returncode}'}")


def _shorten(text: str) -> str:
    return text if len(text) <= 700 else f"{text[:350]} ... {text[-350:]}"
