"""Writes the repro for a report. Text from the report cannot break out of a comment or a string."""

import re
import textwrap
from collections.abc import Mapping

from reproof.commands.new.reports import names
from reproof.commands.new.reports.code import Code
from reproof.commands.new.reports.reading import Report
from reproof.repro.header_writer import render_header
from reproof.repro.outline import outline
from reproof.repro.requirements import python_range

_WIDTH = 120
_TO_WRITE = """\
# Write the code that fails here, as a plain script. Or write pytest tests: mark those that assert the correct
# behaviour with @pytest.mark.bug, and leave the controls unmarked.
"""
_ALL_BUG_TESTS = """

import pytest  # noqa: E402

pytestmark = pytest.mark.bug  # the report's tests are expected to fail; unmarked ones would be controls
"""
_SKIP = """

import unittest  # noqa: E402

raise unittest.SkipTest("{}")
"""
_SHOWS = re.compile(r"(?m)^[^#\n]{0,200}?\b(?:show|pause|ion|waitforbuttonpress)\(")
_HEADER_MARK = re.compile(r"^#[^\S\n]*+///", re.MULTILINE)
_FUTURE = re.compile(r"^from __future__ import [\w, ]++(?:#.*)?$\n?", re.MULTILINE)
_REORDERING = re.compile(r"[\u2028\u2029\u202a-\u202e\u2066-\u2069]")  # they change how code is displayed


def draft(report: Report, extra: Mapping[str, object] = {}) -> str:
    """`extra` has further keys for the header's own table."""
    platform = report.platform if report.platform != "linux" else None
    good = [f"{each.name}=={each.good}" if each.good else str(each) for each in report.dependencies]
    tools = ["pytest"] * ("pytest" in report.code.imports and outline(report.code.source).is_script)
    displays = [names.HEADLESS.get(each.module, {}) for each in report.dependencies]
    # By chance, a check of random values passes now and then, with or without a fix.
    is_random = re.search(r"\brand", report.code.source) and not re.search(r"seed|random_state", report.code.source)
    own = {
        "issue": report.issue,
        "package": report.package,
        "deps": "dated" if any(each.version for each in report.dependencies) else None,
        "platform": platform if report.needs_platform else None,
        "reported-on": platform if report.needs_platform is None else None,
        "draft": None if report.signatures else True,
        "repeat": 5 if is_random and any(each.raises == "AssertionError" for each in report.signatures) else None,
        "variables": next(filter(None, displays), None) if _SHOWS.search(report.code.source) else None,
        **extra,
        "signature": [signature.table for signature in report.signatures] or None,
        "envs": {"good": {"dependencies": good + tools}} if any(each.good for each in report.dependencies) else None,
    }
    python = report.python_release or report.python
    header = {
        "requires-python": python and python_range(python),
        "dependencies": [*map(str, report.dependencies), *tools],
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
    source = _REORDERING.sub(
        lambda found: _printable(found[0]), "\n\n".join(filter(None, ["\n".join(code.opening), code.source]))
    )
    if not code.parses:
        return _TO_WRITE + "".join(f"# {line}".rstrip() + "\n" for line in ["", *source.split("\n")] if source)
    # `from __future__` must directly follow our docstring, so it moves above the report's own.
    source = "".join(line.rstrip() + "\n" for line in _FUTURE.findall(source)) + _FUTURE.sub("", source) + "\n"
    if outline(source).is_script:
        return source + _SKIP.format(code.skip) * bool(code.skip)
    return source + _ALL_BUG_TESTS * ("mark.bug" not in source)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
