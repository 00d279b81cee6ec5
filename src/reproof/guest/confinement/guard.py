"""Stands in for the kernel where it has no overlays, or no Landlock either. It sees only Python's own calls.

The run is then in a mirror: a folder of links to the user's files. A link is replaced by a copy before it is changed.
"""

import contextlib
import errno
import os
import shutil
import sys
import threading
from typing import Any, List

from reproof.guest.watching.file_calls import listen
from reproof.protocol.confinement import Guard

LINK_PREFIX = "/."  # of each link's target, which tells the mirror's links from the user's own
REFUSAL = "Reproof does not let edited code do this"


def fill(folder: str, original: str) -> List[str]:
    """Make `folder`, with a link for each entry of `original`. Gives their names."""
    os.mkdir(folder)
    names = []
    with contextlib.suppress(PermissionError):
        names = os.listdir(original)
    for name in names:
        source = os.path.join(original, name)
        os.symlink(os.readlink(source) if os.path.islink(source) else LINK_PREFIX + source, os.path.join(folder, name))
    return names


def is_shared(path: str) -> bool:
    return os.path.islink(path) and os.readlink(path).startswith(LINK_PREFIX + "/")


def make_own(link: str, with_content: bool = True) -> None:
    """Replace a link to a folder by a folder of links, and a link to a file by a copy."""
    original = os.readlink(link)[len(LINK_PREFIX) :]
    if os.path.isdir(original):
        os.unlink(link)
        fill(link, original)
    elif os.path.isfile(original):
        os.unlink(link)
        with open(link, "x"):
            (shutil.copy2 if with_content else shutil.copymode)(original, link)


def stand_guard(guard: Guard) -> None:
    mirror, writable, confined, without_kernel = guard
    allowed = tuple(os.path.normcase(os.path.join(os.path.realpath(path), "")) for path in (*writable, "/dev", "/proc"))
    state = threading.local()

    def before(action: str, path: str) -> None:
        if action in ("read", "look", "list") or getattr(state, "busy", False):
            return
        state.busy = True
        try:
            real = _follow(path, mirror, action)
            outside = not os.path.normcase(os.path.join(real, "")).startswith(allowed)
            harmless = action == "scan" or os.path.basename(path).lower() == "nul"
        finally:
            state.busy = False
        if confined and outside and not harmless:
            raise PermissionError(errno.EACCES, REFUSAL, path)

    def audit(event: str, arguments: Any) -> None:
        if event == "sqlite3.connect" and str(arguments[0]) not in ("", ":memory:"):
            before("write", os.path.abspath(os.fsdecode(arguments[0])))
        elif event == "open" and arguments[1] and set(arguments[1]) & set("wax+") and not isinstance(arguments[0], int):
            before("write", os.path.abspath(os.fsdecode(arguments[0])))  # io.FileIO, which cannot be wrapped

    listen(before)
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)
    if confined and without_kernel:
        _refuse_other_programs()


def _follow(path: str, mirror: str, action: str, depth: int = 0) -> str:
    """The real path that the action would change, after each of the mirror's links on the way has been replaced."""
    drive, rest = os.path.splitdrive(path)
    here, parts = drive + os.sep, [part for part in rest.replace("/", os.sep).split(os.sep) if part not in ("", ".")]
    for count, part in enumerate(parts, start=1):
        here, last = os.path.normpath(os.path.join(here, part)), count == len(parts)
        if here.startswith(mirror) and is_shared(here):
            if not last or action != "name" or os.path.isdir(here):
                make_own(here, with_content=action != "replace")
        elif os.path.islink(here) and not (last and action == "name") and depth < 40 and not here.startswith("/dev/"):
            here = _follow(os.path.join(os.path.dirname(here), os.readlink(here)), mirror, "write", depth + 1)
    if action == "scan" and here.startswith(mirror) and os.path.isdir(here):  # os.walk does not enter links
        for inner in (os.path.join(here, name) for name in os.listdir(here)):
            if is_shared(inner) and os.path.isdir(inner):
                make_own(inner)
    return here


def _refuse_other_programs() -> None:
    """Nothing could guard a program that is not this Python."""
    import subprocess

    def refuse(*_: Any, **__: Any) -> Any:
        raise PermissionError(errno.EACCES, REFUSAL, "another program")

    def start_python_only(self: Any, words: Any, executable: Any, *rest: Any) -> Any:
        program = executable or (words if isinstance(words, (str, bytes, os.PathLike)) else words[0])
        isolated = isinstance(words, (list, tuple)) and {"-I", "-E", "-S"} & set(words[1:4])
        if isolated or (shutil.which(os.fsdecode(program)) or "") != sys.executable:
            refuse()
        return start(self, words, executable, *rest)

    popen: Any = subprocess.Popen
    start, popen._execute_child = popen._execute_child, start_python_only
    for name in ("system", "execv", "execve", "posix_spawn", "posix_spawnp", "spawnv", "spawnve", "startfile"):
        if hasattr(os, name):
            setattr(os, name, refuse)
