"""Calls into Linux's C library. A refusal by the kernel is an OSError."""

import ctypes
import os
from typing import Any

AT_FDCWD = -100

_LIBRARY = ctypes.CDLL(None if os.name == "posix" else "msvcrt", use_errno=True)


def call(name: str, *arguments: Any) -> int:
    """Strings are paths, and integers are passed at the width of a register."""
    result: int = getattr(_LIBRARY, name)(*map(_for_c, arguments))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def _for_c(argument: Any) -> Any:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    if isinstance(argument, str):
        return os.fsencode(argument)
    return argument
