"""A matrix as Markdown, for an issue or a CI summary."""

from reproof.cli.documents import Document
from reproof.cli.markdown import bullets, code, joined, prose, sentence, table
from reproof.cli.matrix import comparison, wording
from reproof.cli.windows import ranges
from reproof.search.probe import Gap

_MOST_ERRORS = 5  # different ones, for one repro


def matrix_report(document: Document) -> str:
    rows = document["repros"]
    blocks = [f"### Bugs by release: {wording.headline(document)}"]
    if not document["complete"]:
        blocks.append("**Interrupted.** The same command resumes.")
    if document["compared_with"]:
        answer, rest = comparison.opening(document)
        blocks.append(f"**{answer}** {prose(rest)}")
        blocks.append(bullets(map(_news_line, comparison.news(document, code))))
    blocks.append(table(["bug", "package", "window", "releases"], map(_table_row, rows)))
    blocks.append(bullets(f"{code(row['repro'])}: {remark}" for row in rows for remark in _remarks(row)))
    return joined(blocks)


def _news_line(item: comparison.NewsItem) -> str:
    line = f"{code(item.repro)} {item.text}".rstrip()
    if label := comparison.LABELS[item.kind]:
        line = f"**{label}:** {line}"
    return f"{line} ({prose(item.why)})" if item.why else line


def _table_row(row: Document) -> list[str]:
    releases = []
    for state in wording.MARKS:
        if cells := [cell for cell in row["cells"] if wording.status(cell) == state]:
            releases.append(f"**{wording.label(state)}**: {_ranges_of(cells, row)}")
    package = code(row["package"]) if row["package"] else ""
    windows = "<br>".join(wording.findings(row, code)) or "Cannot tell."
    return [code(row["repro"]), package, windows, "<br>".join(releases)]


def _remarks(row: Document) -> list[str]:
    cells = row["cells"]
    remarks = [sentence(text) for text in (row["error"], row["problem"], *row["notes"]) if text]
    environments = [cell["environment"] for cell in cells if cell["environment"]]
    simulated = dict.fromkeys(what for environment in environments for what in environment["simulated"])
    remarks += [f"Simulated: {prose(what)}." for what in simulated]
    if figures := [f"{code(cell['version'])} {prose(cell['figure'])}" for cell in cells if cell["figure"]]:
        remarks.append(f"Measured: {'; '.join(figures)}.")
    for releases, reason in wording.untestable_reasons(row, code):
        remarks.append(f"Untestable in {releases}: {sentence(reason)}")
    remarks += _errors(row)[:_MOST_ERRORS]
    if too_large := [cell for cell in cells if cell["not_run"] == Gap.TOO_LARGE]:
        remarks.append(f"Not run, to stay within `--max-download`: {_ranges_of(too_large, row)}.")
    return remarks


def _errors(row: Document) -> list[str]:
    broken = [cell for cell in row["cells"] if cell["not_run"] == Gap.ERROR]
    errors = []
    for reason in dict.fromkeys(cell["reason"] for cell in broken):
        cells = [cell for cell in broken if cell["reason"] == reason]
        errors.append(f"Error in {_ranges_of(cells, row)}: {code(reason[:300])}")
    return errors


def _ranges_of(cells: list[Document], row: Document) -> str:
    return ranges([cell["version"] for cell in cells], wording.versions_of(row), code)
