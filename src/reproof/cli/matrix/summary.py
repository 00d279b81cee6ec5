"""A matrix as Markdown, for an issue or a CI summary."""

from reproof.cli.markdown import bullets, code, joined, prose, sentence
from reproof.cli.matrix import comparison, wording
from reproof.cli.matrix.document import Document

_LISTED = 5  # reasons, for one repro


def matrix_report(document: Document) -> str:
    blocks = [f"### Bugs by release: {wording.headline(document)}"]
    blocks += ["**Interrupted.** The same command resumes."] * (not document["complete"])
    blocks += _changes(document) if document["compared_with"] else []
    lines = ["| bug | package | window | releases |", "| --- | --- | --- | --- |"]
    for row in document["repros"]:
        ranges = wording.stretches(row["cells"], wording.status, code)
        releases = "<br>".join(
            f"**{wording.label(state)}**: {ranges[state]}" for state in wording.MARKS if state in ranges
        )
        found = "<br>".join(wording.findings(row, code)) or "Cannot tell."
        cells = [code(row["repro"]), code(row["package"]) if row["package"] else "", found, releases]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    remarks = [f"{code(row['repro'])}: {remark}" for row in document["repros"] for remark in _remarks(row)]
    return joined([*blocks, "\n".join(lines), bullets(remarks)])


def _changes(document: Document) -> list[str]:
    def line(item: comparison.Item) -> str:
        label = comparison.LABELS[item.kind]
        words = filter(None, [label and f"**{label}:**", code(item.repro), item.text])
        return " ".join(words) + f" ({prose(item.why)})" * bool(item.why)

    answer, rest = comparison.opening(document)
    return [f"**{answer}** {prose(rest)}", bullets(map(line, comparison.items(document, code)))]


def _remarks(row: Document) -> list[str]:
    remarks = [sentence(text) for text in (row["error"], row["problem"], *row["notes"]) if text]
    simulated = (what for cell in row["cells"] if cell["environment"] for what in cell["environment"]["simulated"])
    remarks += [f"Simulated: {prose(what)}." for what in dict.fromkeys(simulated)]
    figures = [f"{code(cell['version'])} {prose(cell['figure'])}" for cell in row["cells"] if cell["figure"]]
    remarks += [f"Measured: {'; '.join(figures)}."] * bool(figures)
    errors = wording.stretches(row["cells"], lambda cell: cell["reason"] * (cell["not_run"] == "error"), code)
    remarks += [f"Error in {ranges}: {code(why[:300])}" for why, ranges in errors.items() if why][:_LISTED]
    if large := wording.stretches(row["cells"], lambda cell: cell["not_run"], code).get("too-large"):
        remarks.append(f"Not run, to stay within `--max-download`: {large}.")
    return remarks
