"""What Reproof 0.1.0 (commit 6a8f6fa) wrote and offered still works.

Never write files/ anew: users have such files. A later release may add its own beside them. In them, @FOLDER@ stands
for the user's folder, @PYTHON@ for the running Python, and @pytest@ and the like for that package's installed version.
"""

import importlib
import inspect
import json
import re
import sys
from importlib import metadata
from pathlib import Path

import pytest

import reproof
from tests.released import project
from tests.user import HERE

FILES = Path(__file__).with_name("files")
FLAGS = json.loads((FILES / "flags.json").read_text("utf-8"))
PUBLIC_NAMES = {
    "reproof": """
        Bisection Effort Explanation Fuzzing IndexUnreachable Overrides ReproofError RunResult Scope Signature
        UsageError Verdict Verification add_sessions bisect bisect_commits bisect_environments check_lock explain
        export fuzz init list_repros load lock matrix new run shell shrink verify
    """,
    "reproof.guest": "requested_checkout requested_device simulating",
    "reproof.guest.fuzzing": """
        Campaign Operation Violation attempt check fresh interrupted item keep made unchanged use_repro
    """,
}
# The arguments that programs pass by position.
LEADING_PARAMETERS = {
    "run": "target overrides",
    "shell": "target command overrides",
    "verify": "target overrides base",
    "bisect": "target package scope overrides",
    "bisect_commits": "target repository scope overrides",
    "bisect_environments": "target good bad scope overrides",
    "explain": "target package bad good scope overrides",
    "fuzz": "target effort overrides",
    "shrink": "target output overrides",
    "export": "target output overrides",
    "matrix": "targets scope overrides workload",
    "add_sessions": "root python taken",
    "Signature": "raises match where signal hang",
}


def restore(user, name, path=None):
    known = {"FOLDER": user.folder.as_posix(), "PYTHON": "{}.{}".format(*sys.version_info)}
    text = (FILES / f"{name}.txt").read_text("utf-8")
    return user.write(
        path or name, re.sub(r"@(\w+)@", lambda mark: known.get(mark[1]) or metadata.version(mark[1]), text)
    )


@pytest.mark.slow
def test_a_lock_is_current_and_its_pins_are_used(user, index):
    project.set_up(user, index)
    index.add("base", "2.0", "ZERO = 1")  # would hide the bug
    lock = restore(user, "empty.lock", "repros/empty.lock")
    before = lock.read_bytes()
    assert user("lock", "--check", "empty").code == 0
    answer = user.run("empty")
    assert answer["verdict"] == "reproduced"
    assert answer["environment"]["packages"]["base"] == "1.0"
    assert user.run("empty", "--env", "recent")["verdict"] == "absent"
    assert lock.read_bytes() == before


def test_a_findings_script_reproduces_until_the_bug_is_fixed(user, index):
    script = restore(user, "finding.py")
    for name, version in re.findall(r'"([\w-]+)==([\d.]+)"', script.read_text("utf-8")):
        index.add(name, version)  # hypothesis and its dependency: the header pins them, and the script imports neither
    for source, verdict in ((project.STALE, "reproduced"), (project.FRESH, "absent")):
        user.write("stale.py", source)
        assert user.run(script)["verdict"] == verdict


def test_a_findings_record_is_replayed_before_any_new_example(user):
    steps = json.loads(restore(user, "finding.json", "found/finding.json").read_text("utf-8"))["steps"]
    user.write("stale.py", project.STALE)
    answer = user("fuzz", "stale.py", *HERE, "--out", "found", "--json")
    assert answer.code == 1, answer
    assert answer["examples"] == 0, answer
    assert [(each["property"], each["steps"]) for each in answer["findings"]] == [("history", steps)]


@pytest.mark.slow
def test_an_export_is_still_a_repro(user, index):
    project.publish(index)
    restore(user, "exported.py")
    answer = user.run("exported.py")
    assert answer["verdict"] == "reproduced", answer
    assert answer["failure"]["type"] == "ZeroDivisionError", answer
    assert user.run("exported.py", "--with", "lib==1.1")["verdict"] == "absent"


@pytest.mark.slow
def test_a_results_file_is_compared_with_and_its_keys_are_still_written(user, index):
    project.set_up(user, index)
    index.add("lib", "1.2", project.BROKEN, requires=["base"])
    old = json.loads(restore(user, "results.json").read_text("utf-8"))
    answer = user("matrix", "empty", "--newest", "1", "--compare", "results.json", "--out", "out")
    assert answer.code == 1, answer
    new = json.loads((user.folder / "out/results.json").read_text("utf-8"))
    assert new["compared_with"]["created"] == old["created"]
    assert [(each["version"], each["kind"]) for each in new["repros"][0]["changes"]] == [("1.2", "revived")]

    def levels(document):
        row = document["repros"][0]
        return document, row, row["windows"][0], row["cells"][0], row["cells"][0]["environment"]

    for was, now in zip(levels(old), levels(new), strict=True):
        assert was.keys() <= now.keys()


@pytest.mark.slow
def test_what_init_made_still_gives_sessions_and_bug_tests(user, index):
    project.set_up(user, index)
    for name in ("conftest.py", "noxfile.py"):
        restore(user, name)
    assert user("init", "--json")["created"] == []
    answer = user("-s", "empty", "--", "--json", module="nox")
    assert answer.code == 0, answer
    assert answer["verdict"] == "reproduced", answer
    user.write("lib.py", "def mean(xs): return sum(xs) / len(xs)")
    assert "1 passed, 1 xfailed" in user("-q", "repros", module="pytest").out


@pytest.mark.parametrize("package", PUBLIC_NAMES)
def test_every_public_name_can_still_be_imported(package):
    module = importlib.import_module(package)
    assert [name for name in PUBLIC_NAMES[package].split() if not hasattr(module, name)] == []


@pytest.mark.parametrize("name", LEADING_PARAMETERS)
def test_positional_arguments_keep_their_meaning(name):
    released = LEADING_PARAMETERS[name].split()
    assert list(inspect.signature(getattr(reproof, name)).parameters)[: len(released)] == released


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_lost_no_flag(user, command):
    help_text = re.sub(r"\x1b\[[\d;]*m", "", user(command, "--help").out)
    entries = re.findall(r"(?m)^  (-\S.*?)(?:  |$)", help_text)
    flags = {flag for entry in entries for flag in re.findall(r"(?:^|, )(--?[\w-]+)", entry)}
    assert set(FLAGS[command]) <= flags
