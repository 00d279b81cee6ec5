"""`export --test`: the written test fails under plain pytest before the fix, and passes after it."""

import os
import re
import subprocess
import sys

import pytest

from reproof.commands.export.as_test.demands import Demand
from reproof.commands.export.as_test.in_function import in_function
from reproof.commands.export.as_test.marks import without_marks
from reproof.commands.export.as_test.program import Program
from tests.user import HERE, NO_PLUGINS

GOOD = """\
import os, warnings
def check(x): return x
def total(xs): return float(sum(xs))
def old(): pass
def crash(): pass
def loss(): return 0.5
class Model:
    def double(self, x): return 2 * x
"""
BAD = f"""\
{GOOD}
def check(x):
    if x == 3:
        raise ValueError("boom")
    return x
def total(xs): return float(sum(xs if os.environ.get("LIB_PLAIN") else xs[1:]))
def old(): warnings.warn("too old", FutureWarning)
def crash(): os.abort()
def loss(): return float("nan")
class Model:
    def double(self, x): return self.__dict__.setdefault("stale", 2 * x)
"""
OUTPUT = "tests/test_bug.py"
MODULE = """\
import pytest
import lib
def test_control(): assert lib.check(1) == 1
@pytest.mark.bug
@pytest.mark.xfail(reason="open")
def test_three():
    open("written", "w")
    lib.crash()
"""
# The repro, its flags, and whether its test needs a process of its own.
SHAPES = {
    "own check": ("import lib\nassert lib.total([1, 2]) == 3\nopen('written', 'w')\n", (), False),
    "caught": (
        "import lib, sys\ntry:\n    lib.check(int(sys.argv[1]))\nexcept Exception as error:\n    print(error)\n",
        ("--raises", "ValueError", "--", "3"),
        True,
    ),
    "module with a crash": (MODULE, (), True),
    "warning": ("import lib\nlib.old()\n", ("--warns", "FutureWarning"), False),
    "text": ("import lib\nprint('sum', [lib.total([1, 2.5])])\n", ("--prints", "[2.5]", "--instead", "[3.5]"), False),
    "printed value": (
        "import lib, time\nfor n in (1, 2):\n    print(f'{lib.VERSION} {time.time()} {lib.total([n, 2.5]):.2f}')\n",
        ("--differs-from", "lib==1.0"),
        False,
    ),
    "long value in a way": (
        "import lib\ndef main():\n    totals = [lib.total([n / 7, 1]) for n in range(5000)]\nmain()\n",
        ("--differs-from", "env:LIB_PLAIN=1"),
        False,
    ),
    "nan": ("import lib\nprint('loss', lib.loss())\n", ("--nan",), False),
}


@pytest.fixture
def maintainer(user, index):
    for version, code in (("1.0", GOOD), ("1.1", BAD), ("1.2", GOOD)):
        index.add("lib", version, code)
    return user


def plain_pytest(user, code):
    """The exit code where that code is installed as lib."""
    site = user.folder.with_name("site")
    site.mkdir(exist_ok=True)
    (site / "lib.py").write_text(f"VERSION = 'next'\n{code}")
    (site / "reproof.py").write_text("raise ImportError('this user has no Reproof')")
    variables = os.environ | NO_PLUGINS | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", OUTPUT, "--strict-markers", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=user.folder, env=variables, check=False).returncode


def export(user, target, *flags):
    return user("export", target, "--test", "-o", OUTPUT, "--json", "--with", "lib==1.1", *flags)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_it_fails_before_the_fix_and_passes_after(maintainer, shape):
    body, flags, needs_a_process = SHAPES[shape]
    answer = export(maintainer, maintainer.write("bug.py", body), *flags)
    assert answer.code == 0, answer["check"]["reason"]
    text = (maintainer.folder / OUTPUT).read_text()
    assert ("subprocess" in text) is needs_a_process
    assert len(text) < 6000
    assert not re.search(r"EXPECTED = .*\d{10}\.", text)  # the time
    assert plain_pytest(maintainer, BAD) == 1
    assert plain_pytest(maintainer, GOOD) == 0
    assert sorted(path.name for path in maintainer.folder.iterdir()) == ["bug.py", "tests"]


@pytest.mark.slow
def test_the_projects_own_code_is_imported_and_not_copied(user):
    user.write("mine/__init__.py", BAD)
    answer = user("export", user.write("bug.py", "import mine\nmine.check(3)"), "--test", "-o", OUTPUT, *HERE)
    assert answer.code == 0, answer
    assert plain_pytest(user, "") == 1
    user.write("mine/__init__.py", GOOD)
    assert plain_pytest(user, "") == 0


@pytest.mark.slow
def test_data_is_named_and_can_be_embedded(maintainer):
    maintainer.write("size.txt", "3")
    maintainer.write("bug.py", "import lib\nlib.check(int(open('size.txt').read()))")
    assert export(maintainer, "bug.py")["needs"] == [str(maintainer.folder / "size.txt")]
    assert export(maintainer, "bug.py", "--embed", "size.txt", "--good", "lib==1.0")["passes_with"] == ["lib==1.0"]
    (maintainer.folder / "size.txt").unlink()
    assert plain_pytest(maintainer, GOOD) == 0


CAMPAIGN = """\
import lib
from reproof.guest.fuzzing import Campaign, Operation

def model():
    return lib.Model()

def campaign():
    from hypothesis import strategies as st

    return Campaign(model, [Operation("double", {"x": st.integers(1, 2)})], interrupts=False)
"""


@pytest.mark.slow
def test_a_finding_has_no_absolute_path_and_becomes_a_test(user):
    user.write("lib.py", BAD)
    user.write("stale.py", CAMPAIGN)
    finding = user("fuzz", "stale.py", "--json", *HERE)["findings"][0]["script"]
    assert str(user.folder.parent) not in (user.folder / finding).read_text()
    answer = user("export", finding, "--test", "-o", OUTPUT, *HERE)
    assert answer.code == 0, answer
    (user.folder / "stale.py").unlink()
    assert plain_pytest(user, "") == 1
    user.write("lib.py", GOOD)
    assert plain_pytest(user, "") == 0


@pytest.mark.slow
@pytest.mark.parametrize(("out", "path"), [("found", "../stale.py"), ("../far", "stale.py")])
def test_a_finding_names_its_repro_from_its_own_folder_or_the_working_one(user, out, path):
    user.write("lib.py", BAD)
    user.write("stale.py", CAMPAIGN)
    finding = user("fuzz", "stale.py", "--json", *HERE, "--out", out)["findings"][0]["script"]
    assert f"use_repro({path!r})" in (user.folder / finding).read_text()


def as_function(script):
    empty = dict.fromkeys(["plugins", "arguments", "import_folders", "imported", "notes"], ())
    program = Program(script=script, is_script=True, files={}, variables={}, script_among_data=None, held={}, **empty)
    return in_function(program, Demand(evidence=()), "test_it")


@pytest.mark.parametrize(
    "script",
    [
        '"""Text."""\nSIZE = 3\n\ndef f():\n    return SIZE\n\n# why\nseen.append(f())\n',
        "x = 1\nif __name__ == '__main__':\n  x += 2\n  seen.append(x)\n",
        "def f(): return g()\ndef g(): return text\ntext = str('''a\nb''')\nseen.append(f())\n",
        "def f(): return 1\nseen.append(f())\ndef f(): return 2\nseen.append(f())\n",
        "n = 1\ndef f(): return n\nseen.append(f())\nn = 2\nseen.append(f())\n",
        "import json\ninput = json.loads('1')\nseen.append([input + 1 for _ in range(2)])\n",
        "class A:\n    def f(self, x): return x\nx = A().f('数据')\nseen.append(x)\n",
    ],
)
def test_a_script_means_the_same_as_a_function(script, tmp_path, monkeypatch):
    as_a_script = {"seen": [], "__name__": "__main__"}
    exec(script, as_a_script)
    as_a_test = {"seen": [], "__name__": "test_it"}
    exec(as_function(script), as_a_test)
    assert as_a_test["seen"] == []
    as_a_test["test_it"](tmp_path, monkeypatch)
    assert as_a_test["seen"] == as_a_script["seen"]


@pytest.mark.parametrize(
    "script",
    [
        "size = int('3')\nclass A:\n    n = size\nsave(A())\n",
        "size = int('3')\ndef f(): return size\npool.map(f)\n",
        "count = 0\ndef f():\n    global count\n    count += 1\nf()\n",
        "import torch\ntorch.set_default_dtype(torch.half)\n",
        "import torch\ntorch.backends.cudnn.benchmark = True\n",
        "import os\nos.environ['A'] = '1'\n",
        "import sys\nsys.exit(f())\n",
        "from numpy import *\nones(1)\n",
        "sum = sum([1])\n",
        "def test(model): pass\ntest(1)\n",
    ],
)
def test_what_a_function_would_change_gets_a_process(script):
    assert as_function(script) is None


def test_a_module_loses_only_the_marks_that_need_reproof_or_expect_a_failure():
    module = "@pytest.mark.bug\n@pytest.mark.slow\n@mark.xfail(\n    strict=True\n)\ndef test_it(): pass\n"
    assert without_marks(module) == "@pytest.mark.slow\ndef test_it(): pass\n"
    assert "bug" not in without_marks("pytestmark = [pytest.mark.bug]\ncase = param(1, marks=pytest.mark.bug)\n")


def test_a_repro_that_passes_gives_no_test(user):
    answer = user("export", user.write("bug.py", "print(1)"), "--test", "-o", OUTPUT, *HERE)
    assert answer.code == 1
    assert not (user.folder / OUTPUT).exists()


def test_a_secret_does_not_go_into_a_test(user):
    user.write("bug.py", "API_KEY = 'correct-horse-battery-9'\nraise ValueError(API_KEY)")
    answer = user("export", "bug.py", "--test", "-o", OUTPUT, *HERE)
    assert "the secret API_KEY" in answer.out
    assert not (user.folder / OUTPUT).exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--grows", "50"], "depends on the machine"),
        (["--prints", "2"], "--instead"),
        (["--before", "bug.py"], "--keep-files"),
    ],
)
def test_what_a_plain_test_cannot_assert_is_refused(user, flags, words):
    user.write("bug.py", "print(2)")
    assert user("export", "bug.py", "--test", "-o", OUTPUT, *flags).is_refusal(words)
