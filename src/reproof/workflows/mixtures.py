"""Finds the files and hunks of a good release that are enough to mend a bad one, by running mixtures of the two."""

import filecmp
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from reproof.algorithms import hunks
from reproof.algorithms.hunks import Hunk
from reproof.algorithms.minimising import minimise
from reproof.environments.copies import Copy, Installed
from reproof.environments.trees import is_compiled


@dataclass
class Mixtures:
    package: str
    bad: Installed
    good: Installed
    bench: Copy  # starts as a copy of `bad`
    mends: Callable[[str], bool]  # runs the repro on the bench; the argument says what is being tried
    _on_bench: dict[str, object] = field(default_factory=dict)

    def changed_files(self) -> list[str]:
        old, new = set(self.bad.files_of(self.package)), set(self.good.files_of(self.package))
        same = {path for path in old & new if filecmp.cmp(self.bad.site / path, self.good.site / path, shallow=False)}
        return sorted(path for path in (old | new) - same if not path.endswith(".pyc"))

    def smallest_files(self, ran: Mapping[str, set[int]], in_traceback: set[str]) -> list[str] | None:
        """None where even all the changed files are not enough. `ran` is of the good release's files."""
        changed = self.changed_files()
        # Bundled libraries get a new name with each build. The new ones do nothing until a module links to them.
        bundled = [path for path in changed if is_compiled(path) and ".libs/" in path.replace("dylibs", "libs")]
        for path in bundled:
            if (content := _read(self.good, path)) is not None and _read(self.bad, path) is None:
                self.bench.put(path, content)
        changed = [
            path for path in changed if path not in bundled or (_read(self.good, path) and _read(self.bad, path))
        ]

        used = [path for path in changed if path in ran or path in in_traceback]
        touched = [path for path in used if is_compiled(path) or any(_ran(h, ran.get(path)) for h in self._hunks(path))]
        touched.sort(key=lambda path: (path not in in_traceback, is_compiled(path)))
        guesses = [[path for path in touched if path in in_traceback], [p for p in touched if not is_compiled(p)]]
        for guess in dict.fromkeys(map(tuple, [*guesses, touched, used, changed])):
            if guess and self._with_files(list(guess)):
                return sorted(minimise(guess, self._with_files))
        return None

    def smallest_diff(self, files: list[str], ran: Mapping[str, set[int]]) -> str:
        """From the bad release towards the good one. It stops at whole files where one of them is not text."""
        if any(self._lines(self.good, path) is None and _read(self.good, path) is not None for path in files):
            return ""
        whole = [path for path in files if None in (self._lines(self.bad, path), self._lines(self.good, path))]
        parts = [(path, hunk) for path in files if path not in whole for hunk in self._hunks(path)]

        def texts(chosen: list[tuple[str, Hunk]]) -> dict[str, list[str] | None]:
            mixed = {path: [hunk for owner, hunk in chosen if owner == path] for path in files if path not in whole}
            return {path: self._lines(self.good, path) for path in whole} | {
                path: hunks.mix(self._lines(self.bad, path) or [], own) for path, own in mixed.items()
            }

        def with_hunks(chosen: list[tuple[str, Hunk]]) -> bool:
            contents = {path: None if text is None else "".join(text).encode() for path, text in texts(chosen).items()}
            self._arrange(contents)
            return self.mends(f"{len(chosen)} of {len(parts)} hunks")

        chosen = (
            minimise(parts, with_hunks, [[part for part in parts if _ran(part[1], ran.get(part[0]))]]) if parts else []
        )
        return "".join(
            hunks.unified(path, self._lines(self.bad, path), text) for path, text in sorted(texts(chosen).items())
        )

    def _with_files(self, paths: list[str]) -> bool:
        self._arrange(dict.fromkeys(paths, self.good))
        return self.mends(paths[0] if len(paths) == 1 else f"{len(paths)} files")

    def _arrange(self, wanted: Mapping[str, Installed | bytes | None]) -> None:
        """Give these files these contents, or those of that install, and all others the bad release's."""
        for path in self._on_bench.keys() | wanted.keys():
            content = wanted.get(path, self.bad)
            if content is not self._on_bench.get(path, self.bad):
                self.bench.put(path, _read(content, path) if isinstance(content, Installed) else content)
        self._on_bench = dict(wanted)

    def _hunks(self, path: str) -> list[Hunk]:
        return hunks.between(self._lines(self.bad, path) or [], self._lines(self.good, path) or [])

    @staticmethod
    def _lines(install: Installed, path: str) -> list[str] | None:
        content = None if is_compiled(path) else _read(install, path)
        try:
            return None if content is None or b"\0" in content else hunks.lines_of(content.decode())
        except UnicodeError:
            return None


def _read(install: Installed, path: str) -> bytes | None:
    return (install.site / path).read_bytes() if (install.site / path).is_file() else None


def _ran(hunk: Hunk, lines: set[int] | None) -> bool:
    """Whether its new lines ran; for one that only deletes, the lines around it."""
    span = range(hunk.new_start + 1, hunk.new_start + len(hunk.new) + 1) or range(
        hunk.new_start - 1, hunk.new_start + 4
    )
    return not (lines or set()).isdisjoint(span)
