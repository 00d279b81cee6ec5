"""Reports with no traceback: outputs, warnings, slowdowns, and code that is not whole."""

import re

import pytest

from reproof.commands.new.reports.reading import read

SCRIPT = "```python\nimport tiler\nprint(tiler.cut(30, 7))\n```\n"
FRAMED = {"prints": "[ [4, 3] ]", "instead": "[ [4, 2] ]"}


def signature(text):
    return next((signature.table for signature in read(text, "tiler").signatures), None)


def pins(text, package="tiler"):
    return {pin.name: (pin.version, pin.good_version) for pin in read(text, package).dependencies}


@pytest.mark.parametrize(
    "text",
    [
        f"{SCRIPT}### Expected Results\n```\n[4, 2]\n```\n### Actual Results\n```\n[4, 3]\n```",
        f"{SCRIPT}### Actual outcome\n\n[4, 3]\n\n### Expected outcome\n\n[4, 2]\n",
        f"{SCRIPT}Output:\n\n    [4, 3]\n\nExpected:\n\n    [4, 2]\n",
        "`tiler.cut(30, 7)` returns `[4, 3]`, but I expected `[4, 2]`.",
        f"{SCRIPT}Output: `[4, 3]`\nExpected: `[4, 2]`",
        f"{SCRIPT}```\n[4, 3]\n```\nIt should be:\n```python\n[4, 2]\n```",
        f"{SCRIPT}This prints `[4, 3]` instead of `[4, 2]`.",
        f"{SCRIPT}实际输出：\n```\n[4, 3]\n```\n期望输出：\n```\n[4, 2]\n```",
        f"{SCRIPT}tiler 1.3.0:\n```\n[4, 2]\n```\ntiler 1.4.0:\n```\n[4, 3]\n```",
        "```python\ntiler.cut(30, 7)  # returns [4, 3], expected [4, 2]\ntiler.cut(30, 6)\n```",
        "```python\ntiler.cut(30, 7)  # [4, 3] (should be [4, 2])\n```",
        "```\n>>> tiler.cut(30, 7)\n[4, 3]  # should be [4, 2]\n>>> tiler.cut(30, 6)\n[5, 0]\n```",
        "```\nIn [1]: cut(30, 7)\nOut[1]: [4, 3]\n```\nExpected:\n```\n>>> cut(30, 7)\n[4, 2]\n```",
        "Fine:\n```\n>>> cut(30, 6)\n[5, 0]\n```\nBut:\n```\n>>>cut(30, 7)\n[4, 3]\n```\nI expected `[4, 2]`.",
    ],
)
def test_the_outputs_become_the_signature(text):
    assert signature(text) == FRAMED
    assert 'print("[", ' in read(text, "tiler").program.source


SESSION = "```\n>>> tiler.size(30)\n2\n>>> tiler.total(30, exact=True)\n7\n>>> tiler.total(30)\n8\n```\n"


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        (f"size is too small\n{SESSION}", "[ 2 ]"),
        (f"total is off with exact=True\n{SESSION}", "[ 7 ]"),
        (f"total works, but size does not\n{SESSION}", "[ 2 ]"),
        (f"Wrong result\n{SESSION}The last line is wrong.", "[ 8 ]"),
        ("Wrong result\n" + SESSION.replace("\n7", "\n7  # wrong"), "[ 7 ]"),
        ("Wrong result\n```\n>>> tiler.size(30)\n2\n>>> 3 - 2\n1\n```", "[ 2 ]"),
    ],
)
def test_of_several_outputs_only_the_one_that_is_singled_out_is_taken(text, wrong):
    assert signature(text) == {"prints": wrong}


@pytest.mark.parametrize(
    "text",
    [
        f"Wrong result\n{SESSION}This is not right.",
        f"total is off\n{SESSION}",
        f"size and total disagree\n{SESSION}",
        f"Wrong sum, unlike size\n{SESSION}",
        f"size works, but the sum is off\n{SESSION}",
        f"Wrong result\n{SESSION}The last line is fine.",
        "Wrong result\n```python\nprint(tiler.size(30))\nprint(tiler.total(30))\n```\nOutput:\n```\n2\n7\n```",
        "Wrong result\n```python\ntiler.size(30)  # returns 2\ntiler.total(30)  # returns 7\n```",
    ],
)
def test_outputs_that_may_be_right_make_no_signature(text):
    report = read(text, "tiler")
    assert not report.signatures
    assert any("which of its outputs is wrong" in note.text for note in report.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Cutting ends in an `IndexError`.\n{SCRIPT}", {"raises": "IndexError"}),
        (f"Bad sizes pass\n{SCRIPT}It should raise a ValueError.", None),
        (f"Bad sizes pass\n{SCRIPT}### Expected behavior\nValueError: bad size", None),
        (
            f"Noise\n{SCRIPT}I get `FutureWarning: cut is old` each time.",
            {"warns": "FutureWarning", "match": "cut is old"},
        ),
        (f"Ugly tiles\n{SCRIPT}```\n/lib/a.py:3: UserWarning: no GPU\n```", None),
        (f"cut is slower in 1.4 than in 1.3\n{SCRIPT}", {"slower-than": "tiler==1.3"}),
        (f"cut is slow\n{SCRIPT}Output:\n```\n12.5\n```", None),
        (f"Memory leak in cut\n{SCRIPT}It goes from 100 MB to 260 MB.", {"grows": 80}),
        (f"cut hangs\n{SCRIPT}", {"hang": 30}),
        (f"Other tiles\n{SCRIPT}It was fine in tiler 1.3.0. I have tiler 1.4.0.", {"differs-from": "tiler==1.3.0"}),
        (f"Ugly tiles\n{SCRIPT}### Actual outcome\n\nThey look odd\n\n### Versions\n```\ntiler: 1.4.0\n```", None),
    ],
)
def test_other_symptoms_get_their_signatures_and_wishes_get_none(text, expected):
    assert signature(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What I have is version 0.8.2", {"tiler": ("0.8.2", None)}),
        ("### Version\n\n0.8.2\n\nPython version: 3.9.1", {"tiler": ("0.8.2", None)}),
        ("- Version: 0.8.2\n- It takes a break in 0.5 seconds", {"tiler": ("0.8.2", None)}),
        ("It fails in v1.4, and there is no problem in v1.3.", {"tiler": ("1.4", "1.3")}),
        ("tiler 1.3.0 is fast, tiler 1.4.0 is slow", {"tiler": ("1.4.0", "1.3.0")}),
        ("We upgraded from tiler 1.3.0 to 1.4.0", {"tiler": ("1.4.0", "1.3.0")}),
        (
            "Working environment:\n```\nsix==1.0\ntiler==1.3\nzipp==3.0\n```\n"
            "Broken environment:\n```\nsix==1.0\ntiler==1.3\nzipp==3.1\n```",
            {"tiler": ("1.3", None), "zipp": ("3.1", "3.0")},
        ),
    ],
)
def test_the_packages_versions(text, expected):
    assert pins(f"Tiles\n{SCRIPT}{text}\n") == expected


def test_of_two_sessions_with_one_exception_the_one_that_the_title_names_is_the_bug():
    session = "```\n>>> tiler.{}(0)\nValueError: no tiles\n```\n"
    title = "count refuses an empty picture"
    text = f"{title}\nThis raises, rightly:\n{session.format('cut')}Also:\n{session.format('count')}"
    assert "tiler.count(0)" in read(text, "tiler").program.source


REFUSED = """Bad sizes
```
>>> tiler.cut(0, 7)
ValueError: there are no tiles
>>> tiler.cut(7, 0)  # wrong
3
```
"""


def test_the_error_that_a_like_call_gets_is_the_right_outcome():
    assert signature(REFUSED) == {"prints": "[ 3 ]", "instead": "there are no tiles"}
    assert read(REFUSED, "tiler").symptom == "Bad sizes"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cut(0, 7)", "count(0, 7)"),
        ("cut(0, 7)", "cut(0, 7)  # a bug"),
        ("no tiles", "no tiles  <-- why?"),
        ("# wrong", "# wrong too"),
        ("ValueError", "IndexError"),
        ("there are no tiles", "0"),
    ],
)
def test_an_error_that_may_be_a_bug_itself_is_not_the_right_outcome(old, new):
    assert signature(REFUSED.replace(old, new)) == {"prints": "[ 3 ]"}


@pytest.mark.parametrize(
    ("title", "words", "is_a_bug"),
    [
        ("How do I get the names too?", "I can't find it in the docs.", False),
        ("[Question] names of tiles", "", False),
        ("请问如何得到名字", "", False),
        ("How to fix the wrong number of tiles", "", True),
        ("Cutting drops a tile", "", True),
        ("Cutting drops a tile", "Is this intended?", True),
        ("How do I cut?", "I expected `6`.", True),
    ],
)
def test_the_output_in_a_mere_question_is_no_bug(title, words, is_a_bug):
    assert bool(read(f"{title}\n```\n>>> tiler.cut(30, 7)\n5\n```\n{words}", "tiler").signatures) == is_a_bug


def test_usual_aliases_get_their_imports():
    report = read("Steps:\nlayer = nn.Linear(2, 2)\nplt.plot(np.ones(2))\ntiler.cut(layer, ax)\n\nIt fails.", "tiler")
    assert set(report.program.opening) == {
        *("import torch.nn as nn", "import matplotlib.pyplot as plt", "import numpy as np", "import tiler")
    }
    assert report.program.undefined == ("ax",)
    assert {dependency.name for dependency in report.dependencies} == {"torch", "matplotlib", "numpy", "tiler"}


@pytest.mark.parametrize(
    "text",
    ["This works:\n{fine}This does not:\n{bug}", "{fine}That is fine. Now try\n{bug}", "{bug}Workaround:\n{fine}"],
)
def test_the_block_that_is_said_to_work_is_not_the_bug(text):
    report = read(text.format(fine=SCRIPT.replace("7", "6"), bug=SCRIPT), "tiler")
    assert "30, 7" in report.program.source
    assert any(program.is_control for program in report.other_programs)


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        ("```python\nfrom scipy.signal import windows\nscipy.signal.windows.hann(3)\n```", None),
        ("Bug: Windows correction is off", None),
        (
            "ValueError  Traceback (most recent call last)\nc:\\work\\job.py in cut(a)\n----> 1 cut()\nValueError: no",
            "windows",
        ),
        (
            "ValueError  Traceback (most recent call last)\nFile D:\\work\\job.py:3, in cut(a)\nValueError: no",
            "windows",
        ),
    ],
)
def test_what_means_windows(text, platform):
    assert read(text).platform == platform


def session(output, above=""):
    return f"```python\n{above}>>> import tiler\n>>> tiler.cut(30, 7)\n{output}\n```\n"


@pytest.mark.parametrize(
    "text",
    [
        session("[4, 2]", "# with tiler==1.3.0\n") + session("[4, 3]", "# with tiler==1.4.0\n"),
        f"With 1.4.0:\n{session('[4, 3]')}With 1.3.0:\n{session('[4, 2]')}",
        f"Python 3.9, tiler 1.3.0:\n{session('[4, 2]')}Python 3.8, tiler 1.4.0:\n{session('[4, 3]')}",
        session("[4, 2]", ">>> tiler.__version__\n'1.3.0'\n") + session("[4, 3]", ">>> tiler.__version__\n'1.4.0'\n"),
        "```\n# 1.3.0\n>>> tiler.cut(30, 7)\n[4, 2]\n\n# 1.4.0\n>>> tiler.cut(30, 7)\n[4, 3]\n```",
        "```python\ntiler.cut(30, 7)\n# tiler 1.3.0: [4, 2]\n# tiler 1.4.0: [4, 3]\n```",
        "```python\ntiler.cut(30, 7)\n# >= 1.4 result = [4, 3]\n# < 1.4 result = [4, 2]\n```\nI have tiler 1.4.0",
        "```python\ntiler.cut(30, 7)  # [4, 3] in 1.4.0, [4, 2] in 1.3.0\n```",
        f"{SCRIPT}```\n[4, 2]\n```\nwith 1.3.0, and\n```\n[4, 3]\n```\nwith 1.4.0.",
        f"1.3.0:\n{SCRIPT}```\n[4, 2]\n```\n1.4.0:\n{SCRIPT}```\n[4, 3]\n```",
        "```\n>>> tiler.cut(30, 7)  # tiler 1.3.0\n[4, 2]\n>>> tiler.cut(30, 7)  # tiler 1.4.0\n[4, 3]\n```",
        f"{SCRIPT}It gives `[4, 2]` with 1.3.0, but `[4, 3]` with 1.4.0.",
    ],
)
def test_of_two_outputs_under_two_versions_the_newer_is_wrong(text):
    assert signature(f"Tiles\n{text}") == FRAMED
    assert pins(f"Tiles\n{text}")["tiler"][0] == "1.4.0"


def test_an_output_beside_that_of_another_release_is_not_taken_for_wrong():
    assert signature(f"Tiles\n{SCRIPT}```\n[4, 2]\n```\nSince 1.4.0:\n```\n[4, 3]\n```") is None


def test_none_in_the_field_for_an_error_is_no_output():
    assert signature(f"Odd tiles\n{SCRIPT}### Error message\n```shell\nNone\n```") is None


def test_a_section_says_which_output_is_the_actual_one():
    expected = "### Expected Results\nAll rows alike.\n```\n[4, 2]\n```\n"
    assert signature(f"{SCRIPT}{expected}### Actual Results\nThe last is off.\n```\n[4, 3]\n```") == FRAMED


@pytest.mark.parametrize(
    ("wrong", "right", "kept"),
    [("17815.004991244623", "17815.060435554242", "17815.0050"), ("0.30000000000000004", "0.3", "0.30000000000000004")],
)
def test_the_last_digits_are_kept_only_where_the_bug_is_in_them(wrong, right, kept):
    assert signature(f"{SCRIPT}Output: `{wrong}`\nExpected: `{right}`")["prints"] == f"[ {kept} ]"


def test_a_block_of_wrong_outputs_beside_one_of_right_ones_gives_its_last():
    fine = "Lists are cut correctly.\n```\n>>> tiler.cut([1])\n1\n```\n"
    assert signature(f"Tiles\n{fine}But these are wrong.\n{SESSION}") == {"prints": "[ 8 ]"}


def test_a_quoted_warning_ends_at_its_quote():
    assert signature(f'Noise\n{SCRIPT}I get "UserWarning: cut is old".')["match"] == "cut is old"


@pytest.mark.parametrize(("message", "matches"), [("t", True), ("'t'", True), ("weight", False), ("can't", False)])
def test_a_message_of_one_word_is_not_found_inside_another(message, matches):
    assert bool(re.search(signature(f"{SCRIPT}I get KeyError: t")["match"], message)) == matches


def failed_import(line, below="", error="ImportError: cannot load the grid"):
    return f'Traceback (most recent call last):\n  File "app.py", line 3, in <module>\n    {line}\n{below}{error}\n'


IN_TILER = '  File "/env/site-packages/tiler/grid/__init__.py", line 1, in <module>\n    from numpy import bool8\n'


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (failed_import("import tiler.grid"), "import tiler.grid"),
        (failed_import("from tiler.grid import ("), "from tiler.grid import *"),
        (failed_import("main()", IN_TILER), "import tiler.grid"),
        (failed_import("main()", IN_TILER.replace("<module>", "cut")), ""),
        (failed_import("import yaml", error="ModuleNotFoundError: No module named 'yaml'"), ""),
        (failed_import("from . import grid"), ""),
        (failed_import("main()"), ""),
    ],
)
def test_a_failing_import_is_the_code(text, source):
    assert read(text, "tiler").program.source == source


@pytest.mark.parametrize("frame", [r"File D:\env\index.pyx:13, in get()", r"File ~\env\grid.py:13, in cut()"])
def test_a_windows_path_in_any_frame_means_windows(frame):
    assert read(f"{frame}\nKeyError: 'a'").platform == "windows"
