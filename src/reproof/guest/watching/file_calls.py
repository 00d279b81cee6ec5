"""Tells a listener about each of Python's own calls on a file, before it is made."""

import builtins
import contextlib
import functools
import io
import os
import sys
from typing import Any, Callable, Optional, Set

# The action, and the absolute path. "write" changes a file's content or attributes, "replace" all of its content,
# and "name" makes, removes or moves the name itself.
Listener = Callable[[str, str], None]

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each function of `os`: the action, and the place and keyword of each path that it acts on.
_FUNCTIONS = {
    "stat": ("look", (0, "path")),
    "access": ("look", (0, "path")),
    "listdir": ("list", (0, "path")),
    "scandir": ("scan", (0, "path")),
    "mkdir": ("name", (0, "path")),
    "rmdir": ("name", (0, "path")),
    "remove": ("name", (0, "path")),
    "unlink": ("name", (0, "path")),
    "mkfifo": ("name", (0, "path")),
    "symlink": ("name", (1, "dst")),
    "rename": ("name", (0, "src"), (1, "dst")),
    "replace": ("name", (0, "src"), (1, "dst")),
    "link": ("write", (0, "src"), (1, "dst")),
    **dict.fromkeys(("chmod", "chown", "utime", "truncate", "setxattr", "removexattr"), ("write", (0, "path"))),
}


def listen(listener: Listener, once: bool = False) -> None:
    """Functions are wrapped. An audit hook would miss `stat`, and would slow down every call of `id()`.

    With `once`, a file that is opened again in the same way is not told again.
    """
    opened: Set[Any] = set()

    def tell(action: str, path: Any, folder: Optional[int] = None) -> None:
        if isinstance(path, int) and action == "scan":
            path, folder = ".", path
        if isinstance(path, (str, bytes, os.PathLike)):
            name = os.fsdecode(path)
            listener(action, name if os.path.isabs(name) else os.path.join(_folder(folder), name))

    def opening(file: Any = None, mode: Any = "r", *_: Any, **__: Any) -> None:
        if once and type(file) is str and type(mode) is str:
            if (file, mode) in opened:
                return
            opened.add((file, mode))
        letters = set(str(mode))
        tell("replace" if "w" in letters else "read" if letters <= set("rbtU") else "write", file)

    def opening_low(path: Any = None, flags: int = 0, *_: Any, dir_fd: Optional[int] = None, **__: Any) -> None:
        tell("replace" if flags & os.O_TRUNC else "write" if flags & _WRITING else "read", path, dir_fd)

    def acting(action: str, *places: Any) -> Callable[..., None]:
        def before(*arguments: Any, **options: Any) -> None:
            for place, key in places:
                path = arguments[place] if place < len(arguments) else options.get(key)
                tell(action, "." if path is None else path, options.get(f"{key}_dir_fd", options.get("dir_fd")))

        return before

    builtins.open = io.open = _wrapped(io.open, opening)
    os.open = _wrapped(os.open, opening_low)
    os.chdir = _wrapped(os.chdir, lambda *_, **__: opened.clear())
    for name, (action, *places) in _FUNCTIONS.items():
        if hasattr(os, name):
            setattr(os, name, _wrapped(getattr(os, name), acting(str(action), *places)))


class _Wrapped(functools.partial):  # type: ignore[type-arg]
    """Like a built-in function, it never becomes a method, and is pickled by name."""

    def __get__(self, *_: Any) -> Any:
        return self

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def _wrapped(function: Any, before: Callable[..., None]) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        before(*arguments, **options)
        return function(*arguments, **options)

    wrapped: Any = functools.update_wrapper(_Wrapped(call), function)
    wrapped.__module__ = "io" if function is io.open else "os"
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        able |= {wrapped} if function in able else set()
    return wrapped


def _folder(descriptor: Optional[int]) -> str:
    if descriptor is None:
        with contextlib.suppress(FileNotFoundError):  # the script may have removed it
            return os.getcwd()
        return os.sep
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, 50, bytes(1024)).rstrip(b"\0"))  # F_GETPATH
    return os.readlink(f"/proc/self/fd/{descriptor}")
