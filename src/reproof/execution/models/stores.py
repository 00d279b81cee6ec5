"""The two stores of downloaded models. A run gets a private mirror of both, and we take over what it has downloaded."""

import contextlib
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from reproof.environments.cache.store import Cache, digest
from reproof.execution.confinement.folders import first_entries, remove
from reproof.execution.models.hub_cache import CachedRepository
from reproof.guest.confinement import links
from reproof.progress import Progress

HUGGING_FACE = "huggingface"
_OF_THE_REPROS = ".repros"  # in the shared store, the folder with each repro's own
_TORCH_CHECKPOINTS = "torch/hub/checkpoints"
_HASH_IN_NAME = re.compile(r"-([0-9a-f]{8,})\.")  # torch.hub's convention, as in resnet18-f37072fd.pth
_UNFINISHED = (".lock", ".incomplete", ".partial")


class ModelStores(NamedTuple):
    shared: Path  # has only files that are known to be the hubs' own
    own: Path  # has this one repro's other downloads
    is_edited: bool  # the code that runs is our edit of the repro, so it adds nothing to the repro's own store

    @classmethod
    def of(cls, cache: Cache, repro: Path, is_edited: bool) -> "ModelStores":
        shared = cache.folder("models").resolve()
        content = repro.read_bytes() if repro.is_file() else b""
        return cls(shared, shared / _OF_THE_REPROS / digest(repro, content), is_edited)

    def lay_out(self, folder: Path) -> bool:
        """Makes a run's mirror, and tells whether there are any models."""
        folder.mkdir()
        _merge([store for store in (self.shared, self.own) if store.is_dir()], folder)
        return any(path.is_dir() for path in folder.iterdir())

    def take_downloads(self, folder: Path, token: str | None) -> None:
        """`folder` is the mirror that a run has used."""
        if folder.is_symlink():
            return
        for repository in _real_folders(folder / HUGGING_FACE, "*--*"):
            if self._share_repository(repository, token):
                remove(repository)
        if not _real_folders(folder / HUGGING_FACE, "*--*"):  # so nothing links to huggingface_hub 2.8's blob store
            for blobs in _real_folders(folder / HUGGING_FACE, "blobs"):
                remove(blobs)
        for checkpoints in _real_folders(folder, _TORCH_CHECKPOINTS):
            for file in filter(_has_the_hash_in_its_name, list(checkpoints.iterdir())):
                _move_if_new(file, self.shared / _TORCH_CHECKPOINTS / file.name)
        if not self.is_edited:
            self._keep_for_the_repro(folder)

    def copy_named_models(self, users_cache: Path, repro_text: str, progress: Progress) -> None:
        """So a gated model, or any model offline, can be used."""
        for theirs in map(CachedRepository, users_cache.glob("*--*")):
            if re.search(rf"(?<![\w/.-]){re.escape(theirs.name)}(?![\w/.-])", repro_text):
                with contextlib.suppress(OSError):  # it cannot be read, so the run downloads it
                    _copy(theirs, CachedRepository(self.shared / HUGGING_FACE / theirs.folder.name), progress)

    def _share_repository(self, folder: Path, token: str | None) -> bool:
        """False where the hub could not be asked."""
        left_by_run = CachedRepository(folder)
        shared = CachedRepository(self.shared / HUGGING_FACE / folder.name)
        parts = ("snapshots", ".no_exist")
        has_every_file = all(shared.has(file, part) for part in parts for file in left_by_run.files(part))
        if has_every_file and left_by_run.branches().items() <= shared.branches().items():
            return shared.folder.exists()
        try:
            from reproof.execution.models import vouching
        except ImportError:  # plain pytest may run without our libraries
            return False
        try:
            vouching.share(left_by_run, shared, token)
        except vouching.HubSilent:
            return False
        return True

    def _keep_for_the_repro(self, folder: Path) -> None:
        """Only new files are kept. A change to a file that was there ends with the run."""
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                name = path.relative_to(folder)
                if _is_new_download(path) and not os.path.lexists(self.shared / name):
                    destination = self.own / name
                    if destination.parent.resolve() == destination.parent:  # an earlier run may have left a link
                        _move_if_new(path, destination)


def _merge(stores: list[Path], folder: Path) -> None:
    """Links to the stores' entries. Where both have a file, the first counts."""
    entries: dict[str, list[Path]] = {}
    for store in stores:
        for entry in first_entries(store, sys.maxsize):
            if entry.name != _OF_THE_REPROS:
                entries.setdefault(entry.name, []).append(Path(entry))
    for name, originals in entries.items():
        folders = [path for path in originals if path.is_dir() and not path.is_symlink()]
        if len(folders) > 1 or (folders and sys.platform == "win32"):
            (folder / name).mkdir()
            _merge(folders, folder / name)
        elif sys.platform == "win32":  # where links need a privilege. The guard copies it before a write
            from reproof.environments.cache.copies import link_or_copy

            link_or_copy(str(originals[0].resolve()), str(folder / name))
        elif originals[0].is_symlink():
            (folder / name).symlink_to(originals[0].readlink())
        else:
            links.link_to(str(originals[0]), str(folder / name))


def _copy(theirs: CachedRepository, ours: CachedRepository, progress: Progress) -> None:
    new_files = [file for file in theirs.files() if not ours.has(file)]
    if not new_files:
        return
    progress(f"copying {theirs.name} from your Hugging Face cache")
    for file in new_files:
        blob_name = file.path.readlink().name if file.path.is_symlink() else digest(file.commit, file.name)
        ours.add(file, blob_name)
    for file in theirs.files(".no_exist"):
        ours.add_missing(file)
    for branch, commit in theirs.branches().items():
        ours.set_branch(branch, commit)


def _real_folders(top: Path, pattern: str) -> list[Path]:
    """Those that the run has made or changed. The others are still behind links."""
    return [path for path in top.glob(pattern) if path.is_dir() and path.resolve() == path]


def _has_the_hash_in_its_name(path: Path) -> bool:
    start = _HASH_IN_NAME.search(path.name)
    if not start or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().startswith(start[1])


def _is_new_download(path: Path) -> bool:
    if path.is_symlink():
        return links.original_of(str(path)) is None
    return path.is_file() and not path.name.endswith(_UNFINISHED)


def _move_if_new(path: Path, destination: Path) -> None:
    if os.path.lexists(destination):
        return
    draft = destination.with_name(f".{os.urandom(6).hex()}.incomplete")
    with contextlib.suppress(OSError):  # the next run downloads it again
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, draft)
        draft.replace(destination)
