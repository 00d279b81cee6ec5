"""Applies a unified diff to an installed package, or to a copy of a source tree."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from reproof.environments.cache.copies import Copy
from reproof.environments.checkout import hunks
from reproof.environments.checkout.hunks import Hunk
from reproof.environments.checkout.trees import is_native
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle

LARGEST = 20_000_000  # bytes
_NOT_SHIPPED = {"test", "tests", "doc", "docs", "examples", "benchmarks"}


@dataclass(frozen=True)
class FileChange:
    old: str | None  # None for a new file
    new: str | None  # None for a deleted one
    hunks: tuple[Hunk, ...]
    binary: bool

    @property
    def path(self) -> str:
        return self.old or self.new or ""


@dataclass(frozen=True)
class Patch:
    path: Path
    changes: tuple[FileChange, ...]


def read_patch(path: Path) -> Patch:
    if not path.is_file():
        raise UsageError(f"--patch: there is no file {path}; write one with `git diff --output=FILE`")
    if path.stat().st_size > LARGEST:
        raise UsageError(f"--patch: {path} is larger than 20 MB, the limit for a patch; use --checkout")
    try:
        changes = tuple(map(_change, PatchSet(path.read_text(encoding="utf-8-sig"))))
    except UnicodeError:
        raise UsageError(f"--patch: {path} is not UTF-8 text; write it with `git diff --output=FILE`") from None
    except UnidiffParseError as error:
        raise UsageError(f"--patch: {path} is damaged ({str(error).strip()}); write it again with git diff") from None
    if not changes:
        raise UsageError(f"--patch: {path} holds no unified diff; write one with `git diff --output=FILE`")
    for change in changes:
        for name in (change.old, change.new):
            if name and ".." in PurePosixPath(name).parts:
                raise UsageError(f"--patch: {path} names {name}, outside its tree; make it from the project's root")
    return Patch(path, changes)


def patch_tree(patch: Patch, tree: Path) -> None:
    """`tree` is a private copy, and the patch's paths start at its root."""

    def put(name: str, content: bytes | None) -> None:
        (tree / name).unlink(missing_ok=True)
        if content is not None:
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(content)

    for change in patch.changes:
        _apply(patch, change, tree, put)


def patched_files(patch: Patch, tree: Path) -> dict[str, bytes | None]:
    """What each file would hold, and None for one that would be gone. Nothing is written."""
    contents: dict[str, bytes | None] = {}
    for change in patch.changes:
        if change.path in contents:
            raise UsageError(f"--patch: {patch.path} changes {change.path} twice; write it as one diff")
        _apply(patch, change, tree, contents.__setitem__)
    return contents


def patch_package(patch: Patch, copy: Copy, package: str) -> tuple[str, ...]:
    """Apply the patch to the copy. Gives notes on the files that were skipped because the wheel lacks them."""
    files = set(copy.files_of(package))
    skipped = []
    for change in patch.changes:
        if is_native(change.path) and _is_shipped(PurePosixPath(change.path).parts):
            raise Untestable(
                f"the patch changes {change.path}, which must be compiled; add --checkout and --build",
                Obstacle.NEEDS_BUILD,
            )
        old = _in_wheel(change.old, files)
        new = _in_wheel(change.new, files)
        if old or new:
            _apply(patch, replace(change, old=old, new=new), copy.site, copy.put)
        else:
            skipped.append(change.path)
    if len(skipped) == len(patch.changes):
        raise UsageError(f"--patch: {package} has no file {skipped[0]}; check the package and the patch's paths")
    if skipped:
        return (f"not in the wheel, so not patched: {', '.join(skipped)}",)
    return ()


def _change(file: PatchedFile) -> FileChange:
    is_new = file.is_added_file and not file.is_rename
    old = None if is_new else _path_in_header(file.source_file, "a/")
    new = _path_in_header(file.target_file, "b/")
    is_renamed = any(line.startswith("rename from") for line in file.patch_info or ())
    if old and new and not is_renamed:
        # `diff -u x.py.orig x.py` and `diff -u x.py x.py.new` both mean x.py.
        if old.endswith(".py") and not new.endswith(".py"):
            new = old
        old = new
    parts = []
    for hunk in file:
        old_lines = tuple(line.value for line in hunk.source_lines())
        new_lines = tuple(line.value for line in hunk.target_lines())
        # A diff counts lines from 1. Where a hunk has no old lines, it names the line before.
        start = hunk.source_start - 1 if old_lines else hunk.source_start
        parts.append(Hunk(start, old_lines, new_lines))
    return FileChange(old, new, tuple(parts), file.is_binary_file)


def _path_in_header(written: str, prefix: str) -> str | None:
    written = written.strip()
    if written.startswith('"'):  # git spells bytes above 127 in octal
        written = written[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
    if written == "/dev/null":
        return None
    return written.replace("\\", "/").removeprefix(prefix).lstrip("/")


def _is_shipped(parts: Collection[str]) -> bool:
    return _NOT_SHIPPED.isdisjoint(parts)


def _in_wheel(path: str | None, files: Collection[str]) -> str | None:
    """A repository's path as the wheel has it: without src/ and the like."""
    if path is None:
        return None
    parts = PurePosixPath(path).parts
    tails = [parts[cut:] for cut in range(len(parts)) if _is_shipped(parts[:cut])]
    for tail in tails:
        if "/".join(tail) in files:
            return "/".join(tail)
    # The wheel lacks it, but a new module belongs there if it is inside one of the wheel's packages.
    top_names = {file.partition("/")[0] for file in files}
    in_package = [tail for tail in tails if tail[0] in top_names and _is_shipped(tail)]
    if in_package and path.endswith(".py"):
        return "/".join(in_package[-1])
    return None


def _apply(patch: Patch, change: FileChange, root: Path, put: Callable[[str, bytes | None], None]) -> None:
    def refusal(why: str) -> UsageError:
        return UsageError(f"--patch: {patch.path} does not apply: {why}; make it against the version being patched")

    if change.binary:
        raise UsageError(f"--patch: {change.path} is a binary file; commit it, and use --checkout alone")
    file = root / change.path
    if change.old and not file.is_file():
        raise refusal(f"{change.path} is missing")
    if not change.old and file.is_file():
        raise refusal(f"{change.path} is there already")
    lines = hunks.lines_of(file.read_bytes().decode(errors="surrogateescape")) if change.old else []
    try:
        text = "".join(hunks.mix(lines, hunks.place(lines, change.hunks)))
    except hunks.NoPlace as error:
        raise refusal(f"{change.path} differs around line {error.hunk.start + 1}") from None
    if change.old:
        put(change.old, None)
    if change.new:
        put(change.new, text.encode(errors="surrogateescape"))
