"""`reproof export`: one file, which `uv run` runs with no Reproof."""

import subprocess
import sys

import pytest

from reproof.repro.targets import load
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


@pytest.mark.slow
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
    assert "ZeroDivisionError" in ran.out
    assert "1 failed, 1 passed" in ran.out


@pytest.mark.slow
def test_the_conftest_of_init_stays_behind(project):
    project("init")
    project.write("repros/empty.py", "import lib, pytest\n@pytest.mark.bug\ndef test_bug(): lib.mean([])", HEADER)
    assert project("export", "empty", "-o", "out.py", "--json")["files"] == []


@pytest.mark.slow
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


def test_a_script_that_passes_is_not_exported(user):
    answer = user("export", user.write("bug.py", "int('1')"), "-o", "out.py", "--raises", "ZeroDivisionError")
    assert answer.code == 1
    assert not (user.folder / "out.py").exists()


READS_ITS_DATA = """\
import os, sys
sizes = [open(sys.argv[1].removeprefix("--sizes=")).read(), open(os.path.dirname(__file__) + "/beside.txt").read()]
assert open("data/image.bin", "rb").read() == b"\\xff\\r\\n"
raise_it = 1 / (sizes != ["3", "4\\n"])
"""


def test_the_files_that_it_still_needs_are_named_and_can_be_embedded(user, tmp_path):
    sizes = user.write(tmp_path / "my data/sizes.txt", "3")
    beside = user.write("repros/beside.txt", "4\n")
    image = user.write("data/image.bin")
    image.write_bytes(b"\xff\r\n")
    user.write("repros/bug.py", READS_ITS_DATA)
    export = ("export", "bug", "-o", "out.py", "--json", "--raises", "Exception")

    refused = user(*export, "--", f"--sizes={sizes}")
    assert refused.code == 125
    assert set(refused["needs"]) == {str(sizes), str(beside), str(image)}
    assert not (user.folder / "out.py").exists()

    assert user(*export, "--embed", sizes, "--embed", beside, "--embed", "data", "--", f"--sizes={sizes}").code == 0
    assert str(tmp_path) not in (user.folder / "out.py").read_text()
    sizes.unlink()
    assert uv_run(user, "out.py").err.endswith("ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize("reading", ["open('FOLDER' + '/size.txt')", "os.popen(f'cat FOLDER/size.txt')"])
def test_a_path_that_the_script_computes_or_hands_to_a_program_is_noticed(user, tmp_path, reading):
    user.write(tmp_path / "size.txt", "3")
    user.write("bug.py", f"import os\n1 / ({reading}.read() != '3')".replace("FOLDER", str(tmp_path)))
    assert user("export", "bug.py", "-o", "out.py", "--json")["needs"] == [str(tmp_path / "size.txt")]


@pytest.mark.slow
def test_a_module_finds_an_embedded_file_beside_itself(user):
    user.write("size.txt", "0")
    test = "def test_bug(): 1 / int(pathlib.Path(__file__).with_name('size.txt').read_text())"
    user.write("bug.py", f"import pathlib, pytest\n@pytest.mark.bug\n{test}")
    answer = user("export", "bug.py", "-o", "out.py", "--embed", "size.txt", "--raises", "ZeroDivisionError")
    assert answer.code == 0, answer


def test_too_much_to_embed_is_refused(user):
    user.write("big.txt", "x" * 600_000)
    assert user("export", user.write("bug.py", "1 / 0"), "-o", "out.py", "--embed", "big.txt").is_refusal("500 KB")


@pytest.mark.slow
def test_a_module_that_git_ignores_goes_in_only_when_named(user):
    subprocess.run(["git", "init", "-q", user.folder], check=True)
    user.write(".gitignore", "settings.py")
    user.write("settings.py", "BATCH = 0\nPASSWORD = 'swordfish'")
    user.write("bug.py", "import settings\n1 / settings.BATCH")
    assert "settings.py (which git ignores)" in user("export", "bug.py", "-o", "out.py").out
    assert user("export", "bug.py", "-o", "out.py", "--embed", "settings.py").code == 0
    assert "swordfish" not in (user.folder / "out.py").read_text()


def test_secrets_come_from_the_environment_of_whoever_runs_the_file(user):
    body = """
        import os, sys
        API_KEY = "in-the-text"
        values = [sys.argv[1], os.environ["DATABASE"], os.environ["HF_TOKEN"], API_KEY, os.environ["BATCH"]]
        int(" ".join(values))
    """
    user.write("bug.py", body, '[tool.reproof]\nvariables = {DATABASE = "db://me:in-the-header@host"}')
    user.variables |= {"HF_TOKEN": "in-a-variable", "BATCH": "3"}
    flags = ("--pass-env", "HF_TOKEN", "--pass-env", "BATCH", "--", "--token=in-an-argument")
    answer = user("export", "bug.py", "-o", "out.py", *flags)
    text = (user.folder / "out.py").read_text()
    assert "in-" not in text + answer.out
    assert "must set TOKEN, URL_LOGIN, API_KEY, HF_TOKEN" in answer.out

    del user.variables["BATCH"]
    assert "set TOKEN" in uv_run(user, "out.py").err
    user.write("out.py", text)
    user.variables |= {"TOKEN": "a", "URL_LOGIN": "b", "HF_TOKEN": "c", "API_KEY": "d"}
    assert uv_run(user, "out.py").err.endswith("'--token=a db://b@host c d 3'\n")


def test_the_kit_goes_in_like_a_local_file(user):
    user.write("bug.py", "from reproof.kit.loading import load_alone\nload_alone('json.decoder').scanstring('x', 1)")
    answer = user("export", "bug.py", "-o", "out.py", "--json")
    assert answer["files"] == ["reproof/kit/__init__.py", "reproof/kit/loading.py"]
    assert "JSONDecodeError" in uv_run(user, "out.py").err


@pytest.mark.slow
def test_an_isolated_repro_stays_isolated(user):
    user.write("bug.py", "1 / 0", "[tool.reproof]\nisolated = true")
    for command in ("export", "shrink"):
        assert user(command, "bug.py", "-o", f"{command}ed.py", "--no-isolated").code == 0
        assert load(user.folder / f"{command}ed.py").isolated


def test_what_cannot_travel_is_refused(user):
    user.write("shim.c")
    user.write("bug.py", "1 / 0", '[tool.reproof]\npreload = ["shim.c"]\nenvs.recent.preload = []')
    assert user("export", "bug.py", "-o", "out.py").is_refusal("preload", "--env recent")
    assert user("export", "bug.py", "-o", "out.py", *HERE).is_refusal("--interpreter")
    assert user("export", "bug.py", "-o", "shim.c").is_refusal("--force")


@pytest.mark.slow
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
