"""Windows's way to end a process with all that it has started, orphans included. The keeper uses it."""

import ctypes
import struct
import time
from typing import Any

SUSPENDED = 0x4  # the creation flag of a process that is to be put in a job
_ACCOUNTING = 1  # a class of a job's information
_LIMITS = 9
_KILL_ON_CLOSE = 0x2000
_CONTROL = 0x0901  # the rights to set a process's quota, to resume it and to end it
_PATIENCE = 10  # seconds for the processes to go


class JobObject:
    """Its processes also end when this one does, however that comes about."""

    def __init__(self, suspended_pid: int) -> None:
        """Takes in the process before it can start another, and lets it run."""
        windows: Any = ctypes  # has these members only there
        kernel = windows.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        kernel.OpenProcess.restype = ctypes.c_void_p
        self._kernel = kernel
        self._job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        process = ctypes.c_void_p(kernel.OpenProcess(_CONTROL, False, suspended_pid))
        limits = struct.pack("2qI2NINII6Q4N", 0, 0, _KILL_ON_CLOSE, *[0] * 16)
        if not (
            kernel.SetInformationJobObject(self._job, _LIMITS, limits, len(limits))
            and kernel.AssignProcessToJobObject(self._job, process)
        ):
            error = windows.WinError(windows.get_last_error())
            kernel.TerminateProcess(process, 1)
            raise error
        windows.WinDLL("ntdll").NtResumeProcess(process)
        kernel.CloseHandle(process)

    def end(self) -> None:
        """Waits, since a file that is still open cannot be removed."""
        self._kernel.TerminateJobObject(self._job, 1)
        counts = ctypes.create_string_buffer(48)
        deadline = time.monotonic() + _PATIENCE
        while self._kernel.QueryInformationJobObject(self._job, _ACCOUNTING, counts, len(counts), None):
            active_processes = struct.unpack("4q4I", counts.raw)[6]
            if active_processes == 0 or time.monotonic() > deadline:
                return
            time.sleep(0.005)
