"""The repros that ship, compared with the table of docs/repros.md."""

import json
import re
import subprocess
import sys

import pytest

import reproof
from tests.user import ROOT

NAMES = sorted(path.stem for path in (ROOT / "repros").glob("[!_]*.py"))
PAGE = (ROOT / "docs/repros.md").read_text("utf-8")
FIRST_FIXED = dict(re.findall(r"(?m)^\| \[`(\w+)`\].* \| (\S+) \|$", PAGE))  # a row's first cell and its last
LONGEST = 150  # lines that someone can read in a minute


def sessions_by_tag():
    listing = subprocess.check_output([sys.executable, "-m", "nox", "--list", "--json", "--tags", "repro"], cwd=ROOT)
    names = {"repro": [], "light": [], "heavy": []}
    for session in json.loads(listing):
        for tag in names.keys() & session["tags"]:
            names[tag].append(session["name"])
    return names


SESSIONS = sessions_by_tag()


def test_the_table_has_every_repro():
    assert sorted(FIRST_FIXED) == NAMES


def test_every_repro_has_a_session_that_is_either_light_or_heavy():
    assert SESSIONS["repro"] == NAMES
    assert sorted(SESSIONS["light"] + SESSIONS["heavy"]) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_repro_is_short_and_has_a_signature_and_a_control(name):
    repro = reproof.load(ROOT / f"repros/{name}.py")
    assert len(repro.source.splitlines()) < LONGEST
    assert repro.signatures
    assert repro.outline.controls


def test_every_lock_is_current(user):
    answer = user("lock", "--check", *ROOT.glob("repros/[!_]*.py"))
    assert answer.code == 0, answer


@pytest.mark.frameworks
@pytest.mark.parametrize("name", SESSIONS["light"])
def test_a_light_repro_reproduces_until_its_first_fixed_release(online_user, name):
    assert online_user.run(name)["verdict"] == "reproduced"
    if FIRST_FIXED[name] != "none":
        package = reproof.load(name).setup(None).package
        assert online_user.run(name, "--with", f"{package}=={FIRST_FIXED[name]}")["verdict"] == "absent"
