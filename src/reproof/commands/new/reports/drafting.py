"""Writes the repro for a report. Text from the report cannot break out of a comment or a string."""

import re
import textwrap

from reproof.commands.new.reports.code import Code
from reproof.commands.new.reports.reading import Report
from reproof.repro.header_writer import render_header
from reproof.repro.outline import outline

_WIDTH = 120
_TO_WRITE = """\
# Write the code that fails here, as a plain script. Or write pytest tests: mark those that assert the correct
# behaviour with @pytest.mark.bug, and leave the controls unmarked.
"""
_ALL_BUG_TESTS = """

import pytest  # noqa: E402

pytestmark = pytest.mark.bug  # the report's tests are expected to fail; unmarked ones would be controls
"""
_NOTHING_CALLED = """

import unittest  # noqa: E402

raise unittest.SkipTest("the report's code only defines things; put the call that fails in place of this line")
"""
_HEADER_MARK = re.compile(r"^#[^\S\n]*+///", re.MULTILINE)
_FUTURE = re.compile(r"^from __future__ import [\w, ]++(?:#.*)?$\n?", re.MULTILINE)
_REORDERING = re.compile(r"[\u2028\u2029\u202a-\u202e\u2066-\u2069]")  # they change how code is displayed


def draft(report: Report) -> str:
    own = {
        "issue": report.issue,
        "package": report.package,
        "platform": report.platform if report.platform != "linux" else None,
        "signature": [signature.table for signature in report.signatures] or None,
    }
    header = {
        "requires-python": report.python and f"=={report.python}.*",
        "dependencies": [str(each) for each in report.dependencies],
        "tool": {"reproof": own},
    }
    wrap = textwrap.TextWrapper(_WIDTH, initial_indent="# - ", subsequent_indent="#   ", break_on_hyphens=False)
    notes = "".join(wrap.fill(_printable(note)) + "\n" for note in report.notes)
    parts = [_docstring(report.symptom), notes and f"# To check:\n{notes}", _body(report.code)]
    return render_header(header) + _HEADER_MARK.sub("# - ///", "\n".join(filter(None, parts)))


def _docstring(symptom: str) -> str:
    summary = textwrap.shorten(_printable(symptom), _WIDTH - 10, placeholder=" ...") or "What goes wrong, in one line."
    return '"""' + summary.replace("\\", "\\\\").replace('"', '\\"') + '\n\nCause:\nFix:\n"""\n'


def _body(code: Code) -> str:
    source = _REORDERING.sub(lambda found: _printable(found[0]), code.source)
    if not code.parses:
        return _TO_WRITE + "".join(f"# {line}".rstrip() + "\n" for line in ["", *source.split("\n")] if source)
    # `from __future__` must directly follow our docstring, so it moves above the report's own.
    source = "".join(line.rstrip() + "\n" for line in _FUTURE.findall(source)) + _FUTURE.sub("", source) + "\n"
    if outline(source).is_script:
        return source + _NOTHING_CALLED * code.only_defines
    return source + _ALL_BUG_TESTS * ("mark.bug" not in source)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
