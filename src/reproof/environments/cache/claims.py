"""Names that say which process is using something in the cache, even where several machines share it."""

import functools
import os
import time
import zlib
from pathlib import Path

_TRUSTED_FOR = 3 * 24 * 3600  # seconds. Another machine's process cannot be looked up, so its claim counts this long


def new_name() -> str:
    return f"{os.getpid()}-{os.urandom(4).hex()}-{_machine()}"


def is_live(claim: Path) -> bool:
    import psutil

    process, _, machine = [*claim.name.split("-"), _machine(), _machine()][:3]  # 0.1.0 named no machine
    if machine == _machine() and process.isdecimal():
        return psutil.pid_exists(int(process))
    try:
        return time.time() - claim.stat().st_mtime < _TRUSTED_FOR
    except FileNotFoundError:
        return False


@functools.cache
def _machine() -> str:
    """Containers can share a host's name and still number their processes apart."""
    name = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    numbering = Path("/proc/self/ns/pid")
    return f"{zlib.crc32(os.fsencode(f'{name} {numbering.is_symlink() and numbering.readlink()}')):08x}"
