"""Finds the reporter's Python. Paths in the traceback are trusted over prose."""

import re
from collections.abc import Sequence

from reproof.commands.new.reports.setting.versions import StatedVersions
from reproof.protocol.failure import Frame

_PYTHON_IN_A_PATH = re.compile(
    r"(?i)[/\\](?:lib(?:64)?[/\\]python|python@|cpython-|Python\.framework/Versions/|PythonSoftwareFoundation\.Python\.)"
    r"([23])\.(\d{1,2})\b|[/\\]Python([23])(\d{1,2})(?:-\d\d)?[/\\]"
)
_MINOR_VERSION = re.compile(r"(?:2\.[67]|3\.[1-3]?\d)(?!\d)")


def find_python(text: str, frames: Sequence[Frame], versions: StatedVersions) -> tuple[str | None, list[str]]:
    """X.Y.Z where the report gives that, or else X.Y, and notes."""
    stated = [claim.version for claim in versions.claims(["python", "cpython"]) if claim.has_the_bug]
    minors = _minors_in_paths("\n".join(frame.path for frame in frames))
    minors += [minor[0] for minor in map(_MINOR_VERSION.match, stated) if minor]
    minors = minors or _minors_in_paths(text)
    if not minors:
        return None, ["found no Python version: requires-python is left open"]
    chosen, *others = dict.fromkeys(minors)
    release = next((version for version in stated if re.fullmatch(rf"{chosen}\.\d+", version)), chosen)
    if others:
        return release, [f"the report gives Python as both {chosen} and {', '.join(others[:4])}; {chosen} is used"]
    return release, []


def _minors_in_paths(text: str) -> list[str]:
    minors = []
    for path in _PYTHON_IN_A_PATH.finditer(text):
        major, minor = filter(None, path.groups())
        minors.append(f"{major}.{int(minor)}")
    return minors
