"""The folder that becomes the root of an isolated run's file system. The keeper mounts the readable paths in it."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from reproof.execution.confinement.withholding import Grants

_MOST_LINKS = 40
_STREAMS = {"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}


def make_root(control: Path, paths: Iterable[Path], has_own_network: bool) -> Path:
    """It has the links on the way to each of the paths, such as /lib, which leads to /usr/lib."""
    root = Path(tempfile.mkdtemp(dir=control))
    for folder in ("tmp", "var/tmp", "dev", "etc"):
        (root / folder).mkdir(parents=True)
    for name, target in _STREAMS.items():
        (root / "dev" / name).symlink_to(target)
    for link in {link for path in paths for link in _links_on_the_way(str(path))}:
        copy = Path(f"{root}{link}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(Path(link).readlink())
    if has_own_network:  # gloo looks up the machine's own name
        names = f"localhost {os.uname().nodename}"
        (root / "etc/hosts").write_text(f"127.0.0.1 {names}\n::1 localhost\n::ffff:127.0.0.1 localhost\n")
    return root


def add_partial_folders(root: Path, grants: Grants) -> None:
    """Their other entries are mounted in them."""
    for folder in grants.in_part:
        Path(f"{root}{folder}").mkdir(parents=True, exist_ok=True)
    for link in grants.links:
        copy = Path(f"{root}{link}")
        if not copy.is_symlink():
            copy.symlink_to(link.readlink())


def _links_on_the_way(path: str, depth: int = 0) -> list[str]:
    """Each has only real folders above it."""
    links = []
    if depth > _MOST_LINKS or os.path.realpath(path) == path:
        return []
    for step in (Path(path), *Path(path).parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            links += [str(link), *_links_on_the_way(str(link.parent / link.readlink()), depth + 1)]
    return links
