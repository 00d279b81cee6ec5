"""The versions, machine, link and code of a report, and the file that is written from them."""

import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reproof.commands.new.drafting import source_of
from reproof.commands.new.reports.reading import read
from reproof.repro.header import parse_repro
from tests.speed import at_most_the_work_of
from tests.unit.commands.test_new_failures import FORMS, PLAIN, SITE, with_message


def pins(text):
    return {dependency.name: dependency.version for dependency in read(text).dependencies}


def noted(text, *words):
    return any(all(word in note.text for word in words) for note in read(text).notes)


@pytest.mark.parametrize(
    "listing",
    [
        "Package    Version\n---------- -------\nrequests   2.31.0\nTiler      1.4.2\ntiler-gui  9.0",
        "Package Version --- requests 2.31.0 tiler 1.4.2 python-tiler-gui 9.0 wheel 0.37.0",
        "requests==2.31.0\nTILER==1.4.2\nother @ file:///tmp/other",
        "# Name  Version  Build  Channel\nrequests  2.31.0  py310_0\ntiler   1.4.2   pypi_0    pypi",
        "dependencies:\n  - requests=2.31.0=py310_0\n  - tiler=1.4.2=py310_0",
        "[pip3] requests==2.31.0\n[pip3] tiler==1.4.2+cu118\n[conda] tiler 1.4.2 pypi_0",
        "- `tiler` version: 1.4.2\n- Requests version: 2.31.0",
        "- **Tiler version (use command below)**: v1.4.2",
        "INSTALLED VERSIONS\n------\nrequests   : 2.31.0\ntiler      : 1.4.2\nxlrd       : None",
        "### Tiler version\n\n1.4.2\n",
        "| package | version |\n|---|---|\n| tiler | 1.4.2 |",
        "Name: tiler\nVersion: 1.4.2\nRequires: requests",
        "Successfully installed requests-2.31.0 tiler-1.4.2",
        '{"tiler_version": "1.4.2"}',
        ">>> tiler.__version__\n'1.4.2'",
        "我用的是tiler1.4.2，requests版本：2.31.0",
        "tiler版本：1.4.2",
        "It works with tiler 1.3.0, but tiler 1.4.2 fails.",
        "* Tiler: 1.4.2 (it worked in Tiler 1.3.0)",
        "tiler 1.3.0 (works)\ntiler 1.4.2 (fails)",
        "I am on tiler 1.4.2.\n\nPlease try tiler==2.0.0",
    ],
)
def test_only_the_package_that_failed_is_pinned(listing):
    assert pins(f"{PLAIN}\n{listing}\n") == {"tiler": "1.4.2"}
    assert not noted(f"{PLAIN}\n{listing}\n", "as both")


@pytest.mark.parametrize(
    "text", ["tiler>=1.2", "tiler 1.x", "tiler 1.2+", "tiler 1.3.0 works fine", "my-tiler 1.0", ""]
)
def test_no_version_is_invented(text):
    assert pins(f"{PLAIN}\n{text}") == {"tiler": None}


@pytest.mark.parametrize(
    ("module", "listing", "expected"),
    [
        ("PIL", "Pillow 8.4.0", {"pillow": "8.4.0"}),
        ("cv2", "OpenCV: 4.5.2\nopencv-python-headless==4.5.2.54", {"opencv-python-headless": "4.5.2.54"}),
        ("sklearn", "sklearn: 0.23.2\nnumpy: 1.19.2\npip: 20.1", {"scikit-learn": "0.23.2", "numpy": "1.19.2"}),
        ("paddle", "paddlepaddle-gpu 2.1.1", {"paddlepaddle-gpu": "2.1.1"}),
        ("torch", "PyTorch version: 2.2.2+cu121\nCUDA used to build PyTorch: 12.1", {"torch": "2.2.2"}),
        ("some_lib", "Some.Lib==3.0rc1", {"some-lib": "3.0rc1"}),
        ("tiler", "pytiler==2.0.post1", {"pytiler": "2.0.post1"}),
        ("tiler-0.9.1-py3.10.egg/tiler", "", {"tiler": None}),
    ],
)
def test_a_module_is_traced_to_its_distribution(module, listing, expected):
    text = PLAIN.replace("/tiler/", f"/{module}/") + listing
    assert pins(text) == expected
    assert not noted(text, "as both")


def test_a_contradiction_is_named():
    text = f"tiler : 1.4.2\n{PLAIN}\nPython version: 3.8.1\nOS: Windows 10\nsix 1.0 tiler 1.2.0 zipp 3.0"
    assert pins(text) == {"tiler": "1.4.2"}
    assert noted(text, "tiler", "1.4.2", "1.2.0")
    assert noted(text, "3.10", "3.8")
    assert noted(text, "windows", "linux")


def test_an_import_that_may_be_the_reporters_own_is_not_installed():
    text = "```python\nimport os, einops, tiler\nfrom models import Net\nNet()\n```\ntiler==1.0"
    assert pins(text) == {"einops": None, "tiler": "1.0"}
    assert noted(text, "imports models")


def test_a_missing_module_stays_missing():
    text = "```\nimport tiler, yaml\n```\nModuleNotFoundError: No module named 'yaml'\ntiler==1.0"
    assert pins(text) == {"tiler": "1.0"}


@pytest.mark.parametrize(
    ("text", "python", "platform"),
    [
        (PLAIN, "3.10", "linux"),
        (PLAIN.replace(SITE, r"C:\Python39\Lib\site-packages"), "3.9", "windows"),
        (PLAIN.replace("/home/", "/Users/"), "3.10", "macos"),
        ("OS: Ubuntu 22.04 (x86_64)\nPython version: 3.11.4 (main) [GCC 11.2.0]", "3.11", "linux"),
        ("python : 3.9.7.final.0\npython-bits : 64\nOS : Darwin", "3.9", "macos"),
        ("platform win32 -- Python 3.12.1, pytest-8.0.0", "3.12", "windows"),
        ("OS: Windows 11 (WSL2)\npython3.8", "3.8", "linux"),
        ("It is fine on Linux, but crashes on Windows.", None, "windows"),
        ("在windows 10下训练, python : 3.7.0", "3.7", "windows"),
        ("- OS (e.g., Linux Ubuntu 16.04): Windows 10\n- Python version (e.g., Python 3.6): 3.8", "3.8", "windows"),
        ("<!-- For example:\nOS: Linux, Python 3.6 -->", None, None),
        ("OS: Windows 10 (it works on Linux)", None, "windows"),
        ("Seen on Linux and on macOS.", None, None),
        ("ipython 3.2.1, opencv-python 3.4.2, python-dateutil 2.7.1, Python 3.8+, overlapping windows", None, None),
    ],
)
def test_python_and_platform(text, python, platform):
    report = read(text)
    assert report.python == python
    assert report.platform == platform


LINK = "https://tracker.example/team/tiler/issues/12"


@pytest.mark.parametrize(
    ("text", "issue"),
    [
        (f"{LINK}#issuecomment-3\n\nAs in {LINK}9.", LINK),
        (f"Reported [here]({LINK}).", LINK),
        (f"Maybe related to {LINK}", None),
        (with_message(f"not supported, see {LINK}"), None),
        (f"Both {LINK} and {LINK}3 have it.", None),
        ("Tutorial: https://docs.example/guide/1", None),
    ],
)
def test_only_the_reports_own_link_is_taken(text, issue):
    assert read(text).issue == issue


CODE = "import tiler\n\nfor size in (6, 7):\n    tiler.cut(30, size)"


def indented(prefix, text=CODE):
    return "\n".join(prefix + line for line in text.split("\n"))


@pytest.mark.parametrize(
    "text",
    [
        f"```python\n{CODE}\n```",
        f"```\n$ pip install tiler\n```\n```\ntiler==1.0\n```\n~~~\n{CODE}\n~~~\n```\ntensor([1., 2.])\n```",
        indented("> ", f"```py\n{CODE}\n```").replace("\n", "\r\n"),
        "1. Run:\n" + indented("   ", f"```Python\n{CODE}\n```"),
        f"```\n{CODE}\n\n{PLAIN}```",
        f"```python\n{CODE}",
        f"Run this:\n\n{indented('    ')}\n\nand it fails.",
        f"To reproduce\n{CODE}\nOutput\n{PLAIN}",
        f"{CODE}\n\n## Result\n\nIt's broken.",
        "```\n>>> import tiler\n>>> \n>>> for size in (6, 7):\n...     tiler.cut(30, size)\n...\n5\n" + PLAIN + "```",
        "In [1]: import tiler\n   ...: \n\nIn [2]: for size in (6, 7):\n   ...:     tiler.cut(30, size)\nOut[2]: 5",
        "```python\nimport tiler\n```\nthen\n```python\nfor size in (6, 7):\n    tiler.cut(30, size)\n```",
        f"Fine:\n```python\nimport tiler\ntiler.cut(30, 6)\n```\nNot fine:\n```python\n{CODE}\n```\n"
        + PLAIN.replace("cut(image, 7)", "cut(30, size)"),
    ],
)
def test_the_code_becomes_the_body(text):
    report = read(text)
    assert report.program.source == CODE
    assert source_of(report).endswith(f"\n{CODE}\n")


@pytest.mark.parametrize("text", ['$ python -c "{}"\nSegmentation fault', "I ran ```{}``` twice."])
def test_code_on_one_line_becomes_the_body(text):
    assert read(text.format("import tiler; tiler.cut('a')")).program.source == "import tiler; tiler.cut('a')"


def test_code_that_does_not_parse_is_kept_as_comments():
    source = source_of(read("```python\nimport tiler\nprint 'cut'\n```"))
    assert "# print 'cut'\n" in source
    assert parse_repro(Path("bug.py"), source).outline.cannot_fail


def test_the_codes_own_header_and_docstring_do_not_collide_with_ours():
    code = '# /// script\n# dependencies = ["tiler==1.0"]\n# ///\n"""Mine."""\nfrom __future__ import annotations\n'
    source = source_of(read(f"```python\n{code}{CODE}\n```"))
    assert parse_repro(Path("bug.py"), source).setup().dependencies == ("tiler==1.0",)
    assert "tiler" in compile(source, "bug.py", "exec").co_names


AWKWARD = ['"""', "'''", "\\", "\\N{", "\n", "\r", "\u2028", "\x85", "\0", "\ud800", "# ///", "# /// script", "é", "²"]
PIECES = [
    *AWKWARD,
    " ",
    "ValueError: ",
    "E   ",
    "tiler==1.0",
    "tiler 1.0+",
    ">",
    "│",
    f'File "{SITE}/',
    '", line 1, in ',
    "a.b",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(list(FORMS.values())), st.data())
def test_text_from_a_report_stays_text(noise, form, data):
    cut = data.draw(st.integers(0, len(form)))
    for text in (form[:cut] + noise + form[cut:], with_message(noise)):
        report = read(text)
        source = source_of(report).encode().decode()
        repro = parse_repro(Path("bug.py"), source)
        assert repro.signatures == report.signatures
        assert [type(node) for node in ast.parse(source).body] == [ast.Expr]


UNITS = [
    "a",
    " ",
    "\n",
    "a.",
    "1.",
    "/a",
    "> ",
    "`",
    "```\n",
    'File "',
    "Error: ",
    "E  x\n",
    "import a\n",
    "x 1.0 ",
    "│ a\n",
]


@pytest.mark.slow
@pytest.mark.parametrize("unit", [*UNITS, PLAIN, " ".join(PLAIN.split()), "segfault ", "[rank0]: ", "a.py:1"])
def test_repetitive_text_is_read_in_linear_time(unit):
    with at_most_the_work_of(additions=75_000_000):  # a quadratic pass over this much takes minutes
        report = read(f"{PLAIN}{unit * (300_000 // len(unit))}")
    assert report.signatures[0].raises == "ValueError"
