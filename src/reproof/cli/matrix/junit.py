"""A matrix as JUnit XML: a suite for each repro, and a case for each release."""

from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from reproof.cli.documents import Document
from reproof.cli.matrix import wording
from reproof.cli.text import printable
from reproof.verdict.judge import JUDGED


def junit_report(document: Document) -> str:
    suites = Element("testsuites", name="reproof matrix", time=str(document["seconds"]))
    for row in document["repros"]:
        suites.append(_suite(row, document["created"]))
    _add_counts(suites)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'


def _suite(row: Document, created: str) -> Element:
    name = _xml_text(row["repro"])
    suite = Element("testsuite", name=name, timestamp=created)
    if row["error"] or row["problem"]:
        case = SubElement(suite, "testcase", classname=name, name="the repro")
        SubElement(case, "error" if row["error"] else "skipped", message=_xml_text(row["error"] or row["problem"]))
    regressions = {change["version"]: change for change in row["changes"] if change["regression"]}
    for cell in row["cells"]:
        case = SubElement(suite, "testcase", classname=name, name=_xml_text(f"{row['package']} {cell['version']}"))
        _describe(case, cell, regressions.get(cell["version"]))
    _add_counts(suite)
    return suite


def _describe(case: Element, cell: Document, regression: Document | None) -> None:
    """A known bug is not a failure, or the job would never be green. A change for the worse is."""
    state = wording.status(cell)
    outcome = _xml_text(f"{wording.label(state)}: {cell['reason']}")
    if regression:
        failure = SubElement(case, "failure", type=str(regression["kind"]), message=wording.change_text(regression))
        failure.text = _xml_text(cell["traceback"] or outcome)
    elif state not in JUDGED:
        SubElement(case, "error" if state == "error" else "skipped", message=outcome)
    paragraphs = filter(None, [outcome, cell["traceback"], cell["command"]])
    SubElement(case, "system-out").text = _xml_text("\n\n".join(paragraphs))


def _add_counts(parent: Element) -> None:
    counts = Counter(element.tag for element in parent.iter())
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        parent.set(attribute, str(counts[tag]))


def _xml_text(text: str) -> str:
    """XML has no way to hold control characters."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
