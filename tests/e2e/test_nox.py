"""Repros and commands as nox sessions."""

import os
import signal

import pytest

from tests.matrices import waiting
from tests.projects import RAISES, write_project
from tests.user import HERE, ROOT, eventually, finish, go_on_after

NOXFILE = "import pathlib, reproof\nreproof.add_sessions(pathlib.Path(__file__).parent)"


@pytest.fixture
def project(user):
    write_project(user)
    return user


@pytest.mark.slow
def test_nox_sessions_pass_arguments_on_and_are_green_only_after_a_run(project):
    project.write("noxfile.py", NOXFILE)
    project.write("repros/run.py", "import no_such_framework", "broken header")
    listing = project("-l", module="nox").out
    assert all(line in listing for line in ("- there", "-> About there.", "- repro-run", "- doctor"))
    codes = {
        "-s there": 0,
        "-s gone": 1,
        "-s gone -- --expect absent": 0,
        "-s other": 1,
        "-s there -- --python 3.5": 1,
        "-s there --install-only": 1,
    }
    assert {words: project(*words.split(), module="nox").code for words in codes} == codes


def test_nox_keeps_progress_out_of_the_json(user):
    user.write("noxfile.py", NOXFILE)
    user.write("repros/slow.py", waiting(user.outside) + "int('x')", RAISES)
    process = user.start("-s", "slow", "--", "--json", f"--allow-write={user.outside}", *HERE, module="nox")
    assert go_on_after("running slow", process, user)["verdict"] == "reproduced"


def test_nox_lets_an_interrupted_command_finish(user):
    slow = """\
        #!/bin/sh
        trap 'sleep 1; echo the best so far; exit' INT
        touch started
        for _ in $(seq 600); do sleep 0.1; done
    """
    user.write("harness", slow).chmod(0o755)
    user.write("noxfile.py", NOXFILE.replace(".parent)", ".parent, python=lambda _: './harness')"))
    process = user.start("-s", "shrink", module="nox", start_new_session=True)
    assert eventually((user.folder / "started").exists)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert finish(process).out == "the best so far\n"


def test_a_bare_nox_runs_no_repro(user):
    listing = user("-l", module="nox", cwd=ROOT).out.splitlines()
    assert [line.split()[1] for line in listing if line.startswith("* ")] == ["tests", "lint"]
    assert {path.stem for path in ROOT.glob("repros/[!_]*.py")} <= {
        line.split()[1] for line in listing if line[:2] == "- "
    }


@pytest.mark.slow
def test_tags_select_by_framework_and_by_weight(user):
    user("init")
    for name, needs in {"a": '"Torch==2.0"', "b": '"paddlepaddle-gpu", "numpy"', "c": '"numpy"'}.items():
        user.write(f"repros/{name}.py", "1 / 0", f"dependencies = [{needs}]")

    def selected(tag):
        return "".join(line[2] for line in user("-l", "-t", tag, module="nox").out.splitlines() if line[:2] == "* ")

    expected = {"repro": "abc", "torch": "a", "paddle": "b", "heavy": "ab", "light": "c", "numpy": "bc"}
    assert {tag: selected(tag) for tag in expected} == expected
