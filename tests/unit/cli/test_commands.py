"""The command line and the Python API."""

import shlex
import sys
from pathlib import Path

import pytest

import reproof
from reproof.cli.arguments import override_words, shell_line
from tests.projects import write_project
from tests.user import HERE


@pytest.fixture
def project(user):
    write_project(user)
    return user


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("there", 0),
        ("gone", 1),
        ("other", 125),
        ("gone --expect absent", 0),
        ("there --expect absent", 1),
        ("fixed", 0),
        ("fixed --expect reproduced", 1),
        ("there fixed", 0),
        ("there other", 125),
        ("other gone", 1),
        ("gone --git-bisect", 0),
        ("there --git-bisect", 1),
        ("other --git-bisect", 125),
        ("missing --git-bisect", 128),
    ],
)
def test_exit_codes(project, words, code):
    assert project("run", *words.split(), *HERE).code == code


def test_json_has_one_object_for_each_target(project):
    there, gone = project.run("there", "gone").documents
    assert {"schema": 1, "repro": "there", "verdict": "reproduced"}.items() <= there.items()
    assert there["failure"] == {
        "type": "ValueError",
        "message": "invalid literal for int() with base 10: 'x'",
        "frames": [f"{project.folder}/repros/there.py:<module>: int('x')"],
        "signal": None,
    }
    python = ".".join(map(str, sys.version_info[:3]))
    assert there["environment"].pop("interpreter").endswith("/bin/python")
    assert there["environment"] == {
        "python": python,
        "platform": "linux",
        "device": "cpu",
        "simulated": [],
        "packages": {},
        "source": None,
        "code": None,
        "through": None,
        "card": None,
    }
    assert gone["verdict"] == "absent"
    assert gone["failure"] is None
    assert gone["reason"]
    assert gone["seconds"] > 0


def test_the_summary_gives_a_command_that_repeats_the_run(user, index):
    index.add("lib", "1.0", "def fail(): int('x')")
    user.write("my bug.py", "import lib\nlib.fail()")
    out = user("run", "my bug.py", "--with", "lib<2", "--match=-?literal for int\\(", "--timeout", "1234567").out
    lines = dict(line.split(maxsplit=1) for line in out.splitlines()[1:])
    assert out.startswith("my bug: reproduced in ")
    assert lines["at"] == "lib/__init__.py:2 in fail: def fail(): int('x')"
    assert "lib 1.0" in lines["versions"]
    assert "Traceback" in (user.folder / Path(lines["log"]).expanduser()).read_text()
    assert user(*shlex.split(lines["again"])[1:]).out.splitlines()[1:-1] == out.splitlines()[1:-1]


def test_names_come_from_the_nearest_folder_then_the_corpus(project):
    project.write("repros/_shared.py")
    project.write("repros/wan_vae.py", "import os")
    below = project.write("src/deep/file.txt").parent
    listed = {each["repro"]: each for each in project("list", "--json", cwd=below).documents}
    assert listed["wan_vae"]["path"] == str(project.folder / "repros/wan_vae.py")
    assert listed["fastspeech2_vae"]["issue"].endswith("/issues/8")
    assert listed["fastspeech2_vae"]["package"] == "paddlepaddle-gpu"
    assert "_shared" not in listed
    assert project("run", "there", *HERE, cwd=below).code == 0


def test_one_broken_header_does_not_hide_the_list(project):
    project.write("repros/broken.py", "", "oops")
    answer = project("list")
    assert answer.code == 2
    assert "About there." in answer.out
    assert "broken.py" in answer.err


def test_doctor_reports_pythons_and_an_index_in_trouble(user, index):
    answer = user("doctor", "--json")
    assert answer.code == 0
    assert ".".join(map(str, sys.version_info[:3])) in answer["pythons"]
    index.status = 503
    answer = user("doctor")
    assert answer.code == 2
    assert "cannot reach" in answer.out


def test_the_python_api(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("REPROOF_CACHE_DIR", project.variables["REPROOF_CACHE_DIR"])
    overrides = reproof.Overrides(interpreter=sys.executable, signature=reproof.Signature(raises="KeyError"))
    assert reproof.run("other", overrides).verdict == reproof.Verdict.REPRODUCED
    assert all(getattr(reproof, name) for name in reproof.__all__)


def test_an_isolated_repros_output_cannot_drive_the_terminal(user):
    user.write("bug.py", "print('\\x1b[2J名')", "[tool.reproof]\nisolated = true")
    assert user("run", "bug.py", "-s").out.startswith("\\x1b[2J名\n")


def test_a_command_names_its_secrets_and_the_shell_expands_only_those():
    overrides = reproof.Overrides(arguments=("--token=swordfish", "$HOME", "--max-new-tokens", "3"))
    assert shell_line(override_words(overrides)) == """-- --token="$TOKEN" '$HOME' --max-new-tokens 3"""


@pytest.mark.slow
def test_a_bisection_holds_no_secret(user, index):
    index.add("lib", "1.0", "def work(key): raise ValueError(f'invalid key {key}')")
    index.add("lib", "1.1", "def work(key): pass")
    user.write("bug.py", "import lib, sys\nlib.work(sys.argv[2])", 'dependencies = ["lib==1.0"]')
    answer = user("bisect", "bug.py", "lib", "--json", "--", "--hub-token", "swordfish")
    assert "swordfish" not in answer.out + answer.err
    assert answer["signature"] == [{"raises": "ValueError", "match": r"invalid key \S+"}]
    assert "To run it, set `HUB_TOKEN`" in answer["markdown"]


@pytest.mark.parametrize("address", ["{}/k3y9x7q1/", "{}/k3y9x7q1/simple", "{}/simple?access=k3y9x7q1"])
def test_doctor_shows_no_token_of_an_index(user, index, address):
    user.variables["PIP_INDEX_URL"] = address.format(index.url)
    assert "k3y9x7q1" not in user("doctor").out
