"""Gets the text of a report from a string, a file or a stream. A notebook becomes its text and its session."""

import json
from pathlib import Path
from typing import Any, BinaryIO

from reproof.errors import UsageError

ReportSource = str | Path | BinaryIO | None

_LARGEST = 20 * 2**20  # bytes
_MOST_NULS = 10  # in the first thousand characters. A stray one is only dropped
_HOW_TO_GIVE_IT = "save the report's text, and give that file's path"


def text_of(report: ReportSource) -> str:
    label = str(report) if isinstance(report, Path) else "the report"
    data = _bytes_of(report)
    if len(data) > _LARGEST:
        raise UsageError(f"{label}: is larger than {_LARGEST >> 20} MB, the limit; keep the part around the failure")
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, UTF-16 or UTF-32, by its first bytes
    except UnicodeDecodeError as error:
        cause = f"is not text in UTF-8, or in UTF-16 with a BOM (see byte {error.start})"
        raise UsageError(f"{label}: {cause}; save it as UTF-8") from None
    if text[:1000].count("\0") > _MOST_NULS:
        raise UsageError(f"{label}: is not text; {_HOW_TO_GIVE_IT}")
    is_a_notebook = text.lstrip().startswith("{") and '"nbformat"' in text and '"cells"' in text
    return _notebook_as_markdown(text, label) if is_a_notebook else text


def _bytes_of(report: ReportSource) -> bytes:
    """No more than one byte past the limit is read."""
    if report is None:
        return b""
    if isinstance(report, str):
        return report.replace("\0", "").encode(errors="replace")
    if not isinstance(report, Path):
        return report.read(_LARGEST + 1)
    if not report.exists() or report.is_dir():
        raise UsageError(f"{report}: there is no such file; {_HOW_TO_GIVE_IT}")
    with report.open("rb") as file:
        return file.read(_LARGEST + 1)


def _notebook_as_markdown(text: str, label: str) -> str:
    import nbformat

    paragraphs = []
    session = []
    try:
        notebook = nbformat.reads(text, as_version=4)  # type: ignore[no-untyped-call]
        for cell in notebook.cells:
            if cell.cell_type == "code":
                session.append("In [1]: " + cell.source.strip().replace("\n", "\n   ...: "))
                session += map(_text_of_output, cell.outputs)
            else:
                paragraphs.append(cell.source)
        python = notebook.metadata.get("language_info", {}).get("version", "")
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise UsageError(f"{label}: is a damaged notebook ({str(error)[:80]}); save it again") from None
    fenced_session = "\n".join(["````python", *session, "````"])
    return "\n\n".join([*paragraphs, fenced_session, f"Python {python}"])


def _text_of_output(output: Any) -> str:
    if "ename" in output:
        return "\n".join([*output.traceback[:-1], f"{output.ename}: {output.evalue}"])
    text: str = output.get("text") or output.get("data", {}).get("text/plain", "")
    return text.rstrip("\n")
