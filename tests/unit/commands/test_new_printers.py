"""What Python, rich and pytest really print gives a signature for the real exception."""

import io
import os
import re
import subprocess
import sys
import traceback

import pytest
from rich.console import Console

from reproof.commands.new.reports.reading import read
from reproof.guest.watching.describing import describe
from tests.failures import matches
from tests.user import NO_PLUGINS

LIBRARY = """
class Refused(Exception): pass
def attribute(): return [].apend
def bare(): assert len("ab") == 3
def custom(): raise Refused("no room at %r" % object())
def lines(): raise ValueError("two problems:\\n  the first\\n  the second")
def missing(): open("/no/such folder/file.txt")
def decode(): __import__("json").loads("{")
def chained():
    try:
        {}["key"]
    except KeyError as error:
        raise LookupError("no setting named key") from error
def several_lines():
    int(
        "many",
    )
"""
CALLS = re.findall(r"def (\w+)", LIBRARY)


def printed_by_rich():
    console = Console(file=io.StringIO(), width=100, force_terminal=True)
    console.print_exception()
    return console.file.getvalue()


def printed_by_pytest(folder, style):
    """For each call, its section of pytest's output."""
    tests = "".join(f"def test_{call}():\n    reallib.{call}()\n" for call in CALLS)
    (folder / "test_it.py").write_text(f"import reallib\n{tests}")
    command = [sys.executable, "-m", "pytest", f"--tb={style}", "--color=yes", "-o", "pythonpath=site-packages"]
    finished = subprocess.run(command, cwd=folder, env=os.environ | NO_PLUGINS, capture_output=True, text=True)
    sections = re.split(r"___+ test_\w+ ___+|=+ short test summary", finished.stdout)[1:-1]
    return dict(zip(CALLS, sections, strict=True))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Each call's real exception chain, and what each printer shows for each call."""
    folder = tmp_path_factory.mktemp("env")
    path = folder / "site-packages" / "reallib.py"
    path.parent.mkdir()
    path.write_text(LIBRARY)
    functions = {"__name__": "reallib"}
    exec(compile(LIBRARY, str(path), "exec"), functions)
    chains = {}
    printed = {"python": {}, "rich": {}}
    for call in CALLS:
        try:
            functions[call]()
        except Exception as error:
            chains[call] = describe(error)
            printed["python"][call] = traceback.format_exc()
            printed["rich"][call] = printed_by_rich()
    for style in ("auto", "long", "short"):
        printed[style] = printed_by_pytest(folder, style)
    return chains, printed


@pytest.mark.parametrize("printer", ["python", "rich", "auto", "long", "short"])
@pytest.mark.parametrize("call", CALLS)
def test_what_real_printers_print_matches_the_real_exception_alone(library, printer, call):
    chains, printed = library
    signatures = read(printed[printer][call]).signatures
    assert [other for other in CALLS if matches(signatures, chains[other])] == [call], signatures
