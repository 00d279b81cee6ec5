"""Whichever way a secret comes in, no command shows it or writes it for others."""

import pytest

from tests.user import HERE, OWN

TOKEN = "argument-Zq81xyz"
PASSED = "variable horse battery"
PASSWORD = "swordfish77"
OF_THE_PIN = "marlinspike"
SECRETS = (TOKEN, PASSED, PASSWORD, OF_THE_PIN)
GOOD = "def f(*facts):\n    return facts\n"
BAD = "def f(*facts):\n    raise ValueError('cannot log in with ' + ' and '.join(facts))\n"
SCRIPT = f"""
import os, sys
import lib, pinned
unused = 1
lib.f(sys.argv[2], os.environ["MY_SETTING"], "postgres://me:{PASSWORD}@db.invalid/runs")
"""
WITH_SECRETS = ("--pass-env", "MY_SETTING", "--", "--api-key", TOKEN)
IN_BOTH_FORMS = pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
COMMANDS = {
    "run": ["run", "bug.py"],
    "run, with another signature": ["run", "bug.py", "--raises", "KeyError"],
    "verify": ["verify", "bug.py", "--with", "lib==1.2"],
    "verify, not fixed": ["verify", "bug.py", "--with", "lib==1.1.1"],
    "bisect": ["bisect", "bug.py"],
    "explain": ["explain", "bug.py", "lib", "1.1", "1.2"],
    "matrix": ["matrix", "bug.py", "--out", "public"],
    "shrink": ["shrink", "bug.py", "-o", "public/out.py"],
}


@pytest.fixture
def repro(user, index):
    for version, code in {"1.0": GOOD, "1.1": BAD, "1.1.1": BAD, "1.2": GOOD}.items():
        index.add("lib", version, code)
    url = index.url_of(index.add("pinned", "1.0")).replace("//", f"//user:{OF_THE_PIN}@")
    setup = f'requires-python = "=={OWN}.*"\ndependencies = ["lib==1.1", "pinned @ {url}"]\n'
    user.write("bug.py", SCRIPT, setup + '[tool.reproof]\npackage = "lib"')
    user.variables["MY_SETTING"] = PASSED
    (user.folder / "public").mkdir()


def leaks(user, answer):
    """Each line that has a secret, with where it is."""
    texts = {"stdout": answer.out, "stderr": answer.err}
    texts |= {file.name: file.read_text() for file in (user.folder / "public").rglob("*") if file.is_file()}
    lines = [(name, line) for name, text in texts.items() for line in text.splitlines()]
    return [(name, line) for name, line in lines if any(secret in line for secret in SECRETS)]


@pytest.mark.slow
@IN_BOTH_FORMS
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_lets_no_secret_out(user, repro, command, form):
    answer = user(*COMMANDS[command], *form, *WITH_SECRETS)
    assert answer.out, answer.err
    assert leaks(user, answer) == []


def test_the_json_of_a_run_names_the_secrets_that_its_log_keeps(user, repro):
    answer = user.run("bug.py", *WITH_SECRETS)
    assert answer["failure"]["message"].startswith("cannot log in with $API_KEY and $MY_SETTING and postgres://")
    assert TOKEN in (user.folder / answer["log"]).read_text()


@pytest.mark.slow
@IN_BOTH_FORMS
def test_an_export_has_none(user, repro, form):
    user.write("bug.py", SCRIPT.replace(", pinned", ""), f'requires-python = "=={OWN}.*"\ndependencies = ["lib==1.1"]')
    answer = user("export", "bug.py", "-o", "public/out.py", *form, *WITH_SECRETS)
    assert (user.folder / "public/out.py").exists(), answer
    assert leaks(user, answer) == []


CAMPAIGN = """
import os
from reproof.guest.fuzzing import Campaign, Operation

def log_in(calls):
    calls.append(1)
    if len(calls) > 1:
        raise ValueError(f"already logged in with {os.environ['MY_SETTING']}")

def campaign():
    return Campaign(list, [Operation(log_in, {})], interrupts=False)
"""


@IN_BOTH_FORMS
def test_a_finding_has_none(user, repro, form):
    answer = user("fuzz", user.write("calls.py", CAMPAIGN), "--out", "public", *HERE, *form, *WITH_SECRETS)
    assert "already logged in" in answer.out, answer
    assert leaks(user, answer) == []


@pytest.mark.slow
@IN_BOTH_FORMS
def test_the_changed_output_of_a_fix_has_none(user, index, repro, form):
    index.add("lib", "2.0", "def f(*facts): print('wrong', *facts)")
    index.add("lib", "2.1", "def f(*facts): print('other', *facts)")
    header = f'requires-python = "=={OWN}.*"\ndependencies = ["lib==2.0"]'
    script = user.write("bug.py", SCRIPT.replace(", pinned", ""), header)
    answer = user("verify", script, "--prints", "wrong", "--with", "lib==2.1", *form, *WITH_SECRETS)
    assert "other" in answer.out, answer
    assert leaks(user, answer) == []


@IN_BOTH_FORMS
def test_a_new_repros_answer_has_none(user, repro, form):
    code = f"import lib\nlib.f('postgres://me:{PASSWORD}@db.invalid/runs')"
    failure = f"ValueError: cannot log in with postgres://me:{PASSWORD}@db.invalid/runs"
    user.write("issue.md", f"```python\n{code}\n```\n{failure}\n\n```\nlib==1.1\n```\nPython {OWN}\n")
    answer = user("new", "fresh", "--from-report", "issue.md", "--run", *form)
    assert "cannot log in" in answer.out, answer
    assert PASSWORD not in answer.out
