"""Takes snapshots of the files that a run wrote. Text and NumPy's formats are read as values, and others as bytes."""

import ast
import codecs
import gzip
import hashlib
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from reproof.execution.confinement.access import is_inside
from reproof.execution.confinement.folders import files_in
from reproof.execution.confinement.view import View
from reproof.guest.values.shelf import FileShelf
from reproof.protocol.measures import Value, ValueOrigin
from reproof.protocol.snapshots import FileBytes, Keyed, NumberArray, PrintedText, Snapshot

_CHUNK = 1 << 18
_MOST_FILES = 2000
_OF_TOOLS = re.compile(r"__pycache__|\.\w*cache|\.hypothesis|\.git|\.coverage.*|.*\.egg-info")
# For each of NumPy's type codes: the dtype, and its format in the `struct` module.
_NUMPY_TYPES = {
    "|b1": ("bool", "B"),
    "|i1": ("int8", "b"),
    "|u1": ("uint8", "B"),
    "<i2": ("int16", "h"),
    "<i4": ("int32", "i"),
    "<i8": ("int64", "q"),
    "<f4": ("float32", "f"),
    "<f8": ("float64", "d"),
    "<c8": ("complex64", "f"),
    "<c16": ("complex128", "d"),
}
_UNREADABLE = (ValueError, KeyError, TypeError, SyntaxError, EOFError, OSError, zipfile.BadZipFile, zlib.error)


def files_written(view: View, folders: Collection[Path]) -> dict[str, Path]:
    """By their paths from the first of the folders that holds them."""
    names: dict[Path, str] = {}
    for folder in folders:
        for file, name in view.written_in(folder):
            is_ours = folder / name in view.access.edits
            if not is_ours and not any(_OF_TOOLS.fullmatch(part) for part in name.parts):
                names.setdefault(file, name.as_posix())
    return {name: file for file, name in sorted(names.items())}


def files_named(view: View, strings: Collection[str]) -> dict[str, Path]:
    """Those elsewhere that one of the script's strings names. The others there are the caches of libraries."""
    temporary = view.temporary
    paths = {Path(string) for string in strings if "\0" not in string}
    files = {}
    for file, name in (*files_in(temporary), *view.written_in(temporary)):  # some views keep it in a layer
        if name.name in strings or is_inside(temporary / name, paths - {temporary, *temporary.parents}):
            files[f"$TMPDIR/{name.as_posix()}"] = file
    for path in paths:
        is_elsewhere = path.is_absolute() and not is_inside(path, [temporary, *view.access.roots])
        if is_elsewhere and path.suffix and ".." not in path.parts:
            files |= {str(path): file for file, name in view.written_in(path.parent) if path.parent / name == path}
    return dict(sorted(files.items()))


def file_values(files: dict[str, Path], script_strings: Collection[str], shelf: FileShelf) -> Iterator[Value]:
    constants = {string.strip().encode("utf-8", "replace") for string in script_strings} | {b""}
    for name, file in list(files.items())[:_MOST_FILES]:
        with file.open("rb") as stream:
            is_constant = stream.read(_CHUNK).strip() in constants  # such as a `done` that the script writes itself
        content = _snapshot(file, shelf)
        yield Value(f"file {name}", ValueOrigin.FILE, content, is_from_package=not is_constant, shelf=shelf.path)
    if len(files) > _MOST_FILES:
        yield Value(f"the set of its {len(files)} files", ValueOrigin.FILE, None, is_whole=False)


def _snapshot(file: Path, shelf: FileShelf) -> Snapshot:
    try:
        if file.suffix == ".npz":
            return _archive(file, shelf)
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            return _stream(stream, shelf)  # type: ignore[arg-type]
    except _UNREADABLE:
        with file.open("rb") as stream:
            return _bytes(stream)


def _archive(file: Path, shelf: FileShelf) -> Snapshot:
    members = []
    with zipfile.ZipFile(file) as archive:
        for name in sorted(archive.namelist()):
            with archive.open(name) as stream:
                members.append([name.removesuffix(".npy"), _stream(stream, shelf)])
    return Keyed(members)


def _stream(stream: IO[bytes], shelf: FileShelf) -> Snapshot:
    start = stream.read(_CHUNK)
    stream.seek(0)
    if start.startswith(b"\x93NUMPY\x01"):
        return _numpy_file(stream, shelf)
    if b"\0" in start:
        return _bytes(stream)
    return PrintedText(shelf.put(_checked_as_text(_chunks(stream))))


def _numpy_file(stream: IO[bytes], shelf: FileShelf) -> Snapshot:
    header_size = int.from_bytes(stream.read(10)[8:], "little")
    header = ast.literal_eval(stream.read(header_size).decode())
    if header["fortran_order"] or str(header["descr"]) not in _NUMPY_TYPES:
        stream.seek(0)
        return _bytes(stream)
    dtype, item_format = _NUMPY_TYPES[header["descr"]]
    return NumberArray(dtype, tuple(header["shape"]), item_format, shelf.put(_chunks(stream)))


def _bytes(stream: IO[bytes]) -> Snapshot:
    digest = hashlib.sha256()
    for chunk in _chunks(stream):
        digest.update(chunk)
    return FileBytes(digest.hexdigest())


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK):
        yield chunk


def _checked_as_text(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Raises a ValueError for what is not UTF-8."""
    for text in codecs.iterdecode(chunks, "utf-8"):
        yield text.encode()
