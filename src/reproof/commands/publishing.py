"""Takes secrets and this machine's paths out of text that goes on a page or into an issue."""

import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.store import Cache
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.search.probe import Probe

_INSTALLED = re.compile(
    r"""(?:<\w+>|~|(?<![\w.:/~-]))(?:/[^\s'"()]*?)??/(?:(?:site|dist)-packages|lib/python3\.\d+(?!/site-|/dist-))/"""
)
_WINDOWS_PATH = re.compile(r"""\b[A-Z]:[/\\][^\s'"]*""")
_ABSOLUTE_FOLDER = re.compile(r"""(?:file://|(?<![\w.:/~>-]))(?P<top>/[^\s/'"()]+)(?:/[^\s/'"()]+)*/(?=[^\s/'"()])""")
# The system's own Python has one of these as its prefix, and most of what is under them is not Python's.
_SHARED_PREFIXES = tuple(map(Path, ("/usr", "/usr/local", "/usr/pkg", "/opt/local", "/opt/homebrew")))


def public_text(text: str, root: Path, secrets: Secrets) -> str:
    """`root` is the repro's. Paths inside it become relative."""
    return without_paths(secrets.hide(text), root)


def public_probe(probe: Probe, root: Path, secrets: Secrets) -> Probe:
    def public(text: str) -> str:
        return public_text(text, root, secrets)

    return replace(
        probe,
        offered=probe.offered and hide_in_signature(probe.offered, secrets),
        reason=public(probe.reason),
        failure=public(probe.failure),
        traceback=public(probe.traceback),
        simulated=tuple(map(public, probe.simulated)),
        notes=tuple(map(public, probe.notes)),
    )


def without_paths(text: str, root: Path) -> str:
    if "/" not in text and "\\" not in text:
        return text
    text = _WINDOWS_PATH.sub(_with_forward_slashes, text)
    text = _without_the_mirror(text)
    for folder, label in _labelled_folders(root):
        for spelling in {str(folder), folder.as_posix()}:
            pattern = rf"(?:file://|(?<![\w./-])){re.escape(spelling)}"
            if folder == root:
                text = re.sub(rf"{pattern}[/\\]", "", text)
            text = re.sub(rf"{pattern}(?![\w.-])", label, text)
    text = _INSTALLED.sub("", text)
    return _ABSOLUTE_FOLDER.sub(_elided_if_on_this_machine, text)


def _without_the_mirror(text: str) -> str:
    """A run may work in a temporary folder that stands for the root. The user's own paths are then inside that one."""
    mirror = re.escape(Path(tempfile.gettempdir()).resolve().as_posix()) + r"/reproof-\w+/files"
    if sys.platform == "win32":
        return re.sub(rf"{mirror}/(\w)/", r"\1:/", text)
    return re.sub(rf"{mirror}(?=/)", "", text)


def _labelled_folders(root: Path) -> list[tuple[Path, str]]:
    """The deepest come first, so that a cache inside the home folder gets its own label."""
    labels = {Path.home(): "~", Path(tempfile.gettempdir()): "<tmp>"}
    if Path(sys.base_prefix) not in _SHARED_PREFIXES:
        labels[Path(sys.base_prefix)] = "<python>"
    labels[Cache.default().root] = "<cache>"
    labels[root] = "."
    folders = [folder for folder in labels if folder != folder.parent]
    folders.sort(key=lambda folder: len(folder.parts), reverse=True)
    return [(folder, labels[folder]) for folder in folders]


def _with_forward_slashes(path: re.Match[str]) -> str:
    text = re.sub(r"\\+", "/", path[0])
    return text if sys.platform == "win32" else text.removeprefix("Z:")  # Wine's name for the root


def _elided_if_on_this_machine(folder: re.Match[str]) -> str:
    """`/api/v1/users` looks like a path too, and is left alone."""
    return ".../" if os.path.isdir(folder["top"]) else folder[0]  # noqa: PTH112
