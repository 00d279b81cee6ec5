"""Keeps the large parts of snapshots in a file, so that neither the guest nor the harness holds them in memory."""

import hashlib
import itertools
import os
import weakref
from typing import BinaryIO, Dict, Iterable, Iterator, Optional

from reproof.protocol import codec
from reproof.protocol.snapshots import Blob, Content, Shelved, Snapshot

INLINE_SIZE = 4096  # bytes. What is larger goes to the file
_MOST_BYTES = 8 * 2**30


class NotKept(Exception):
    """Only the digest of a blob is known."""


class Shelf:
    """This one keeps everything in memory, for snapshots that are compared in the same process or in its parent."""

    def put(self, chunks: Iterable[bytes]) -> Content:
        return b"".join(chunks)

    def stow(self, snapshot: Snapshot, has_values: bool) -> Snapshot:
        """Gives what is to stand for a large snapshot."""
        return snapshot


class DigestShelf(Shelf):
    """Keeps only a digest of the bytes, which is enough to tell whether a value has changed."""

    def put(self, chunks: Iterable[bytes]) -> Content:
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
        return digest.digest()


class FileShelf(Shelf):
    """Equal blobs are stored once. It takes at most half of the free space, and keeps only digests after that."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self._file: Optional[BinaryIO] = None
        self._capacity: Optional[int] = None
        self._blobs: Dict[str, Blob] = {}

    def put(self, chunks: Iterable[bytes]) -> Content:
        start = b""
        remaining = iter(chunks)
        for chunk in remaining:
            start += chunk
            if len(start) > INLINE_SIZE:
                return self._write(itertools.chain([start], remaining))
        return start

    def stow(self, snapshot: Snapshot, has_values: bool) -> Snapshot:
        return Shelved(self._write([codec.write(snapshot).encode()]), has_values)

    def _write(self, chunks: Iterable[bytes]) -> Blob:
        room = self._room()
        file = self._opened()
        file.seek(self.size)  # this overwrites a blob that was a duplicate, or that an error cut short
        digest = hashlib.sha256()
        size = 0
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            if size <= room:
                file.write(chunk)
        file.flush()
        name = digest.hexdigest()[:32]
        if name in self._blobs:
            return self._blobs[name]
        if size > room:
            return Blob(name, size, offset=None)
        blob = self._blobs[name] = Blob(name, size, self.size)
        self.size += size
        return blob

    def _opened(self) -> BinaryIO:
        """It stays open, since each `open` of a confined run is slow."""
        if self._file is None:
            self._file = open(self.path, "r+b" if self.size else "wb")  # noqa: SIM115
            closing = weakref.finalize(self, self._file.close)
            closing.atexit = False  # a script's final values are written by another exit handler
        return self._file

    def _room(self) -> int:
        if self._capacity is None:
            import shutil

            free = shutil.disk_usage(os.path.dirname(self.path)).free
            self._capacity = min(_MOST_BYTES, free // 2)
        return self._capacity - self.size


def is_same_content(one: Content, other: Content) -> bool:
    if isinstance(one, Blob) and isinstance(other, Blob):
        return one.digest == other.digest
    return one == other


def chunks_of(content: Content, shelf_path: str, chunk_size: int) -> Iterator[bytes]:
    if not isinstance(content, Blob):
        for start in range(0, len(content), chunk_size):
            yield content[start : start + chunk_size]
        return
    if content.offset is None or not shelf_path:
        raise NotKept
    with open(shelf_path, "rb") as file:
        file.seek(content.offset)
        for start in range(0, content.size, chunk_size):
            wanted = min(chunk_size, content.size - start)
            chunk = file.read(wanted)
            if len(chunk) < wanted:
                raise NotKept
            yield chunk


def fetched(snapshot: Snapshot, shelf_path: str) -> Snapshot:
    """The snapshot itself, or the one that it stands for."""
    while isinstance(snapshot, Shelved):
        text = b"".join(chunks_of(snapshot.blob, shelf_path, snapshot.blob.size))
        snapshot = codec.read(text.decode(), object)
    return snapshot
