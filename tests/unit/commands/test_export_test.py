"""`export --test`: the written test fails under plain pytest before the fix, and passes after it."""

import os
import subprocess
import sys

import pytest

from tests.user import HERE, NO_PLUGINS

GOOD = """\
import os, time, warnings
def check(x): return x
def total(xs): return float(sum(xs))
def old(): pass
def crash(): pass
def wait(): pass
def ramp(n): return [i / 7 for i in range(n)]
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
def wait(): time.sleep(999)
def ramp(n): return [0.0 if i == 900 else i / 7 for i in range(n)]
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
    assert lib.check(3) == 3
"""
TWO_WAYS = "--differs-from", "env:LIB_PLAIN=1"
REFERENCE = "--differs-from", "lib==1.0"
# The repro, its flags, and whether its test needs a process of its own.
SHAPES = {
    "script": ('"""Boom."""\nimport lib\nSIZE = 3\n\ndef f():\n    return lib.check(SIZE)\n\n# why\nf()\n', (), False),
    "main guard": ("import lib\nx = 1\nif __name__ == '__main__':\n    x += 2\n    lib.check(x)\n", (), False),
    "closure": ("import lib\ndef f(): return lib.check(len(text))\ntext = str('''a\nb''')\nf()\n", (), False),
    "own check": ("import lib\nassert lib.total([1, 2]) == 3\nopen('written', 'w')\n", (), False),
    "pickled class": (
        "import lib, pickle\nsize = int('3')\nclass A:\n    n = size\nlib.check(A.n)\npickle.dumps(A())\n",
        (),
        True,
    ),
    "arguments": ("import lib, sys\nlib.check(int(sys.argv[1]))\n", ("--", "3"), True),
    "exit": ("import lib, sys\nif lib.total([1, 2]) != 3:\n    sys.exit(1)\n", (), True),
    "caught": (
        "import lib\ntry:\n    lib.check(3)\nexcept Exception as error:\n    print(error)\n",
        ("--raises", "ValueError"),
        True,
    ),
    "hash seed": ("import lib, sys\nlib.check(1 if sys.flags.hash_randomization else 3)\n", (), True),
    "module": (MODULE, (), False),
    "module with a crash": (MODULE.replace("assert lib.check(3) == 3", "lib.crash()"), (), True),
    "crash": ("import lib\nlib.crash()\n", (), True),
    "warning": ("import lib\nlib.old()\n", ("--warns", "FutureWarning"), False),
    "text": ("import lib\nprint('sum', [lib.total([1, 2.5])])\n", ("--prints", "[2.5]", "--instead", "[3.5]"), False),
    "variable": ("import lib\nresult = {'sum': lib.total([1, 2.5])}\n", REFERENCE, False),
    "printed value": (
        "import lib, time\nfor n in (1, 2):\n    print(f'{lib.VERSION} {time.time()} {lib.total([n, 2.5]):.2f}')\n",
        REFERENCE,
        False,
    ),
    "long value": ("import lib\ndef main():\n    ramp = lib.ramp(5000)\nmain()\n", REFERENCE, False),
    "way": ("import lib\nresult = lib.total([1, 2.5])\n", TWO_WAYS, False),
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
@pytest.mark.parametrize("out", ["found", "../far", None])
def test_a_finding_has_no_absolute_path_and_becomes_a_test(user, out):
    user.write("lib.py", BAD)
    user.write("stale.py", CAMPAIGN)
    finding = user("fuzz", "stale.py", "--json", *HERE, *(["--out", out] if out else []))["findings"][0]["script"]
    assert str(user.folder.parent) not in (user.folder / finding).read_text()
    answer = user("export", finding, "--test", "-o", OUTPUT, *HERE)
    assert answer.code == 0, answer
    (user.folder / "stale.py").unlink()
    assert plain_pytest(user, "") == 1
    user.write("lib.py", GOOD)
    assert plain_pytest(user, "") == 0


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
