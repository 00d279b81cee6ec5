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
_STANDARD = re.compile(r"(?i).*/lib(?:64)?/(?:python\d\.\d+t?/)?(\w+)(?:/|\.py$)")
_GENERIC = {"src", "lib", "test", "tests", "tools", "scripts", "examples", "train", "app", "code", "home", "data"}


class Kind(enum.Enum):
    INSTALLED = enum.auto()
    TREE = enum.auto()  # a package that ran from its source tree
    STANDARD = enum.auto()  # Python's own, or generated
    OWN = enum.auto()  # the reporter's, which a repro will not have under that name


class Origin(NamedTuple):
    frame: Frame
    kind: Kind
    module: str = ""  # what it is imported as


def origins(frames: Sequence[Frame], is_package: Callable[[str], bool]) -> list[Origin]:
    by_path = {path: _origin(path, is_package) for path in {frame.path for frame in frames}}
    script = next((frame.path for frame in frames if by_path[frame.path][0] is not Kind.STANDARD), None)
    if script and by_path[script][0] is Kind.TREE and not is_package(by_path[script][1]):
        by_path[script] = (Kind.OWN, "")
    return [Origin(frame, *by_path[frame.path]) for frame in frames]


def _origin(path: str, is_package: Callable[[str], bool]) -> tuple[Kind, str]:
    if installed := _INSTALLED.match(path):
        return Kind.INSTALLED, installed[1].replace("/", ".")
    standard = _STANDARD.match(path)
    if path.startswith(("<frozen", "<__")) or (standard and standard[1] in sys.stdlib_module_names):
        return Kind.STANDARD, ""
    *folders, file = path.split("/")
    if "tests" in folders or file.startswith("test_"):
        return Kind.OWN, ""
    if len(folders) > 1 and folders[0].isidentifier() and folders[0] not in _GENERIC:
        return Kind.TREE, folders[0]
    # A repository has a folder of nearly its own name, as in Some-Project/src/some_project.
    named = [folder for folder in folders if folder != "src"]
    for outer, inner in itertools.pairwise(named):
        if inner.isidentifier() and inner not in _GENERIC and len(inner) > 3 and _bare(outer).startswith(_bare(inner)):
            return Kind.TREE, inner
    return (Kind.TREE, folders[0]) if folders and is_package(folders[0]) else (Kind.OWN, "")


def _bare(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()
