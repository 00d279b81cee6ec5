"""Tells a listener about each of Python's own calls on a file, before it is made.

The functions are wrapped. An audit hook would miss `stat`, and would slow down every call of `id()`.
"""

import builtins
import contextlib
import enum
import functools
import io
import os
import sys
from typing import Any, Callable, Dict, NamedTuple, Optional, Set, Tuple


class Action(enum.Enum):
    READ = enum.auto()
    LOOK = enum.auto()  # at whether a path exists, and at its attributes
    LOOK_AT_LINK = enum.auto()  # the same, without following a link
    LIST = enum.auto()
    SCAN = enum.auto()  # list a folder, with the kind of each entry
    ENTER = enum.auto()
    WRITE = enum.auto()
    OVERWRITE = enum.auto()
    ATTRIBUTES = enum.auto()
    CREATE = enum.auto()
    REMOVE = enum.auto()
    REMOVE_FOLDER = enum.auto()


class FileCall(NamedTuple):
    action: Action
    path: str  # absolute
    follows_link: bool = True
    may_create: bool = False


class _Operand(NamedTuple):
    """An argument that is a path."""

    action: Action
    position: int = 0
    keyword: str = "path"
    follows_link: bool = True
    may_create: bool = False


Listener = Callable[[str, str], None]  # gets one of the words below, and an absolute path
_WORDS = {
    Action.READ: "read",
    Action.LOOK: "look",
    Action.LIST: "list",
    Action.SCAN: "scan",
    Action.WRITE: "write",
    Action.ATTRIBUTES: "write",
    Action.OVERWRITE: "replace",
    Action.CREATE: "name",
    Action.REMOVE: "name",
    Action.REMOVE_FOLDER: "name",
}

_NEW_NAME = _Operand(Action.CREATE, follows_link=False)
_NEW_DESTINATION = _Operand(Action.CREATE, 1, "dst", follows_link=False)
_MOVE = (
    _Operand(Action.REMOVE, 0, "src", follows_link=False),
    _Operand(Action.REMOVE, 1, "dst", follows_link=False, may_create=True),
)
CHANGING_FUNCTIONS: Dict[str, Tuple[_Operand, ...]] = {
    **dict.fromkeys(("mkdir", "mkfifo", "mknod"), (_NEW_NAME,)),
    **dict.fromkeys(("remove", "unlink"), (_Operand(Action.REMOVE, follows_link=False),)),
    **dict.fromkeys(("rename", "replace"), _MOVE),
    **dict.fromkeys(("chmod", "chown", "utime", "chflags", "setxattr", "removexattr"), (_Operand(Action.ATTRIBUTES),)),
    **dict.fromkeys(("lchmod", "lchown", "lchflags"), (_Operand(Action.ATTRIBUTES, follows_link=False),)),
    **dict.fromkeys(("fchmod", "fchown"), (_Operand(Action.ATTRIBUTES, keyword="fd"),)),
    "rmdir": (_Operand(Action.REMOVE_FOLDER, follows_link=False),),
    "symlink": (_NEW_DESTINATION,),
    "link": (_Operand(Action.ATTRIBUTES, 0, "src"), _NEW_DESTINATION),
    "truncate": (_Operand(Action.WRITE),),
    "chdir": (_Operand(Action.ENTER),),
}
_LOOKING_FUNCTIONS = {
    "stat": (_Operand(Action.LOOK),),
    "access": (_Operand(Action.LOOK),),
    "lstat": (_Operand(Action.LOOK_AT_LINK),),
    "listdir": (_Operand(Action.LIST),),
    "scandir": (_Operand(Action.SCAN),),
}
_F_GETPATH = 50  # of macOS


def listen(listener: Listener, once: bool = False) -> None:
    """With `once`, a file that is opened again in the same way is not told again."""

    def tell(call: FileCall) -> None:
        if call.action in _WORDS:
            listener(_WORDS[call.action], call.path)

    listen_closely(tell, once)


def listen_closely(listener: Callable[[FileCall], None], once: bool = False) -> None:
    opened: Set[Tuple[str, str]] = set()

    def before_open(file: Any = None, mode: Any = "r", *_: Any, **__: Any) -> None:
        if once and type(file) is str and type(mode) is str:
            if (file, mode) in opened:
                return
            opened.add((file, mode))
        if _is_path(file):
            listener(_opening(_absolute(file), _flags_for(str(mode))))

    def before_os_open(path: Any = None, flags: int = 0, *_: Any, dir_fd: Optional[int] = None, **__: Any) -> None:
        if _is_path(path):
            listener(_opening(_absolute(path, dir_fd), flags))

    def before_function(operands: Tuple[_Operand, ...], *arguments: Any, **options: Any) -> None:
        for operand in operands:
            call = _call_on(operand, arguments, options)
            if call is None:
                continue
            if call.action == Action.ENTER:
                opened.clear()  # the same relative paths now mean other files
            listener(call)

    builtins.open = io.open = _disguised(_preceded(before_open, io.open), io.open)
    replace_in_os("open", functools.partial(_preceded, before_os_open))
    for name, operands in {**_LOOKING_FUNCTIONS, **CHANGING_FUNCTIONS}.items():
        replace_in_os(name, functools.partial(_preceded, functools.partial(before_function, operands)))


def replace_in_os(name: str, wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
    function = getattr(os, name, None)
    if function is not None:
        setattr(os, name, _disguised(wrap(function), function))


def _call_on(operand: _Operand, arguments: Tuple[Any, ...], options: Dict[str, Any]) -> Optional[FileCall]:
    has_position = operand.position < len(arguments)
    path = arguments[operand.position] if has_position else options.get(operand.keyword, ".")
    folder = options.get(f"{operand.keyword}_dir_fd", options.get("dir_fd"))
    if isinstance(path, int) and operand.action in (Action.SCAN, Action.ATTRIBUTES):
        path = _path_of(path)
    elif path is None:
        path = "."
    if not _is_path(path):
        return None
    follows_link = operand.follows_link and options.get("follow_symlinks", True)
    return FileCall(operand.action, _absolute(path, folder), follows_link, operand.may_create)


def _flags_for(mode: str) -> int:
    by_letter = {
        "w": os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
        "a": os.O_WRONLY | os.O_CREAT,
        "x": os.O_WRONLY | os.O_CREAT | os.O_EXCL,
        "+": os.O_WRONLY,
    }
    flags = 0
    for letter in mode:
        flags |= by_letter.get(letter, 0)
    return flags


def _opening(path: str, flags: int) -> FileCall:
    may_create = bool(flags & os.O_CREAT)
    if may_create and flags & os.O_EXCL:
        return FileCall(Action.CREATE, path, follows_link=False)
    if flags & os.O_TRUNC:
        return FileCall(Action.OVERWRITE, path, may_create=may_create)
    if flags & (os.O_WRONLY | os.O_RDWR) or may_create:
        return FileCall(Action.WRITE, path, may_create=may_create)
    return FileCall(Action.READ, path)


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


def _absolute(path: Any, folder: Optional[int] = None) -> str:
    name = os.fsdecode(path)
    if os.path.isabs(name):
        return name
    start = os.sep
    if folder is not None:
        start = _path_of(folder) or start
    else:
        with contextlib.suppress(FileNotFoundError):  # the script may have removed its working directory
            start = os.getcwd()
    return os.path.join(start, name)


def _path_of(descriptor: int) -> Optional[str]:
    """None where the system cannot tell, or where the descriptor is no file's."""
    try:
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(descriptor, _F_GETPATH, bytes(1024)).rstrip(b"\0"))
        target = os.readlink(f"/proc/self/fd/{descriptor}")
    except (OSError, ValueError):
        return None
    return target if os.path.isabs(target) else None


def _preceded(before: Callable[..., None], function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        before(*arguments, **options)
        return function(*arguments, **options)

    return call


class _LikeBuiltIn(functools.partial):  # type: ignore[type-arg]
    """Like a built-in function, it never becomes a method, and is pickled by name."""

    def __get__(self, *_: Any) -> Any:
        return self

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def _disguised(replacement: Callable[..., Any], function: Any) -> Any:
    disguised: Any = functools.update_wrapper(_LikeBuiltIn(replacement), function)
    disguised.__module__ = "io" if function is io.open else "os"
    for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if function in functions:
            functions.add(disguised)
    return disguised
