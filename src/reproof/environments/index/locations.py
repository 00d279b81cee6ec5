"""An index or a folder of wheels is named by a URL or by a path."""

import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit


def local_path(location: str) -> Path | None:
    """None where the location is not on this machine."""
    if location.startswith("file:"):
        path = unquote(urlsplit(location).path)
        return Path(path.removeprefix("/") if sys.platform == "win32" else path)
    if "://" in location:
        return None
    return Path(location).expanduser().absolute()


def as_url(location: str) -> str:
    path = local_path(location)
    return path.as_uri() if path else location


def is_same_place(one: str, other: str) -> bool:
    """Whether two locations differ only in their credentials or spelling."""
    return _place(one) == _place(other)


def stamp(file: Path) -> tuple[int, int]:
    """It changes when the file does."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _place(location: str) -> tuple[str, str]:
    parts = urlsplit(as_url(location))
    host = parts.netloc.rpartition("@")[2].lower()
    return host, parts.path.rstrip("/")
