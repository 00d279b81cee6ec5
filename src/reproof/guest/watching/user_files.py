"""The user's files that this process has loaded, each with its sites."""

from typing import Dict, List, NamedTuple, Optional

from reproof.guest.watching.owners import Owners
from reproof.protocol.sites import MarkedFile, Site


class LoadedFile(NamedTuple):
    marked: MarkedFile
    source: bytes


loaded: Dict[str, LoadedFile] = {}  # by path
owners: Optional[Owners] = None  # None where nothing is marked


def is_marked(path: str) -> bool:
    return path in loaded


def is_the_packages(path: str) -> bool:
    return owners is not None and not is_marked(path) and owners.is_the_packages(path)


def sites_at(path: str, line: int) -> List[Site]:
    return [site for site in loaded[path].marked.sites if site.covers(line)] if path in loaded else []
