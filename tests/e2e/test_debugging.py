"""`run -s`, `run --pdb` and `shell`."""

import subprocess

import pytest

from tests.user import HERE, Answer, finish

SCRIPT = "def f(x):\n    raise ValueError('bad')\nf(6)\n"
MODULE = "import pytest\n@pytest.mark.bug\ndef test_bug():\n    x = 6\n    {}\ndef test_control(): pass\n"


def typing(user, keys, *words):
    process = user.start(*words, stdin=subprocess.PIPE)
    out, err = process.communicate(keys, timeout=300)
    return Answer(process.returncode, out, err)


def test_output_shows_before_the_run_ends(user):
    go = user.outside / "go"
    user.write("bug.py", f"import os, time\nprint('维 ready')\nwhile not os.path.exists({str(go)!r}): time.sleep(0.01)")
    process = user.start("run", "bug.py", "-s", *HERE)
    assert process.stdout.readline() == "维 ready\n"
    go.touch()
    assert finish(process).out.startswith("bug: ")


def test_shown_output_stays_out_of_the_json(user):
    answer = user.judge("print('wrong', end='')", "-s", "--prints", "wrong")
    assert answer["verdict"] == "reproduced"
    assert "wrong\n" in answer.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "keys", "verdict"),
    [
        (SCRIPT, "q", "reproduced"),
        (MODULE.format("raise ValueError"), "q", "reproduced"),
        ("x = 6\nbreakpoint()\nint('x')\n", "c\nc", "reproduced"),
        ("x = 6\nbreakpoint()\nint('x')\n", "q", "untestable"),
        (MODULE.format("breakpoint(); int('x')"), "q", "untestable"),
    ],
)
def test_the_debugger(user, body, keys, verdict):
    user.write("bug.py", body)
    answer = typing(user, f"p x * 7\n{keys}\n", "run", "bug.py", "--pdb", "--json", "--raises", "ValueError", *HERE)
    assert answer["verdict"] == verdict
    assert "(Pdb) 42" in answer.err


def test_without_the_flag_a_breakpoint_is_no_failure(user):
    answer = user.judge("breakpoint()\nint('x')\n", "--raises", "ValueError")
    assert answer["verdict"] == "reproduced"
    assert "bug.py:1" in answer["notes"][0]


@pytest.mark.slow
@pytest.mark.parametrize("without", ["", "overlay"])
def test_a_shell_edits_the_users_files_but_not_the_shared_packages(user, index, without):
    index.add("lib", "1.0", "x = 1\n")
    user.write("repros/bug.py", "import lib\nassert lib.x == 1", 'dependencies = ["lib"]')
    user.write("fixtures/own.py", "y = 5")
    user.variables |= {"SHELL": "/bin/sh", "REPROOF_WITHOUT": without}
    edit = "echo 'x = 2' >> $(python -c 'import lib; print(lib.__file__)')"
    keys = f"{edit}\ncd repros\npython -c 'import lib, fixtures.own as o; print(lib.x, o.y)' > kept\nexit 3\n"
    assert typing(user, keys, "shell", "bug").code == 3
    assert (user.folder / "repros/kept").read_text() == "2 5\n"
    assert typing(user, "", "shell", "bug", "--", "python", "-c", "import lib; print(lib.x)").out == "1\n"


@pytest.mark.slow
def test_a_shell_says_what_is_missing(user):
    user.write("bug.py", SCRIPT)
    assert user("shell", "bug.py", *HERE, "--", "nowhere").is_refusal("nowhere", "no such program")
    answer = user("shell", "bug.py", "--with", "nowhere")
    assert answer.code == 125
    assert "nowhere" in answer.err


@pytest.mark.parametrize("without", ["", "overlay"])
def test_the_shell_of_an_isolated_repro_is_isolated(user, without):
    user.write("bug.py", "print('it ran')", "[tool.reproof]\nisolated = true")
    secret = user.write("secret.txt", "hunter2")
    user.variables["REPROOF_WITHOUT"] = without
    answer = typing(user, f"python bug.py\ncat secret.txt {secret}\ntouch new\nexit 3\n", "shell", "bug.py", *HERE)
    assert answer.code == 3
    assert answer.out == "it ran\n"
    assert not (user.folder / "new").exists()
