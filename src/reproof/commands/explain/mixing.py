"""Finds the files and hunks of a good release that are enough to mend a bad one, by running mixtures of the two."""

import filecmp
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reproof.environments.cache.copies import Copy, Installed
from reproof.environments.checkout import hunks
from reproof.environments.checkout.hunks import Hunk
from reproof.environments.checkout.trees import is_compiled
from reproof.protocol.events import Coverage
from reproof.search.delta_debugging import find_group, minimise

_MANY = 12  # files in use that have changed, above which they rarely work when swapped whole
_MOST_SPLITS = 100  # runs for one search among parts that break each other
_AROUND_A_DELETION = 2  # lines on each side, one of which must have run

# Runs the repro on the copy, given words for what was swapped. True if the bug is gone, False if it is there, and None
# if something else broke.
Mends = Callable[[str], bool | None]


class FileHunk(NamedTuple):
    path: str
    hunk: Hunk


@dataclass(frozen=True)
class Mend:
    """Some of the good release's changes."""

    whole_files: Sequence[str] = ()
    hunks: Sequence[FileHunk] = ()

    @property
    def files(self) -> list[str]:
        return sorted({*self.whole_files, *(path for path, _ in self.hunks)})


class ReleaseMixer:
    """Keeps a private copy of the bad release, with some changes of the good one in it."""

    def __init__(self, package: str, bad: Installed, good: Installed, copy: Copy) -> None:
        self._bad = bad
        self._good = good
        self._copy = copy
        self._swapped: dict[str, Installed | bytes | None] = {}
        self._hunks: dict[str, list[FileHunk]] = {}
        self.changed_files = self._without_bundled_libraries(_changed_files(package, bad, good))

    def hunks_of(self, path: str) -> list[FileHunk]:
        if path not in self._hunks:
            between = hunks.between(_lines(self._bad, path) or [], _lines(self._good, path) or [])
            self._hunks[path] = [FileHunk(path, hunk) for hunk in between]
        return self._hunks[path]

    def is_binary(self, path: str) -> bool:
        return (self._good.site / path).exists() and _lines(self._good, path) is None

    def is_text_on_both_sides(self, path: str) -> bool:
        return _lines(self._bad, path) is not None and _lines(self._good, path) is not None

    def apply(self, mend: Mend) -> None:
        """All other files go back to what the bad release has."""
        wanted: dict[str, Installed | bytes | None] = dict.fromkeys(mend.whole_files, self._good)
        wanted |= {path: "".join(lines).encode() for path, lines in self._edited_files(mend).items()}
        for path in self._swapped.keys() | wanted.keys():
            content = wanted.get(path, self._bad)
            if content != self._swapped.get(path, self._bad):
                self._copy.put(path, _read(content, path) if isinstance(content, Installed) else content)
        self._swapped = wanted

    def diff(self, mend: Mend) -> str:
        """Empty where one of the files is not text."""
        if any(map(self.is_binary, mend.whole_files)):
            return ""
        texts = {path: _lines(self._good, path) for path in mend.whole_files} | self._edited_files(mend)
        return "".join(hunks.unified(path, _lines(self._bad, path), texts[path]) for path in sorted(texts))

    def _edited_files(self, mend: Mend) -> dict[str, list[str]]:
        chosen: dict[str, list[Hunk]] = {}
        for path, hunk in mend.hunks:
            chosen.setdefault(path, []).append(hunk)
        return {path: hunks.mix(_lines(self._bad, path) or [], its_hunks) for path, its_hunks in chosen.items()}

    def _without_bundled_libraries(self, changed: list[str]) -> list[str]:
        """They get a new name with each build. The new ones go on the copy, where they lie idle until linked to."""
        others = []
        for path in changed:
            is_bundled = is_compiled(path) and "libs/" in path and ".cpython-" not in path
            is_on_both_sides = (self._bad.site / path).exists() and (self._good.site / path).exists()
            if not is_bundled or is_on_both_sides:
                others.append(path)
            elif (self._good.site / path).is_file():
                self._copy.put(path, _read(self._good, path))
        return others


@dataclass(frozen=True)
class MendSearch:
    mixer: ReleaseMixer
    mends: Mends
    coverage: Mapping[str, Coverage]  # of the good release's changed files
    in_traceback: set[str]  # the changed files that the bad release's failure went through

    def smallest(self) -> Mend | None:
        """None where even all of the changed files are not enough."""
        changed = self.mixer.changed_files
        used = sorted((path for path in changed if path in self.coverage or path in self.in_traceback), key=is_compiled)
        touched = [path for path in used if is_compiled(path) or self._hunks_that_ran([path])]
        at_work = [path for path in used if self._hunks_that_ran([path], after_imports=True)]
        compiled = list(filter(is_compiled, touched))

        files = self._first_that_mends([path for path in touched if path in self.in_traceback], at_work)
        if files is None and len(touched) > _MANY:
            files = find_group(at_work + compiled, self._mends_with_files, _MOST_SPLITS)
            lone_hunks = None if files else self._among_hunks_alone(at_work)
            if lone_hunks:
                return lone_hunks
        if files is None:
            files = self._first_that_mends([path for path in touched if path not in compiled], touched, used, changed)
        if files is None:
            return None
        return self._smallest_within(sorted(minimise(files, self._mends_with_files)))

    def _first_that_mends(self, *guesses: list[str]) -> list[str] | None:
        distinct = dict.fromkeys(tuple(guess) for guess in guesses if guess)
        return next((list(guess) for guess in distinct if self._mends_with_files(guess)), None)

    def _among_hunks_alone(self, paths: list[str]) -> Mend | None:
        """For files that break the bad release when they are swapped whole."""
        group = find_group(self._hunks_that_ran(paths, after_imports=True), self._mends_with_hunks, _MOST_SPLITS)
        return Mend(hunks=minimise(group, self._mends_with_hunks)) if group else None

    def _smallest_within(self, files: list[str]) -> Mend:
        """The search stops at whole files where one of them is not text."""
        if any(map(self.mixer.is_binary, files)):
            return Mend(files)
        edited = list(filter(self.mixer.is_text_on_both_sides, files))
        whole = [path for path in files if path not in edited]  # added or deleted
        if whole and self._mends_with_hunks([], whole):
            return Mend(whole)
        all_hunks = [hunk for path in edited for hunk in self.mixer.hunks_of(path)]
        guesses = [self._hunks_that_ran(edited, after_imports=True), self._hunks_that_ran(edited)]
        return Mend(whole, minimise(all_hunks, lambda chosen: self._mends_with_hunks(chosen, whole), guesses))

    def _hunks_that_ran(self, paths: list[str], after_imports: bool = False) -> list[FileHunk]:
        chosen = []
        for path in paths:
            if path in self.coverage:
                lines = self.coverage[path].after_imports if after_imports else self.coverage[path].lines
                chosen += [part for part in self.mixer.hunks_of(path) if not lines.isdisjoint(_new_lines(part.hunk))]
        return chosen

    def _mends_with_files(self, paths: Sequence[str]) -> bool | None:
        self.mixer.apply(Mend(paths))
        return self.mends(paths[0] if len(paths) == 1 else f"{len(paths)} files")

    def _mends_with_hunks(self, chosen: Sequence[FileHunk], whole_files: Sequence[str] = ()) -> bool | None:
        self.mixer.apply(Mend(whole_files, chosen))
        return self.mends("1 hunk" if len(chosen) == 1 else f"{len(chosen)} hunks")


def _changed_files(package: str, bad: Installed, good: Installed) -> list[str]:
    of_the_bad = set(bad.files_of(package))
    of_the_good = set(good.files_of(package))
    same = {path for path in of_the_bad & of_the_good if filecmp.cmp(bad.site / path, good.site / path, shallow=False)}
    return sorted(path for path in (of_the_bad | of_the_good) - same if not path.endswith(".pyc"))


def _new_lines(hunk: Hunk) -> range:
    """Their numbers in the good release. For a hunk that only deletes, those of the lines around it."""
    first = hunk.new_start + 1
    if hunk.new:
        return range(first, first + len(hunk.new))
    return range(first - _AROUND_A_DELETION, first + _AROUND_A_DELETION + 1)


def _read(install: Installed, path: str) -> bytes | None:
    file = install.site / path
    return file.read_bytes() if file.is_file() else None


def _lines(install: Installed, path: str) -> list[str] | None:
    """None for a file that is missing or is not text."""
    content = None if is_compiled(path) else _read(install, path)
    if content is None or b"\0" in content:
        return None
    try:
        return hunks.lines_of(content.decode())
    except UnicodeError:
        return None
