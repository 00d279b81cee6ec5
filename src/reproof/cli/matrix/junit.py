"""A matrix as JUnit XML: a suite for each repro, and a case for each release."""

from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from reproof.cli.matrix import wording
from reproof.cli.matrix.document import Document
from reproof.cli.text import printable
from reproof.verdict.judge import JUDGED


def junit_report(document: Document) -> str:
    suites = Element("testsuites", name="reproof matrix", time=str(document["seconds"]))
    for row in document["repros"]:
        name = _text(row["repro"])
        suite = SubElement(suites, "testsuite", name=name, timestamp=document["created"])
        regressions = {change["version"]: change for change in row["changes"] if change["regression"]}
        if trouble := row["error"] or row["problem"]:
            case = SubElement(suite, "testcase", classname=name, name="the repro")
            SubElement(case, "error" if row["error"] else "skipped", message=_text(trouble))
        for cell in row["cells"]:
            case = SubElement(suite, "testcase", classname=name, name=_text(f"{row['package']} {cell['version']}"))
            _describe(case, cell, regressions.get(cell["version"]))
        _count(suite)
    _count(suites)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'


def _describe(case: Element, cell: Document, regression: Document | None) -> None:
    """A known bug is not a failure, or the job would never be green. A change for the worse is."""
    state = wording.status(cell)
    said = _text(f"{wording.label(state)}: {cell['reason']}")
    if regression:
        failure = SubElement(case, "failure", type=str(regression["kind"]), message=wording.change_text(regression))
        failure.text = _text(cell["traceback"] or said)
    elif state not in JUDGED:
        SubElement(case, "error" if state == "error" else "skipped", message=said)
    SubElement(case, "system-out").text = _text("\n\n".join(filter(None, [said, cell["traceback"], cell["command"]])))


def _count(parent: Element) -> None:
    tags = Counter(element.tag for element in parent.iter())
    names = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    parent.attrib |= {name: str(tags[tag]) for name, tag in names.items()}


def _text(text: str) -> str:
    """XML has no way to hold control characters."""
    return printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
