"""The only module that reads what uv prints. It turns uv's words into values and exceptions."""

import re
from collections.abc import Sequence

from reproof.errors import IndexUnreachable, ReproofError, Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import redact
from reproof.repro.requirements import name_of, normalise

LONGEST = 700  # characters of a reason
ISOLATED_BUILD = "the build is isolated"  # starts the last line of such a build's output, if it fails
# uv runs its own backend inside itself, where a project's `readme` can name any of the user's files. Only a pin of
# another release stops that, and this release does not exist.
NO_UV_BUILD = "uv-build==0"

# uv reports some of these as a package that was "not found", with the truth in a hint.
_UNREACHABLE = re.compile(
    r"Failed to fetch|error sending request|Request failed after|could not be queried|network was disabled"
    r"|Network connectivity is disabled|HTTP status (client|server) error|returned a 40[13]|operation timed out"
    r"|error decoding response body|network timeout",
    re.IGNORECASE,
)
_READ_ONLY = "Read-only file system"
_LOCAL_FAULT = re.compile(rf"No space left|Disk quota|File too large|{_READ_ONLY}|Too many open files")
_OF_ONE_PACKAGE = re.compile(
    r"The build backend returned an error|wheel is compatible with|(in|not )compatible with"
    r"|Failed to (download and )?build|Failed to install:|Failed to parse metadata|Failed to extract archive"
    r"|[Ww]heel is invalid|invalid package format|Failed to read from zip file|Failed to unzip wheel"
)
_ERROR_START = re.compile(r"^\s*(error:|×)", re.MULTILINE)
_LINE_LABEL = re.compile(r"^\s*(error:|cause:|Caused by:|hint:|×|╰─▶|├─▶)")
_BUILD_OUTPUT_START = re.compile(r"\[std(?:out|err)\]")
_HINT_AFTER_BUILD = re.compile(r"^\s*hint: (This|`)", re.MULTILINE)
_FILTERED_BY_DATE = re.compile(r"hint: `([^`]+)` was filtered by")
_COMPILER_ERROR = re.compile(r"\b(fatal|error|ERROR)\b ?\w*:|^\w*Error: ")
_LAST_LINES = 4  # of a build's output, which are always shown


class NoSolution(Untestable):
    """The requirements cannot be met."""

    def __init__(
        self,
        reason: str,
        without_wheels: Sequence[str] = (),
        too_new: Sequence[str] = (),
        undated: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(_shorten(reason), Obstacle.CANNOT_INSTALL)
        # Every word of the reason, as a package's name: the packages that it blames are among them.
        self.named = frozenset(map(normalise, re.findall(r"[A-Za-z0-9](?:[\w.-]*\w)?", reason)))
        self.named_releases = frozenset(re.findall(r"(?<= )([\w.-]+)==(\S+)(?= )", reason))  # name and version
        self.without_wheels = tuple(without_wheels)  # the packages that have only source releases to offer
        self.too_new = tuple(too_new)  # for the date, or with no wheel for this Python by then
        self.undated = undated  # the packages that were passed over because their index gives no dates


class BuildFailed(Untestable):
    """A package's own files are at fault: its build, its metadata or its archive."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, Obstacle.BUILD_FAILED)


def classify(output: str, returncode: int) -> ReproofError:
    """A failure of uv, as a fact about a package (`Untestable`) or as an error of this run."""
    start = _ERROR_START.search(output)
    message = redact(output[start.start() :] if start else output)
    # A build's output is the package's text, and may say anything about networks. So it is kept apart.
    uvs_words, *build_outputs = _BUILD_OUTPUT_START.split(message)
    summary = _summary(uvs_words, "".join(build_outputs))

    # To an isolated build, the user's files are read-only.
    if _LOCAL_FAULT.search(message.replace(_READ_ONLY, "") if ISOLATED_BUILD in message else message):
        return ReproofError(f"cannot install: {summary}; free some disk space, for example with `reproof cache prune`")
    if _UNREACHABLE.search(uvs_words):
        return IndexUnreachable(f"cannot reach the package index: {summary}; check the network and index settings")
    if re.search(rf"{NO_UV_BUILD}(?![.\d])", uvs_words):
        failed = summary.partition(";")[0]
        return BuildFailed(f"{failed}: its backend, uv_build, cannot be isolated; if you trust it, add --no-isolated")
    if returncode == 1 and "No solution found" in uvs_words.strip().partition("\n")[0]:
        return _no_solution(message, undated_in(output))
    if too_new := _FILTERED_BY_DATE.findall(uvs_words):  # what a source release needs for its build
        return NoSolution(summary, too_new=too_new, undated=undated_in(output))
    if source := re.search(r"Building source distributions for `([^`]+)` is disabled", uvs_words):
        return Untestable(
            f"{source[1]} comes as source, which is built only when asked; add --build {source[1]}",
            Obstacle.NEEDS_BUILD,
        )
    if _OF_ONE_PACKAGE.search(message) and not re.search(r"\(os error \d+\)", uvs_words):
        if "compatible with" in uvs_words:
            return Untestable(summary, Obstacle.CANNOT_INSTALL)
        return BuildFailed(summary)
    return ReproofError(f"uv failed: {summary or f'exit code {returncode}'}")


def step_in(line: str) -> str | None:
    """The progress to show for a line of uv's output, if it starts a slow step."""
    line = line.strip()
    if line.startswith(("Downloading ", "Building ")):
        return redact(line[0].lower() + line[1:])
    if re.match(r"Prepared \d", line):
        return "installing what was downloaded"
    if line.startswith(("Cache is currently in-use", "Waiting to acquire")):
        return "waiting for another uv to finish with its cache"
    return None


def undated_in(output: str, label: str = "") -> frozenset[str]:
    """The packages whose files, with `label` in their version, uv passed over because their index gives no dates."""
    names = re.findall(rf"`(\S+?)-\d\S*{re.escape(label)}\S*` is missing an upload date", output)
    return frozenset(map(normalise, names))


def indexes_in(compiled: Sequence[str]) -> dict[str, str]:
    """The index of each package, by the lines that `uv pip compile --emit-index-annotation` wrote."""
    indexes = {}
    name = ""
    for line in compiled:
        if line[:1].isalnum():
            name = name_of(line)
        elif line.strip().startswith("# from "):
            indexes[name] = line.split()[2]
    return indexes


def to_download_in(plan: str, packages: set[str]) -> set[str]:
    """Those of `packages` that uv's cache lacks, by the output of `uv pip install --dry-run --verbose`."""
    if "Would download" not in plan:
        return set()
    uncached = re.findall(r"Identified uncached distribution: ([\w.-]+)", plan)
    return set(map(normalise, uncached)) or packages


def gist(build_output: str) -> str:
    """A build's own words: the first errors, which are often a compiler's, and the last lines."""
    lines = [" ".join(line.split()) for line in build_output.splitlines() if line.strip(" \t^~|")]
    earlier = lines[:-_LAST_LINES]
    last = lines[-_LAST_LINES:]
    shown = [line for line in earlier if _COMPILER_ERROR.search(line)][:3]
    if earlier:
        shown.append("...")
    return "; ".join(_shorten(line) for line in [*shown, *last])


def _summary(uvs_words: str, build_output: str) -> str:
    causes = [_LINE_LABEL.sub("", line).strip() for line in uvs_words.splitlines()]
    summary = _shorten("; ".join(filter(None, causes)))
    if not build_output:
        return summary
    return f"{summary}: {gist(_HINT_AFTER_BUILD.split(build_output)[0])}"


def _no_solution(message: str, undated: frozenset[str]) -> NoSolution:
    after_heading = message.lstrip().partition("\n")[2]
    explanation = " ".join(after_heading.partition("hint:")[0].split()).removeprefix("cause: ")
    too_new = _FILTERED_BY_DATE.findall(message) + re.findall(r"found wheels for `([^`]+)`", message)
    without_wheels = re.findall(r"Wheels are required for `([^`]+)`", message)
    return NoSolution(explanation, without_wheels, too_new, undated)


def _shorten(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    half = LONGEST // 2
    return f"{text[:half]} ... {text[-half:]}"
