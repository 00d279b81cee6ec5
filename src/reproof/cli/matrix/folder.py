"""The files of --out."""

import json
import tempfile
from pathlib import Path

from reproof.cli.matrix.document import Document
from reproof.cli.matrix.junit import junit_report
from reproof.cli.matrix.page import matrix_page
from reproof.cli.matrix.summary import matrix_report
from reproof.environments.cache.store import write_atomically
from reproof.errors import UsageError

RESULTS, PAGE = "results.json", "index.html"
_WRITERS = {
    RESULTS: lambda document: json.dumps(document, indent=1) + "\n",
    PAGE: matrix_page,
    "summary.md": lambda document: matrix_report(document) + "\n",
    "junit.xml": junit_report,
}
_OURS = (b'"generator": "reproof', b'name="generator" content="reproof', b"### Bugs by release", b'"reproof matrix"')


def check_folder(folder: Path) -> None:
    """Before any work is done."""
    present = [path for name in _WRITERS if (path := folder / name).exists()]
    if present and not any(mark in path.read_bytes()[:300] for path in present for mark in _OURS):
        raise UsageError(f"--out: {present[0]} is not from a matrix, and would be overwritten; give another folder")
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"--out: cannot write in {existing}: {error.strerror}; give another folder") from None


def write_folder(folder: Path, document: Document, but: Path | None = None) -> None:
    for name, render in _WRITERS.items():
        if not (but and (folder / name).resolve() == but.resolve()):
            write_atomically(folder / name, render(document))
