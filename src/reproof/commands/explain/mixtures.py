"""Finds the files and hunks of a good release that are enough to mend a bad one, by running mixtures of the two."""

import filecmp
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from reproof.environments.cache.copies import Copy, Installed
from reproof.environments.checkout import hunks
from reproof.environments.checkout.hunks import Hunk
from reproof.environments.checkout.trees import is_compiled
from reproof.protocol.events import Coverage
from reproof.search.delta_debugging import find_group, minimise

Part = tuple[str, Hunk]
_MANY = 12  # files in use that have changed, above which they rarely work when swapped whole
_SPLITS = 100  # runs for one search among parts that break each other


@dataclass
class Mixtures:
    package: str
    bad: Installed
    good: Installed
    copy: Copy  # starts as a copy of `bad`
    # Runs the repro on the copy: True if the bug is gone, False if it is there, None if something else broke.
    mends: Callable[[str], bool | None]
    _swapped: dict[str, Installed | bytes | None] = field(default_factory=dict)
    _hunks_of: dict[str, list[Hunk]] = field(default_factory=dict)

    def changed_files(self) -> list[str]:
        old, new = set(self.bad.files_of(self.package)), set(self.good.files_of(self.package))
        same = {path for path in old & new if filecmp.cmp(self.bad.site / path, self.good.site / path, shallow=False)}
        return sorted(path for path in (old | new) - same if not path.endswith(".pyc"))

    def smallest(self, ran: Mapping[str, Coverage], in_traceback: set[str]) -> tuple[list[str], str] | None:
        """The files and their diff; None where even all of them are not enough. `ran` is of the good release."""
        changed = self._without_bundled_libraries(self.changed_files())
        used = sorted((path for path in changed if path in ran or path in in_traceback), key=is_compiled)
        touched = [path for path in used if is_compiled(path) or self._parts([path], ran, at_work=False)]
        at_work = [path for path in used if self._parts([path], ran, at_work=True)]

        files = self._first_that_mends([[path for path in touched if path in in_traceback], at_work])
        if files is None and len(touched) > _MANY:
            files = find_group(at_work + list(filter(is_compiled, touched)), self._with_files, _SPLITS)
            if files is None and (parts := find_group(self._parts(at_work, ran, True), self._with_parts, _SPLITS)):
                parts = minimise(parts, self._with_parts)
                return sorted({path for path, _ in parts}), self._diff(parts, [])
        files = files or self._first_that_mends([[p for p in touched if not is_compiled(p)], touched, used, changed])
        if files is None:
            return None
        files = sorted(minimise(files, self._with_files))
        return files, self._smallest_diff(files, ran)

    def _without_bundled_libraries(self, changed: list[str]) -> list[str]:
        """They get a new name with each build. The new ones go on the copy, where they lie idle until linked to."""
        bundled = [path for path in changed if is_compiled(path) and "libs/" in path and ".cpython-" not in path]
        renamed = [
            path for path in bundled if not ((self.bad.site / path).exists() and (self.good.site / path).exists())
        ]
        for path in renamed:
            if (content := _read(self.good, path)) is not None:
                self.copy.put(path, content)
        return [path for path in changed if path not in renamed]

    def _first_that_mends(self, guesses: list[list[str]]) -> list[str] | None:
        different = dict.fromkeys(tuple(guess) for guess in guesses if guess)
        return next((list(guess) for guess in different if self._with_files(guess)), None)

    def _smallest_diff(self, files: list[str], ran: Mapping[str, Coverage]) -> str:
        """Empty where one of the files is not text: the search stops at whole files there."""
        if any(_lines(self.good, path) is None and (self.good.site / path).exists() for path in files):
            return ""
        whole = [path for path in files if None in (_lines(self.bad, path), _lines(self.good, path))]
        edited = [path for path in files if path not in whole]
        parts = [(path, hunk) for path in edited for hunk in self._hunks(path)]
        guesses = [self._parts(edited, ran, at_work) for at_work in (True, False)]
        if whole and self._with_parts([], whole):
            return self._diff([], whole)
        return self._diff(minimise(parts, lambda chosen: self._with_parts(chosen, whole), guesses), whole)

    def _parts(self, paths: list[str], ran: Mapping[str, Coverage], at_work: bool) -> list[Part]:
        """The hunks whose new lines ran; for one that only deletes, the lines around it."""

        def has_run(path: str, hunk: Hunk) -> bool:
            first = hunk.new_start + 1
            span = range(first, first + len(hunk.new)) or range(first - 2, first + 3)
            return not (ran[path].after_imports if at_work else ran[path].lines).isdisjoint(span)

        return [(path, hunk) for path in paths if path in ran for hunk in self._hunks(path) if has_run(path, hunk)]

    def _with_files(self, paths: Sequence[str]) -> bool | None:
        self._arrange(dict.fromkeys(paths, self.good))
        return self.mends(paths[0] if len(paths) == 1 else f"{len(paths)} files")

    def _with_parts(self, parts: Sequence[Part], whole: Sequence[str] = ()) -> bool | None:
        texts = self._texts(parts, whole)
        self._arrange({path: None if text is None else "".join(text).encode() for path, text in texts.items()})
        return self.mends(f"{len(parts)} hunks")

    def _diff(self, parts: Sequence[Part], whole: Sequence[str]) -> str:
        texts = self._texts(parts, whole)
        return "".join(hunks.unified(path, _lines(self.bad, path), texts[path]) for path in sorted(texts))

    def _texts(self, parts: Sequence[Part], whole: Sequence[str]) -> dict[str, list[str] | None]:
        texts = {path: _lines(self.good, path) for path in whole}
        for path in {path for path, _ in parts}:
            texts[path] = hunks.mix(_lines(self.bad, path) or [], [hunk for owner, hunk in parts if owner == path])
        return texts

    def _arrange(self, wanted: Mapping[str, Installed | bytes | None]) -> None:
        """Give these files these contents, or those of that install, and all others the bad release's."""
        for path in self._swapped.keys() | wanted.keys():
            content = wanted.get(path, self.bad)
            if content != self._swapped.get(path, self.bad):
                self.copy.put(path, _read(content, path) if isinstance(content, Installed) else content)
        self._swapped = dict(wanted)

    def _hunks(self, path: str) -> list[Hunk]:
        if path not in self._hunks_of:
            self._hunks_of[path] = hunks.between(_lines(self.bad, path) or [], _lines(self.good, path) or [])
        return self._hunks_of[path]


def _read(install: Installed, path: str) -> bytes | None:
    return (install.site / path).read_bytes() if (install.site / path).is_file() else None


def _lines(install: Installed, path: str) -> list[str] | None:
    """None for a file that is missing or is not text."""
    content = None if is_compiled(path) else _read(install, path)
    try:
        return None if content is None or b"\0" in content else hunks.lines_of(content.decode())
    except UnicodeError:
        return None
