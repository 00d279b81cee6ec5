"""Writes all that a run prints into the journal, each piece with the statement that printed it.

The harness gets both standard streams through one pipe. So the main process points its standard output at a file,
which then holds what compiled code and other programs print. What Python itself writes still goes to the pipe.
"""

import atexit
import contextlib
import os
import re
import sys
import threading
from typing import Any, Callable, List, Optional, Set, Tuple

from reproof.guest import report
from reproof.guest.values.recording.print_sites import PrintSites, Speaker
from reproof.guest.watching.hooks import after_import
from reproof.guest.watching.measuring import Work, follow
from reproof.protocol import codec, events
from reproof.protocol.job import Job
from reproof.protocol.measures import JOURNAL_FILE, NATIVE_FILE, NATIVE_HEADER, Measures, PrintSite, Written

Identity = Tuple[int, int]  # of an open file: its device and its inode

_LOG_FILE = "log-identity.txt"  # by which a child Python knows the harness's pipe
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_MOST_BYTES = 2**30  # that one process adds to the journal
_REDRAWING = re.compile(r"\r(?!\n)|\x08|\x1b\[\d*[AK]")  # as a progress bar does


class Journal(Work):
    def __init__(self, job: Job) -> None:
        self.sites = PrintSites(job.target.path)
        self.listeners: List[Callable[[PrintSite], None]] = []  # each hears of the results that the main thread prints
        self._is_script = job.target.is_script
        self._main_process = os.getpid() if report.is_open() else None
        self._main_thread = threading.get_ident()
        self._is_working = False
        self._redrawing: Set[str] = set()  # the writers whose present line is a progress bar
        self._known_sites: Set[str] = set()
        self._size = 0
        self._journal = os.open(os.path.join(job.folder, JOURNAL_FILE), _APPEND)
        self._native = os.open(os.path.join(job.folder, NATIVE_FILE), _APPEND)
        self._native_identity = _identity(self._native)
        self._log_identity: Optional[Identity] = None
        self._log: Optional[int] = None  # a descriptor of the pipe, where standard output no longer is one
        self._native_size = 0
        if report.is_open():
            self._take_standard_output(job)
        else:
            self._find_log(job)

    def install(self) -> None:
        follow(self)
        for stream, descriptor in ((sys.stdout, 1), (sys.stderr, 2)):
            with contextlib.suppress(AttributeError):  # a child may have been started without the stream
                self._watch(stream, descriptor)

    def is_main_thread(self) -> bool:
        return os.getpid() == self._main_process and threading.get_ident() == self._main_thread

    def start(self) -> None:
        self._note_native_output()
        self._is_working = True

    def stop(self) -> None:
        self._note_native_output()
        self._is_working = False

    def done(self) -> None:
        """What a script prints as it exits is its own too. After a test, only pytest prints."""
        self._is_working = self._is_script
        if not self._is_script:
            atexit.register(self._note_native_output)

    def _take_standard_output(self, job: Job) -> None:
        os.write(self._native, NATIVE_HEADER)
        self._log_identity = _identity(1)
        with open(os.path.join(job.folder, _LOG_FILE), "w") as file:
            file.write(codec.write(self._log_identity))
        # A debugger needs the terminal. Under Wine, a Python whose standard output is a file cannot start.
        if not job.extras.debugger and sys.platform != "win32":
            sys.stdout.flush()
            self._log = os.dup(1)
            os.dup2(self._native, 1)

    def _find_log(self, job: Job) -> None:
        with open(os.path.join(job.folder, _LOG_FILE)) as file:
            self._log_identity = codec.read(file.read(), tuple)
        if _identity(2) == self._log_identity:
            self._log = os.dup(2)

    def _watch(self, stream: Any, descriptor: int) -> None:
        """The stream stays the object that it was, so that a compiler and `isinstance` see no change."""
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(write_through=True)
        else:  # Python 3.6
            stream.__init__(stream.buffer, stream.encoding, stream.errors, write_through=True)
        buffer = stream.buffer
        plain_write = buffer.write

        def write(data: Any) -> Any:
            return self._write(plain_write, descriptor, data)

        def hide_from_compiler(dynamo: Any) -> None:
            """A compiled function that prints would otherwise have torch look at each function that `write` calls."""
            buffer.write = dynamo.disable(write)

        buffer.write = write
        after_import("torch._dynamo", hide_from_compiler)
        atexit.register(vars(buffer).pop, "write", None)  # this module is torn down before the last output

    def _write(self, write: Callable[[Any], Any], descriptor: int, data: Any) -> Any:
        target = _identity(descriptor)
        if target == self._log_identity:
            written = write(data)
        elif target == self._native_identity and self._log is not None and _identity(self._log) == self._log_identity:
            written = _write_all(self._log, bytes(data))
        else:  # the script has pointed the stream somewhere else
            return write(data)
        self._record(bytes(data)[:written].decode("utf-8", "backslashreplace"), is_error_stream=descriptor == 2)
        return written

    def _record(self, text: str, is_error_stream: bool) -> None:
        speaker, site = self.sites.now()
        is_main_thread = self.is_main_thread()
        is_pytest = site is None and is_main_thread and not self._is_script
        if not text or speaker is Speaker.DEBUGGER or is_pytest:
            return
        writer = "" if is_main_thread else f"{os.getpid()} {threading.get_ident()}"
        is_other_thread = not is_main_thread and os.getpid() == self._main_process
        is_working = self._is_working or is_other_thread  # it goes on while the main thread imports
        is_result = is_working
        if speaker is not Speaker.USER and (is_error_stream or self._is_progress_bar(text, writer)):
            is_result = False
        if site and site.key not in self._known_sites:
            self._append(site)
            self._known_sites.add(site.key)
        self._native_size = os.fstat(self._native).st_size
        site_key = site.key if site else ""
        self._append(list(Written(text, site_key, writer, is_error_stream, is_result, is_working, self._native_size)))
        if site and is_result and is_main_thread:
            for listener in self.listeners:
                listener(site)

    def _is_progress_bar(self, text: str, writer: str) -> bool:
        """From the first write that redraws a line to the end of that line."""
        if _REDRAWING.search(text):
            self._redrawing.add(writer)
        is_redrawing = writer in self._redrawing
        if text.endswith("\n"):
            self._redrawing.discard(writer)
        return is_redrawing

    def _note_native_output(self) -> None:
        """An empty entry tells the harness whether the native output before it is a result."""
        size = os.fstat(self._native).st_size
        if size != self._native_size and self.is_main_thread():
            self._native_size = size
            self._append(list(Written("", "", "", False, False, self._is_working, size)))

    def _append(self, entry: object) -> None:
        if self._size > _MOST_BYTES:
            return
        line = (codec.write(entry) + "\n").encode()
        os.write(self._journal, line)  # one write, which no other process splits
        self._size += len(line)
        if self._size > _MOST_BYTES:
            report.send(events.Measured(Measures(is_cut=True)))


_journal: Optional[Journal] = None


def journal_for(job: Job) -> Journal:
    """A process has one journal, however many signatures ask for it."""
    global _journal
    if _journal is None:
        _journal = Journal(job)
        _journal.install()
    return _journal


def _identity(descriptor: int) -> Optional[Identity]:
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _write_all(descriptor: int, data: bytes) -> int:
    written = 0
    while written < len(data):
        written += os.write(descriptor, data[written:])
    return written
