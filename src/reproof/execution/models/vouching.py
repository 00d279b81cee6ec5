"""Asks the hub whether the files that a run has left are the hub's own. Only those are shared with other repros."""

import hashlib
import os
from pathlib import Path

from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import RemoteEntryNotFoundError

from reproof.execution.models.hub_cache import COMMIT, CachedRepository, HubFile


class HubSilent(Exception):
    """The hub did not answer, or not to us."""


def share(left_by_run: CachedRepository, shared: CachedRepository, token: str | None) -> None:
    """A file that the run has made up or changed is left behind."""
    hub = _Hub(left_by_run, token)
    for file in left_by_run.files():
        if COMMIT.fullmatch(file.commit) and not shared.has(file):
            facts = hub.facts_about(file.name, file.commit)
            if facts and facts.etag and facts.etag == _hash_like(facts.etag, file.path):
                shared.add(file, facts.etag)
    for file in left_by_run.files(".no_exist"):
        is_new = COMMIT.fullmatch(file.commit) and not shared.has(file, ".no_exist")
        if is_new and hub.facts_about(file.name, file.commit) is None:
            shared.add_missing(file)
    for branch, commit in left_by_run.branches().items():
        sample = _any_file_of(shared, commit)
        if sample and shared.branches().get(branch) != commit:
            facts = hub.facts_about(sample.name, branch)
            if facts and facts.commit_hash == commit:
                shared.set_branch(branch, commit)


class _Hub:
    """The one that the user's own settings name, whichever the run has used."""

    def __init__(self, repository: CachedRepository, token: str | None) -> None:
        self._repository = repository
        self._token = token

    def facts_about(self, name: str, revision: str) -> HfFileMetadata | None:
        """None where the revision has no such file."""
        endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
        repository = self._repository
        try:
            url = hf_hub_url(repository.name, name, repo_type=repository.kind, revision=revision, endpoint=endpoint)
            return get_hf_file_metadata(url, token=self._token or False, endpoint=endpoint)
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the library passes on the errors of whichever HTTP client it uses
            raise HubSilent from error


def _any_file_of(repository: CachedRepository, commit: str) -> HubFile | None:
    return next((file for file in repository.files() if file.commit == commit), None)


def _hash_like(etag: str, path: Path) -> str:
    """The hub names a small file as git does, and a large one by its SHA-256."""
    if COMMIT.fullmatch(etag):
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    else:
        start = hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest()
