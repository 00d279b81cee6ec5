"""Names the signal that a process died of, also on Windows, which has none."""

import re
import signal
from typing import Optional

# Windows ends a process with the status of its unhandled exception.
_STATUSES = {
    0xC0000005: ("SIGSEGV", "access violation|page fault"),
    0xC00000FD: ("SIGSEGV", "stack overflow"),
    0xC0000006: ("SIGBUS", "page error"),
    0xC000001D: ("SIGILL", "code 0xc000001d|illegal instruction"),
    0xC0000094: ("SIGFPE", "int divide by zero|division by zero"),
    0xC0000374: ("SIGABRT", "code 0xc0000374"),  # a corrupt heap, for which glibc aborts
    0xC0000409: ("SIGABRT", "code 0xc0000409"),  # abort()
}
_RAISED = {
    "Segmentation fault": "SIGSEGV",
    "Bus error": "SIGBUS",
    "Aborted": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
}
RAISED_CODE = 3  # with which the C runtime exits after raise() or abort()


def signal_of(returncode: int) -> str:
    """The name of the signal behind a negative return code."""
    try:
        return signal.Signals(-returncode).name
    except ValueError:
        return f"signal {-returncode}"


def crash_in(dump: str) -> Optional[str]:
    """The signal of the first process that faulthandler saw crash."""
    fatal = re.search(r"^Fatal Python error: (.*?)\r?$", dump, re.MULTILINE)
    return _RAISED.get(fatal.group(1), "SIGABRT") if fatal else None


def signal_behind(returncode: int, last_words: str, windows: bool) -> Optional[str]:
    """`last_words` are faulthandler's and Wine's.

    Wine passes on only a status's last byte, which a plain exit could give too, and faulthandler also reports
    exceptions that are then handled. So it takes both.
    """
    if not windows:
        return signal_of(returncode) if returncode < 0 else None
    fatal = re.findall(r"^Fatal Python error: (.*?)\r?$", last_words, re.MULTILINE)
    if fatal and returncode in (RAISED_CODE, 0xC0000409, 0x09):
        return _RAISED.get(fatal[-1], "SIGABRT")
    for status, (name, words) in _STATUSES.items():
        said = re.search(f"(Windows fatal exception:|wine: Unhandled|wine: unhandled) ({words})", last_words)
        if returncode % 2**32 == status or (said and returncode == status % 256):
            return name
    return signal_of(returncode) if returncode < 0 else None
