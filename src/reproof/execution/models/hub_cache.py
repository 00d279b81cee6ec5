"""One repository's folder in a Hugging Face cache: blobs/ has the contents, and snapshots/ has links to them."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

COMMIT = re.compile(r"[0-9a-f]{40}")


class HubFile(NamedTuple):
    commit: str
    name: str  # in the repository
    path: Path


class CachedRepository(NamedTuple):
    folder: Path  # such as models--org--name

    @property
    def name(self) -> str:
        return self.folder.name.partition("--")[2].replace("--", "/")

    @property
    def kind(self) -> str:
        return self.folder.name.partition("--")[0].removesuffix("s")

    def files(self, part: str = "snapshots") -> Iterator[HubFile]:
        """With the part ".no_exist", the files that the hub is known not to have."""
        for path in _entries_under(self.folder / part):
            commit, *name = path.relative_to(self.folder / part).parts
            if name and path.is_file():
                yield HubFile(commit, "/".join(name), path)

    def branches(self) -> dict[str, str]:
        """The commit of each branch and tag."""
        refs = self.folder / "refs"
        paths = [path for path in _entries_under(refs) if path.is_file()]
        return {path.relative_to(refs).as_posix(): path.read_text("ascii", "replace").strip() for path in paths}

    def has(self, file: HubFile, part: str = "snapshots") -> bool:
        return (self.folder / part / file.commit / file.name).exists()

    def add(self, file: HubFile, blob_name: str) -> None:
        """Takes in a copy of the content itself, wherever the links to it lead."""
        blob = self.folder / "blobs" / blob_name
        if not blob.exists():
            with _replacing(blob) as draft:
                shutil.copyfile(file.path, draft)
        link = self.folder / "snapshots" / file.commit / file.name
        with _replacing(link) as draft:
            try:
                draft.symlink_to(os.path.relpath(blob, link.parent))
            except OSError:  # Windows allows no links to most users
                shutil.copyfile(blob, draft)

    def add_missing(self, file: HubFile) -> None:
        with _replacing(self.folder / ".no_exist" / file.commit / file.name) as draft:
            draft.touch()

    def set_branch(self, branch: str, commit: str) -> None:
        with _replacing(self.folder / "refs" / branch) as draft:
            draft.write_text(commit, encoding="ascii")


def _entries_under(top: Path) -> Iterator[Path]:
    """A link to a folder is not entered, so that only what a run has touched is found in its mirror."""
    if not top.is_symlink():
        for folder, _, names in os.walk(top):
            yield from (Path(folder, name) for name in names)


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Other runs may be reading, so a file appears whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.incomplete")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
