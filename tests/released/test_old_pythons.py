"""Mistakes that show only on an early 3.11, on 3.15 or on the system's own Python, caught on any Python."""

import ast
import contextlib
import importlib
import pkgutil
import re
import sys
import warnings
from pathlib import Path
from re import _parser

import pytest

import reproof
from reproof.commands.new.reports.reading import read
from reproof.commands.publishing import without_paths

SOURCE = Path(reproof.__file__).parent
ONE_CHARACTER = {_parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY, _parser.IN}


def repeats_a_group_possessively(node):
    if not isinstance(node, (tuple, list, _parser.SubPattern)):
        return False
    if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        return len(body) > 1 or body[0][0] not in ONE_CHARACTER
    return any(map(repeats_a_group_possessively, node))


def regexes():
    """Each module's compiled patterns, and each string in the source, with a group in place of an f-string's fields."""
    for module in pkgutil.walk_packages([str(SOURCE)], "reproof."):
        if re.search(r"(?<!\\)[*+?}]\+", Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")):
            values = vars(importlib.import_module(module.name)).values()
            yield from ((module.name, each.pattern, each.flags) for each in values if isinstance(each, re.Pattern))
    for path in SOURCE.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.JoinedStr):
                yield path.name, "".join(p.value if isinstance(p, ast.Constant) else "(?:ab)" for p in node.values), 0
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield path.name, node.value, 0


@pytest.mark.parametrize(
    ("pattern", "refused"),
    [("(?:ab)*+", True), ("x|(y(?=(?:a|bc){1,3}+))", True), (r"[ab]++\w*+.?+", False), ("(?>(?:ab++)*)", False)],
)
def test_a_possessive_group_is_recognised(pattern, refused):
    assert repeats_a_group_possessively(_parser.parse(pattern)) == refused


@pytest.mark.slow
def test_no_regex_repeats_a_group_possessively():
    """On Python 3.11.2, `(?:ab?c)*+a` does not match "aca". `(?>(?:ab?c)*)a` means the same, and does."""
    found = []
    for place, pattern, flags in regexes():
        with contextlib.suppress(re.error), warnings.catch_warnings(action="ignore"):  # most strings are no regex
            if "+" in pattern and repeats_a_group_possessively(_parser.parse(pattern, flags)):
                found.append((place, pattern))
    assert found == []


@pytest.mark.parametrize(
    ("error", "hint"),
    [
        ("AttributeError: 'list' object has no attribute 'apend'", "Did you mean: 'append'?"),
        ("AttributeError: 'list' object has no attribute 'apend'", "Did you mean '.append' instead of '.apend'?"),
        ("AttributeError: 'list' object has no attribute 'push'", "Did you mean '.append'?"),
        ("AttributeError: 'list' object has no attribute 'add'", "Did you mean to use a 'set' object?"),
        ("AttributeError: 'list' object has no attribute 'contains'", "Use 'x in list'."),
        ("AttributeError: 'dict' object has no attribute 'put'", "Use d[k] = v."),
        ("NameError: name 'os' is not defined", "Did you forget to import 'os'?"),
        (
            "ModuleNotFoundError: No module named 'lib'",
            "Site initialization is disabled, did you forget to add it?",
        ),
        ("ModuleNotFoundError: No module named 'lib'", "Although a module with this name was found for another."),
    ],
)
def test_a_hint_that_some_python_prints_is_not_in_the_signature(error, hint):
    report = f'Traceback (most recent call last):\n  File "job.py", line 1, in <module>\n    work()\n{error}. {hint}\n'
    assert re.fullmatch(read(report).signatures[0].match, error.partition(": ")[2])


@pytest.mark.parametrize("prefix", ["/usr", "/usr/local", "/opt/python3.11"])
@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("no file '/usr/share/data.csv'", "no file '.../data.csv'"),
        ("no file '/usr/local/share/data.csv'", "no file '.../data.csv'"),
        ("lib @ file:///usr/wheels/lib.whl", "lib @ .../lib.whl"),
        ("{prefix}/lib/python3.11/json/decoder.py", "json/decoder.py"),
        ("{prefix}/lib/python3/dist-packages/lib/a.py", "lib/a.py"),
    ],
)
def test_paths_are_redacted_alike_wherever_python_is_installed(monkeypatch, prefix, text, public):
    monkeypatch.setattr(sys, "base_prefix", prefix)
    assert without_paths(text.format(prefix=prefix), Path("/project")) == public


def test_a_private_pythons_folder_is_hidden(monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", "/data/Ada Lovelace/python")
    assert without_paths("/data/Ada Lovelace/python/bin/python3", Path("/project")) == "<python>/bin/python3"
