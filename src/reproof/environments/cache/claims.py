"""Names that say which process is using something in the cache, even where several machines share it."""

import functools
import os
import re
import time
import zlib
from pathlib import Path

# A process on another machine cannot be looked up, so its claim counts for this many seconds.
_TRUSTED_FOR = 3 * 24 * 3600
_NAME = re.compile(r"(?P<process>\d+)-[0-9a-f]{8}-(?P<machine>[0-9a-f]{8})")


def new_name() -> str:
    return f"{os.getpid()}-{os.urandom(4).hex()}-{_machine()}"


def claims_in(folder: Path) -> list[Path]:
    """The files and folders there that have a claim's name, whether or not their process still runs."""
    return [path for path in folder.glob("*") if _NAME.fullmatch(path.name)]


def live_claims_in(folder: Path) -> list[Path]:
    return [claim for claim in claims_in(folder) if is_live(claim)]


def is_live(claim: Path) -> bool:
    import psutil

    parts = _NAME.fullmatch(claim.name)
    if parts and parts["machine"] == _machine():
        return psutil.pid_exists(int(parts["process"]))
    try:
        return time.time() - claim.stat().st_mtime < _TRUSTED_FOR
    except FileNotFoundError:
        return False


@functools.cache
def _machine() -> str:
    """Containers can share a host's name and still number their processes apart, so the namespace counts too."""
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    namespace_link = Path("/proc/self/ns/pid")
    namespace = namespace_link.readlink() if namespace_link.is_symlink() else None
    checksum = zlib.crc32(os.fsencode(f"{host} {namespace}"))
    return f"{checksum:08x}"
