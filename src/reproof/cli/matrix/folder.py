"""The files of --out."""

import json
import tempfile
from pathlib import Path

from reproof.cli.documents import Document
from reproof.cli.matrix.junit import junit_report
from reproof.cli.matrix.page import matrix_page
from reproof.cli.matrix.summary import matrix_report
from reproof.environments.cache.store import write_atomically
from reproof.errors import UsageError

PAGE = "index.html"
_WRITERS = {
    "results.json": lambda document: json.dumps(document, indent=1) + "\n",
    PAGE: matrix_page,
    "summary.md": lambda document: matrix_report(document) + "\n",
    "junit.xml": junit_report,
}
# Each of our files has one of these near its start.
_MARKS = (b'"generator": "reproof', b'name="generator" content="reproof', b"### Bugs by release", b'"reproof matrix"')


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder that holds someone else's files or cannot be written."""
    present = [folder / name for name in _WRITERS if (folder / name).exists()]
    foreign = [path for path in present if not _is_ours(path)]
    if foreign:
        raise UsageError(f"--out: {foreign[0]} is not from a matrix, and would be overwritten; give another folder")
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"--out: cannot write in {existing}: {error.strerror}; give another folder") from None


def _is_ours(path: Path) -> bool:
    start = path.read_bytes()[:300]
    return any(mark in start for mark in _MARKS)


def write_folder(folder: Path, document: Document, spare: Path | None = None) -> None:
    """`spare` is a file to leave as it is."""
    for name, render in _WRITERS.items():
        path = folder / name
        if spare is None or path.resolve() != spare.resolve():
            write_atomically(path, render(document))
