"""`reproof export`: one file, which `uv run` runs with no Reproof."""

import sys

import pytest

from tests.user import HERE

MODULE = '''\
"""An empty batch."""

from __future__ import annotations

import lib
import pytest

from fixtures.batches import EMPTY
from reproof.guest import simulating
from reproof.guest.fuzzing import Campaign


def test_control(full):
    assert lib.mean(full) == 2


@pytest.mark.bug
def test_bug():
    with simulating("a batch"):
        assert lib.mean(EMPTY) == 0


def campaign():
    return Campaign(list, [])
'''
CONFTEST = (
    "import pytest\n@pytest.fixture\ndef full():\n    return [2]\n@pytest.fixture\ndef spare():\n    import torch\n"
)
HEADER = 'dependencies = ["lib"]\n[tool.reproof]\nsignature = [{raises = "ZeroDivisionError"}]\n'


@pytest.fixture
def project(user, index):
    index.add("inner", "1.0", "ZERO = 0")
    index.add("lib", "1.0", "import inner\ndef mean(xs): return sum(xs) / (len(xs) + inner.ZERO)", requires=["inner"])
    index.add("hypothesis", "7.0")
    return user


def uv_run(user, file):
    """In a folder that holds nothing else."""
    (elsewhere := user.folder.parent / "else where").mkdir(exist_ok=True)
    (user.folder / file).rename(elsewhere / file)
    sources = "--default-index", user.variables["PIP_INDEX_URL"], "--find-links", user.variables["PIP_FIND_LINKS"]
    return user("run", "-q", "--python", sys.executable, *sources, file, module="uv", cwd=elsewhere)


def test_a_module_takes_its_fixtures_and_its_pins_along(project, index):
    project.write("conftest.py", CONFTEST)
    project.write("fixtures/batches.py", 'from .sizes import NONE\n"""\n#> x.py\n噪"""\nEMPTY = [1] * NONE\n')
    project.write("fixtures/sizes.py", "NONE = 0\n")
    project.write("fixtures/unused.py", "raise SystemExit\n")
    project.write("repros/empty.py", MODULE, HEADER)
    answer = project("export", "empty", "-o", "out.py", "--json")
    assert answer["files"] == ["fixtures/batches.py", "fixtures/sizes.py", "repro_conftest.py", "reproof/guest.py"]
    text = (project.folder / "out.py").read_text("utf-8")
    assert not any(word in text for word in ("torch", "Campaign", str(project.folder), "127.0.0.1"))

    index.add("inner", "2.0", "ZERO = 1")  # either would hide the bug
    index.add("lib", "2.0", "def mean(xs): return sum(xs)")
    ran = uv_run(project, "out.py")
    assert ran.code == 1
    assert all(said in ran.out for said in ("ZeroDivisionError", "1 failed, 1 passed")), ran


def test_the_conftest_of_init_stays_behind(project):
    project("init")
    project.write("repros/empty.py", "import lib, pytest\n@pytest.mark.bug\ndef test_bug(): lib.mean([])", HEADER)
    assert project("export", "empty", "-o", "out.py", "--json")["files"] == []


def test_a_script_keeps_its_variables_and_its_packages_without_dependencies(project, index):
    index.add("big", "1.0", "import os\nSIZE = int(os.environ['SIZE'])", requires=["nowhere"])
    header = 'dependencies = ["big"]\n[tool.reproof]\nno-deps = ["big"]\nvariables = {SIZE = "0"}'
    project.write("bug.py", "import big\n1 / big.SIZE\n", header)
    assert project("export", "bug.py", "-o", "out.py").code == 0
    assert project.run("out.py")["verdict"] == "reproduced"
    assert uv_run(project, "out.py").err.endswith("ZeroDivisionError: division by zero\n")


def test_a_flaky_bug_is_exported_with_a_seed_that_shows_it(user):
    user.write("bug.py", "import os\nassert os.environ['PYTHONHASHSEED'] != '2', 'unlucky'\n")
    assert user("export", "bug.py", "-o", "out.py", "--repeat", "4", "--match", "unlucky").code == 0
    assert uv_run(user, "out.py").err.endswith("AssertionError: unlucky\n")


@pytest.mark.parametrize(
    ("body", "code"), [("int('1')", 1), ("import os\n1 / len(open(os.path.dirname(__file__) + '/data').read())", 125)]
)
def test_a_file_that_would_not_show_the_bug_is_not_written(user, body, code):
    user.write("data")
    answer = user("export", user.write("bug.py", body), "-o", "out.py", "--raises", "ZeroDivisionError")
    assert answer.code == code
    assert not (user.folder / "out.py").exists()


def test_what_cannot_travel_is_refused(user):
    user.write("shim.c")
    user.write("bug.py", "1 / 0", '[tool.reproof]\npreload = ["shim.c"]\nenvs.recent.preload = []')
    assert user("export", "bug.py", "-o", "out.py").is_refusal("preload", "--env recent")
    assert user("export", "bug.py", "-o", "out.py", *HERE).is_refusal("--interpreter")
    assert user("export", "bug.py", "-o", "shim.c").is_refusal("--force")


@pytest.mark.parametrize(
    "body",
    [
        "import pytest\n@pytest.mark.bug\n@pytest.mark.xfail\ndef test_it(): int('boom')",
        "import threading\nthreading.Thread(target=int, args=['boom']).start()",
        "try:\n    int('boom')\nexcept ValueError as error:\n    print(error)",
        "import sys\nint('1' if sys.flags.hash_randomization else 'boom')",
    ],
    ids=["xfail", "thread", "printed", "hash seed"],
)
def test_the_file_fails_under_uv_as_it_did_under_reproof(user, body):
    assert user("export", user.write("bug.py", body), "-o", "out.py").code == 0
    ran = uv_run(user, "out.py")
    assert ran.code == 1
    assert "'boom'" in ran.out + ran.err


def test_a_failure_that_only_reproof_sees_is_not_exported(user):
    user.write("bug.py", "import concurrent.futures as c\nc.ThreadPoolExecutor().submit(int, 'x')")
    answer = user("export", "bug.py", "-o", "out.py", "--json")
    assert answer.code == 125
    assert answer["path"] is None
    assert "without Reproof" in answer["check"]["reason"]
