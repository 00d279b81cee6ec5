"""`--platform windows`, on real Windows CPython under Wine."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from reproof.environments.python.platforms import wine
from tests.unit.commands.test_fuzz import CAMPAIGN
from tests.user import eventually, finish

WINDOWS = ("--platform", "windows", "--python", "3.11")
ADDR_NO_RANDOMIZE = 0x40000


def needs_wine(test):
    return pytest.mark.index(pytest.mark.wine(test))


def judge(user, body, *words, header=None):
    return user.run(user.write("我的 bug.py", body, header), *WINDOWS, *words)


def waiting_in(folder):
    """Code that makes the file `began` there, and ends once there is a file `go`."""
    begin = f"import os, time\nos.chdir({str(folder)!r})\nopen('began', 'w')\n"
    return begin + "while not os.path.exists('go'): time.sleep(.1)"


def processes_with(marker):
    running = filter(psutil.Process.is_running, psutil.process_iter(["environ"]))
    return [process for process in running if marker in (process.info["environ"] or {}).values()]


def test_wine_gets_a_home_also_to_tell_its_version(tmp_path):
    program = tmp_path / "wine"
    program.write_text('#!/bin/sh\ntest -n "$HOME" && echo wine-8.0')
    program.chmod(0o755)
    assert wine._version(str(program)) == "wine-8.0"


def test_without_wine_the_verdict_has_the_install_command(user):
    user.variables["PATH"] = str(user.folder)
    answer = user.run(user.write("bug.py", "assert 1", '[tool.reproof]\nplatform = "Windows"'))
    assert answer.code == 125
    assert answer["verdict"] == "untestable"
    assert answer["environment"]["platform"] == "windows"
    assert "apt-get install wine wine64" in answer["reason"]
    assert user.run("bug.py", "--platform", "linux")["verdict"] == "absent"


def test_a_pass_on_another_platform_than_the_headers_proves_nothing(user):
    header = '[tool.reproof]\nplatform = "macos"'
    assert user.judge("assert 1", header=header)["verdict"] == "untestable"
    assert user.judge("1 / 0", "--raises", "ZeroDivisionError", header=header)["verdict"] == "reproduced"
    assert "cannot run that" in user.judge("assert 1", "--platform", "macos")["reason"]


@needs_wine
def test_it_is_real_windows_python_and_says_wine(online_user, tmp_path):
    online_user.variables |= {"WINEPREFIX": str(tmp_path / "own"), "TOKEN": "secret", "DISPLAY": ":99"}
    body = "import os, sys\nprint('输出')\nraise ValueError(f'错 {sys.platform} {os.getenv(\"TOKEN\")}')"
    answer = judge(online_user, body, "--match", "^错 win32 None$", "--where", "/我的 bug.py:<module>")
    facts = answer["environment"]
    assert answer["verdict"] == "reproduced"
    assert facts["platform"] == "windows"
    assert facts["simulated"] == []
    assert facts["through"].startswith("Wine")
    assert "Wine" in answer["notes"][0]
    assert answer["failure"]["frames"][0].startswith(f"{online_user.folder}/我的 bug.py:")
    assert "输出" in (tmp_path / answer["log"]).read_text("utf-8")
    assert not (tmp_path / "own").exists()


@needs_wine
@pytest.mark.parametrize(
    ("body", "words", "verdict"),
    [
        ("faulthandler._read_null()", ["--signal", "SIGSEGV"], "reproduced"),
        ("os.abort()", ["--signal", "SIGABRT"], "reproduced"),
        ("os._exit(5)", ["--signal", "SIGSEGV"], "different"),
        ("os._exit(3)", ["--signal", "SIGABRT"], "different"),
        ("time.sleep(600)", ["--hang", "1"], "reproduced"),
    ],
)
def test_crashes_and_hangs_are_judged_as_natively(online_user, body, words, verdict):
    answer = judge(online_user, f"import faulthandler, os, time\n{body}", *words)
    assert answer["verdict"] == verdict
    if verdict == "reproduced":
        assert answer["failure"]["frames"][-1].endswith(body)


@needs_wine
@pytest.mark.parametrize(
    ("without", "flags"),
    [("", []), ("overlay", []), ("overlay,landlock,seccomp", []), ("", ["--isolated"]), ("overlay", ["--isolated"])],
)
def test_a_windows_python_changes_no_file(online_user, without, flags):
    online_user.variables["REPROOF_WITHOUT"] = without
    model = online_user.write("model.pt", "precious" * 10**6)
    assert (
        judge(online_user, "import tempfile\nopen('model.pt', 'w')\ntempfile.mkdtemp()", *flags)["verdict"] == "absent"
    )
    judge(online_user, f"open({str(model)!r}, 'w')", *flags)
    assert model.stat().st_size == 8 * 10**6


@needs_wine
def test_one_run_ends_with_all_its_processes_and_leaves_another_alone(online_user):
    slow = online_user.start("run", online_user.write("slow.py", waiting_in(online_user.outside)), *WINDOWS, "--json")
    assert eventually((online_user.outside / "began").exists, 300)
    online_user.variables["MARK"] = mark = os.urandom(8).hex()
    orphan = "import subprocess, sys\nsubprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    answer = judge(online_user, f"{orphan}\nint('x')", "--pass-env", "MARK", "--raises", "ValueError")
    assert answer["verdict"] == "reproduced"
    assert not processes_with(mark)
    (online_user.outside / "go").touch()
    assert finish(slow)["verdict"] == "absent"


@needs_wine
@pytest.mark.parametrize("forbidden", [False, True])
def test_processes_start_at_fixed_addresses_where_the_host_allows_it(online_user, forbidden):
    """At random ones, one in a few thousand dies as it starts."""
    if forbidden:
        online_user.write("../outside/bin/setarch", "#!/bin/sh\nexit 1").chmod(0o755)
        online_user.variables["PATH"] = f"{online_user.outside}/bin:{online_user.variables['PATH']}"
    allowed = subprocess.run(["setarch", "x86_64", "-R", "true"], env=online_user.variables).returncode == 0
    online_user.variables["MARK"] = mark = os.urandom(8).hex()
    online_user.write("child.py", waiting_in(online_user.outside))
    script = online_user.write("bug.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])")
    run = online_user.start("run", script, *WINDOWS, "--pass-env", "MARK", "--json")
    assert eventually((online_user.outside / "began").exists, 300)
    pythons = [process.pid for process in processes_with(mark) if process.name() == "python.exe"]
    fixed = [bool(int(Path(f"/proc/{pid}/personality").read_text(), 16) & ADDR_NO_RANDOMIZE) for pid in pythons]
    (online_user.outside / "go").touch()
    assert finish(run)["verdict"] == "absent"
    assert fixed == [allowed, allowed]


@needs_wine
def test_a_python_that_asks_windows_about_itself_runs_a_module(online_user):
    """From 3.12 on, `platform` sends a WMI query, and pytest uses it at start."""
    body = "import platform, pytest\n@pytest.mark.bug\ndef test_it():\n    assert platform.system() == 'Windows'\n"
    answer = online_user.run(online_user.write("bug.py", body), "--platform", "windows", "--python", "3.12")
    assert answer["verdict"] == "absent", answer


@needs_wine
def test_bisect_and_verify_use_windows_wheels(online_user):
    script = online_user.write("bug.py", "import numpy\nassert numpy.array([1]).itemsize == 8")
    scope = ["numpy", "--bad", "1.26.4", "--from", "1.26.4", "--to", "2.0.1", "--raises", "AssertionError"]
    assert online_user("bisect", script, *scope, *WINDOWS, "--json")["windows"][0]["first_fixed"] == "2.0.0"
    sides = ["--base", "numpy==1.26.4", "--with", "numpy==2.0.0", "--raises", "AssertionError"]
    assert online_user("verify", script, *sides, *WINDOWS, "--json")["verified"]


@needs_wine
def test_fuzz_finds_module_state_with_no_fork(online_user):
    body = "        SEEN.append(1)\n        return [len(SEEN)]"
    script = online_user.write("stale.py", CAMPAIGN.format(body=body, options=""))
    (finding,) = online_user("fuzz", script, *WINDOWS, "--json", "--out", "found", "--seconds", "60")["findings"]
    assert finding["property"] == "history"
    assert len(finding["steps"]) == 2
    assert finding["attributes"] == ["repro.SEEN"]


VALUES = ["[3, 1]", "[2**31-1, 1]", "[2**31, 1]", "[-2**31, 0]", "[True, False]", "[1.5, 2]"]
MAKERS = [
    "np.array({})",
    "np.asarray({}, dtype=int)",
    "np.array({}, 'uint')",
    "np.full(2, {}[0])",
    "np.array({}, np.int_)",
]
MAKERS += ["np.arange({0}[0], {0}[0] + 2)", "np.concatenate([{}, [1]])", "np.array({}, 'int16')", "np.hstack({})"]
MAKERS += ["np.where([True, False], {}[0], 0)", "np.repeat({}, 2)", "np.tile({}, 2)", "np.sort({})", "np.abs({})"]
MAKERS += ["np.add({}, 1)", "np.unique({})", "np.append({}, 1)", "np.reshape({}, [1, 2])", "np.pad({}, 1)"]
MAKERS += ["np.random.randint(0, 1, len({}))", "np.random.permutation(len({}) - 1)", "np.cumsum({})", "np.diff({})"]
MAKERS += ["np.array({}, 'int64')", "np.ones(len({}), int)", "np.fromiter({}, int)", "np.ones_like({})"]
USES = ["{}", "{} + 1", "{} * 2**30", "{} + 2**31", "{}.sum()", "np.sum({})", "{}.astype(int)", "{}.prod()", "-{}"]
USES += ["{}.argmax()", "{}.max()", "np.dot({}.ravel()[:1], [2])", "{}.mean()", "np.clip({}, 0, 5)", "{} // 2"]
USES += ["np.stack([{}])", "{}.cumsum()", "np.nonzero({})[0]", "{}.copy().astype('long')"]
EVALUATE = """
import json, sys, warnings
import numpy as np
from reproof.kit.integers import windows_integers_in

def outcome(expression):
    try:
        value = eval(expression)
    except Exception as error:
        return type(error).__name__
    return [str(value.dtype), value.tolist()]

warnings.simplefilter("ignore")
with windows_integers_in(sys.modules[__name__]), open({out!r} + sys.platform, "w") as out:
    json.dump({{each: outcome(each) for each in {expressions!r}}}, out)
"""


@needs_wine
def test_the_simulated_integer_agrees_with_real_windows_numpy(online_user):
    expressions = [use.format(maker.format(value)) for value, maker, use in itertools.product(VALUES, MAKERS, USES)]
    results = online_user.outside
    script = online_user.write("both.py", EVALUATE.format(out=str(results / "on_"), expressions=expressions))
    for platform, simulated in (("linux", True), ("windows", False)):
        answer = online_user.run(script, "--with=numpy==1.26.4", "--python=3.11", "--platform", platform, "--match=^$")
        assert answer["verdict"] == "absent", answer
        assert bool(answer["environment"]["simulated"]) == simulated
    ours, real = (json.loads((results / f"on_{name}").read_text()) for name in ("linux", "win32"))
    assert {each: (ours[each], real[each]) for each in expressions if ours[each] != real[each]} == {}
