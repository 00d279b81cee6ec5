"""Applies a unified diff to an installed package, or to a copy of a source tree."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from reproof.environments.cache.copies import Copy
from reproof.environments.checkout import hunks
from reproof.environments.checkout.hunks import Hunk
from reproof.environments.checkout.trees import is_native
from reproof.errors import Untestable, UsageError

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
    for name in (name for change in changes for name in (change.old, change.new) if name):
        if ".." in PurePosixPath(name).parts:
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


def patch_package(patch: Patch, copy: Copy, package: str) -> tuple[str, ...]:
    """Apply the patch to the copy. Returns notes on the files that were skipped because the wheel lacks them."""
    files, left_out, applied = set(copy.files_of(package)), [], False
    for change in patch.changes:
        if is_native(change.path) and not _NOT_SHIPPED & set(PurePosixPath(change.path).parts):
            raise Untestable(f"the patch changes {change.path}, which must be compiled; add --checkout and --build")
        old, new = (_in_wheel(name, files) if name else None for name in (change.old, change.new))
        if not (old or new):
            left_out.append(change.path)
            continue
        _apply(patch, FileChange(old, new, change.hunks, change.binary), copy.site, copy.put)
        applied = True
    if not applied:
        raise UsageError(f"--patch: {package} has no file {left_out[0]}; check the package and the patch's paths")
    return (f"not in the wheel, so not patched: {', '.join(left_out)}",) if left_out else ()


def _change(file: PatchedFile) -> FileChange:
    def name(written: str, prefix: str) -> str | None:
        written = written.strip()
        if written.startswith('"'):  # git spells bytes above 127 in octal
            written = written[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
        return None if written == "/dev/null" else written.replace("\\", "/").removeprefix(prefix).lstrip("/")

    old = None if file.is_added_file and not file.is_rename else name(file.source_file, "a/")
    new = name(file.target_file, "b/")
    if old and new and not any(line.startswith("rename from") for line in file.patch_info or ()):
        old = new = old if old.endswith(".py") and not new.endswith(".py") else new  # as from `diff -u x.py.orig x.py`
    parts = []
    for hunk in file:
        before, after = ([line.value for line in side] for side in (hunk.source_lines(), hunk.target_lines()))
        parts.append(Hunk(hunk.source_start - bool(before), tuple(before), tuple(after)))
    return FileChange(old, new, tuple(parts), file.is_binary_file)


def _in_wheel(name: str, files: Collection[str]) -> str | None:
    """A repository's path as the wheel has it: without src/ and the like."""
    parts, tops = PurePosixPath(name).parts, {file.partition("/")[0] for file in files}
    tails = ["/".join(parts[cut:]) for cut in range(len(parts)) if not _NOT_SHIPPED & set(parts[:cut])]
    if shipped := [tail for tail in tails if tail in files]:
        return shipped[0]
    inside = [tail for tail in tails if tail.partition("/")[0] in tops and not _NOT_SHIPPED & set(tail.split("/"))]
    return inside[-1] if inside and name.endswith(".py") else None


def _apply(patch: Patch, change: FileChange, root: Path, put: Callable[[str, bytes | None], None]) -> None:
    def refusal(why: str) -> UsageError:
        return UsageError(f"--patch: {patch.path} does not apply: {why}; make it against the version being patched")

    if change.binary:
        raise UsageError(f"--patch: {change.path} is a binary file; commit it, and use --checkout alone")
    if (root / change.path).is_file() != bool(change.old):
        raise refusal(f"{change.path} is {'missing' if change.old else 'there already'}")
    lines = hunks.lines_of((root / change.path).read_bytes().decode(errors="surrogateescape")) if change.old else []
    try:
        text = "".join(hunks.mix(lines, hunks.place(lines, change.hunks)))
    except LookupError as error:
        raise refusal(f"{change.path} differs around line {error.args[0].start + 1}") from None
    if change.old:
        put(change.old, None)
    if change.new:
        put(change.new, text.encode(errors="surrogateescape"))
