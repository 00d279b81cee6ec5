"""The repros that ship, held against the table of docs/repros.md."""

import json
import re
import subprocess
import sys

import pytest

import reproof
from tests.user import ROOT

NAMES = sorted(path.stem for path in (ROOT / "repros").glob("*.py"))
ROWS = re.findall(r"(?m)^\| \[`(\w+)`\]\S+ \|(.*)\|$", (ROOT / "docs/repros.md").read_text("utf-8"))
FIRST_FIXED = {name: cells.split("|")[-1].strip() for name, cells in ROWS}


def tagged(tag):
    command = [sys.executable, "-m", "nox", "--list", "--json", "--tags", tag]
    return [each["name"] for each in json.loads(subprocess.check_output(command, cwd=ROOT))]


LIGHT = tagged("light")


def test_the_table_and_the_sessions_have_every_repro():
    assert sorted(FIRST_FIXED) == tagged("repro") == sorted(LIGHT + tagged("heavy")) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_has_a_signature_a_current_lock_and_a_control(user, name):
    repro = reproof.load(ROOT / f"repros/{name}.py")
    assert repro.signatures
    assert repro.outline.controls
    assert user("lock", "--check", repro.path).code == 0


@pytest.mark.frameworks
@pytest.mark.parametrize("name", LIGHT)
def test_a_light_one_reproduces_until_its_first_fixed_release(online_user, name):
    assert online_user.run(name)["verdict"] == "reproduced"
    if FIRST_FIXED[name] != "none":
        fixed = f"{reproof.load(name).setup(None).package}=={FIRST_FIXED[name]}"
        assert online_user.run(name, "--with", fixed)["verdict"] == "absent"
