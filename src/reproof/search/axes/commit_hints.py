"""A search of commits begins among those that change a file which the repro loaded, or which builds the project."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from reproof.environments.checkout import git, trees
from reproof.environments.checkout.git import Commit
from reproof.repro.experiment import Experiment
from reproof.search.axis import Hints
from reproof.search.probe import Probe

_BUILD_FILE = re.compile(r"setup\.(py|cfg)|pyproject\.toml|MANIFEST\.in|require\w*\.txt")
# With these, `git log` gives for each commit a \x01, its hash, and the names of its files, each after a \0.
_NAMES_ONLY = ("--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z", "--format=%x01%H")


class CommitHints(Hints):
    def __init__(self, experiment: Experiment, clone: Path) -> None:
        super().__init__(needs_loaded_files=True)
        self.package = experiment.package  # where the repro names none, the first build of the checkout tells
        self._experiment = experiment
        self._clone = clone
        self._project = PurePosixPath((experiment.own_code.checkout or clone).relative_to(clone))
        self._changed_files: dict[str, list[str] | None] = {}  # by commit, from the repository's top. None if unknown
        self._loaded: set[str] = set()
        self._suspects: set[str] | None = None

    def likely(self) -> set[str]:
        return self._suspects or set()

    def shortlist(self) -> set[str] | None:
        return self._suspects

    def note(self, probe: Probe) -> None:
        self._loaded.update(probe.loaded)
        self._update_suspects()

    def changed_files(self, commit: str) -> list[str] | None:
        return self._changed_files.get(commit)

    def add(self, line: Sequence[Commit]) -> None:
        log = git.git(self._clone, "log", "--first-parent", "-m", *_NAMES_ONLY, f"{line[0].sha}..{line[-1].sha}", "--")
        for entry in log.split("\x01")[1:]:
            sha, _, names = entry.partition("\0")
            self._changed_files[sha] = [name for name in names.lstrip("\n").split("\0") if name]
        for commit in line:
            self._changed_files.setdefault(commit.sha, None)
        self._update_suspects()

    def _update_suspects(self) -> None:
        if not self._loaded:
            return
        # A submodule changes as one entry, which is the folder of the files that were loaded from it.
        loaded = self._loaded | {path.rpartition("/")[0] for path in self._loaded}
        all_changed = {name for names in self._changed_files.values() for name in names or ()}
        important = {name for name in all_changed if _ends_with_one_of(name, loaded) or self._is_built_from(name)}
        self._suspects = {
            sha for sha, names in self._changed_files.items() if names is None or not important.isdisjoint(names)
        }

    def _is_built_from(self, name: str) -> bool:
        own_code = self._experiment.own_code
        path = PurePosixPath(name)
        if not own_code.application and path.parent == self._project and _BUILD_FILE.fullmatch(path.name):
            return True
        is_compiled = bool(own_code.build_command) or self.package in self._experiment.spec.allowance.builds
        return is_compiled and trees.is_native(name)


def _ends_with_one_of(name: str, loaded: set[str]) -> bool:
    """A loaded file is known by its path in the wheel, which is the end of its path in the repository."""
    parts = name.split("/")
    return any("/".join(parts[start:]) in loaded for start in range(len(parts)))
