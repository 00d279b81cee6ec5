"""Tells from a frame's path whose code it is."""

import enum
import itertools
import re
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from reproof.protocol.failure import Frame

_INSTALLED = re.compile(
    r".*(?:site|dist)-packages/(?:[^/]+\.egg/)?((?:google/)?[A-Za-z_]\w*)(?:/|\.py$|\.\S*(?:so|pyd)$)"
)
_IN_LIB = re.compile(r"(?i).*/lib(?:64)?/(?:python\d\.\d+t?/)?(\w+)(?:/|\.py$)")
_PLAIN_FOLDERS = {"src", "lib", "test", "tests", "tools", "scripts", "examples", "train", "app", "code", "home", "data"}


class Home(enum.Enum):
    INSTALLED = enum.auto()
    SOURCE_TREE = enum.auto()  # a package that ran from its source tree
    PYTHON = enum.auto()  # Python's own code, or generated code
    REPORTER = enum.auto()  # the reporter's own file, which a repro will not have under that name


class PlacedFrame(NamedTuple):
    frame: Frame
    home: Home
    module: str = ""  # the name under which its package is imported


def place_frames(frames: Sequence[Frame], is_package: Callable[[str], bool]) -> list[PlacedFrame]:
    """`is_package` says whether the report or our tables know a module as a package."""
    by_path: dict[str, PlacedFrame] = {}
    for frame in frames:
        if frame.path not in by_path:
            by_path[frame.path] = _place(frame, is_package)
    # The outermost file is the reporter's script, although a path such as "demo/run/fit.py" looks like a package's.
    script = next((placed for placed in by_path.values() if placed.home is not Home.PYTHON), None)
    if script and script.home is Home.SOURCE_TREE and not is_package(script.module):
        by_path[script.frame.path] = PlacedFrame(script.frame, Home.REPORTER)
    return [by_path[frame.path]._replace(frame=frame) for frame in frames]


def _place(frame: Frame, is_package: Callable[[str], bool]) -> PlacedFrame:
    if installed := _INSTALLED.match(frame.path):
        return PlacedFrame(frame, Home.INSTALLED, installed[1].replace("/", "."))
    if _is_pythons_own(frame.path):
        return PlacedFrame(frame, Home.PYTHON)
    if module := _module_of_a_source_tree(frame.path, is_package):
        return PlacedFrame(frame, Home.SOURCE_TREE, module)
    return PlacedFrame(frame, Home.REPORTER)


def _is_pythons_own(path: str) -> bool:
    if path.startswith(("<frozen", "<__")):
        return True
    in_lib = _IN_LIB.match(path)
    return in_lib is not None and in_lib[1] in sys.stdlib_module_names


def _module_of_a_source_tree(path: str, is_package: Callable[[str], bool]) -> str | None:
    *folders, file = path.removeprefix("./").split("/")
    if not folders or "tests" in folders or file.startswith("test_"):
        return None
    if len(folders) > 1 and _may_name_a_package(folders[0]):
        return folders[0]
    # A repository has a folder of nearly its own name, as in Some-Project/src/some_project.
    for outer, inner in itertools.pairwise(folder for folder in folders if folder != "src"):
        if _may_name_a_package(inner) and len(inner) > 3 and _letters_of(outer).startswith(_letters_of(inner)):
            return inner
    return folders[0] if is_package(folders[0]) else None


def _may_name_a_package(folder: str) -> bool:
    return folder.isidentifier() and folder not in _PLAIN_FOLDERS


def _letters_of(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()
