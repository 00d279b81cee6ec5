"""Other Pythons than the one that runs the tests."""

from pathlib import Path

import pytest

from tests.matrices import grid, matrix, rows, write_repro
from tests.unit.commands.test_bisect import bisect, window
from tests.unit.environments.test_interpreters import SHOW, hide_pythons
from tests.unit.execution.hosts import WALLED, command_on
from tests.unit.verdict.test_modules import CRASH, SEGV, module
from tests.user import OWN, ROOT


@pytest.mark.index
def test_a_missing_python_comes_from_conda_forge_and_pyenvs_inactive_ones_are_found(online_user):
    user = online_user
    hide_pythons(user)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "first cache")
    answer = user.run(user.write("bug.py", SHOW), "--python", "3.8")
    assert answer["environment"]["python"].startswith("3.8.")
    prefix = Path(answer["failure"]["message"])
    assert prefix.is_relative_to(user.folder / "first cache")

    (user.folder / "pyenv/versions").mkdir(parents=True)
    (user.folder / "pyenv/versions/3.8.0").symlink_to(prefix)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "second cache")
    assert user.run("bug.py", "--python", "3.8")["failure"]["message"] == str(prefix)
    assert user.run("bug.py", "--python", "3.98")["verdict"] == "untestable"


@pytest.mark.index
def test_an_isolated_repro_reads_the_certificates_and_time_zones_of_a_python_from_conda(online_user):
    user = online_user
    hide_pythons(user)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "cache")
    script = user.write("bug.py", "import ssl, zoneinfo\nssl.create_default_context()\nzoneinfo.ZoneInfo('Asia/Tokyo')")
    assert user.run(script, "--python", "3.9", "--isolated")["verdict"] == "absent"


@pytest.mark.index
def test_a_python_that_was_built_for_old_kernels_starts_programs_on_each_host(online_user):
    user = online_user
    hide_pythons(user)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder.parent / "cache")
    user.write("data/rows.csv", "1")
    script = user.write("bug.py", "import subprocess\nsubprocess.check_call('/bin/cp data/rows.csv copy', shell=True)")
    for host in WALLED:
        assert command_on(host, user, "run", "--json", script, "--python", "3.7")["verdict"] == "absent", host


@pytest.mark.index
def test_a_python_with_wheels_is_chosen(online_user):
    answer = online_user.run(online_user.write("bug.py", "import markupsafe"), "--with", "markupsafe==1.1.1")
    assert answer["verdict"] == "absent"
    assert answer["environment"]["python"].rpartition(".")[0] in ("3.6", "3.7", "3.8", "3.9")


@pytest.mark.index
@pytest.mark.parametrize("python", ["3.7", "3.8", "3.13"])
def test_old_and_new_pythons_run_modules(online_user, python):
    online_user.write("conftest.py", (ROOT / "conftest.py").read_text())
    online_user.write("repros/bug.py", module(f"bug: {CRASH}", "control: pass"), SEGV)
    answer = online_user.run("bug", "--python", python)
    assert answer["verdict"] == "reproduced"
    assert answer["environment"]["python"].startswith(python + ".")


@pytest.mark.index
def test_python_3_6_runs_scripts(online_user):
    script = online_user.write("bug.py", "import threading\nthreading.Thread(target=int, args='x').start()")
    answer = online_user.run(script, "--python", "3.6", "--raises", "ValueError")
    assert answer["verdict"] == "reproduced"
    assert answer["environment"]["packages"] == {}
    assert answer["environment"]["python"].startswith("3.6.")


@pytest.mark.index
@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ([("X", "==3.8.*"), ("o", ">=3.8")], ["1.1", "1.2"]),
        ([("o", "==3.8.*"), ("X", ">=3.8")], [None, "1.1"]),
        ([("o", ">=3.7,<3.9"), ("X", ">=3.7")], [None, "1.1"]),
    ],
    ids=["a real edge", "a Python that hides the bug", "two that hide it"],
)
def test_an_edge_is_never_a_change_of_python(user, index, old, expected):
    del user.variables["REPROOF_CONDA_CHANNEL"]
    for minor, (mark, python) in enumerate([*old, ("X", ">=3.8")]):
        code = f"import sys\ndef work(): int('bug' if {mark == 'X'} and sys.version_info >= (3, 9) else 1)"
        index.add("lib", f"1.{minor}", code, day="2040-01-01", python=python)
    user.write("bug.py", "import lib\nlib.work()", f'requires-python = "=={OWN}.*"')
    answer = bisect(user, "--bad", "1.2")
    assert window(answer)[:2] == expected
    assert ("depends on Python" in answer["markdown"]) == (expected[0] is None)


@pytest.mark.index
def test_a_pass_on_a_python_that_hides_the_bug_does_not_count(user, index):
    del user.variables["REPROOF_CONDA_CHANNEL"]
    code = "import sys\ndef work(): int('bug' if sys.version_info >= (3, 9) else 1)"
    index.add("lib", "1.0", code, day="2020-06-01", python="==3.8.*")
    index.add("lib", "1.1", code, day="2020-06-01", python=">=3.8")
    index.add("lib", "1.2", code, day="2040-01-01", python=">=3.8")
    write_repro(user, "lib==1.2")
    assert matrix(user).code == 0
    assert grid(user) == {"bug": "-XX"}
    assert "no pass on Python 3.8 counts" in rows(user)["bug"]["notes"][0]
