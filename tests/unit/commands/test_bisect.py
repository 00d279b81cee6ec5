"""`bisect` over releases, on a loopback index."""

import json
import platform
import shlex
from pathlib import Path

import pytest

from tests.packages import Index
from tests.user import OWN

CODE = {"o": "def work(): pass", "X": "def work(): int('bug')", "?": "def work(): {}['other']"}
SIGNATURE = ("--raises", "ValueError")
ONCE = ("--repeat", "1")  # for the tests that are not about luck


def publish(index, history, **options):
    """Releases 1.0, 1.1, ...: o is good, X bad, ? fails otherwise, and - has no wheel for this machine."""
    for minor, mark in enumerate(history):
        tag = {"tag": "cp311-cp311-sunos"} if mark == "-" else {}
        index.add("lib", f"1.{minor}", CODE.get(mark, ""), day=f"{2040 - minor}-01-01", **tag, **options)


def bisect(user, *words, repeats=ONCE):
    if not (user.folder / "bug.py").exists():
        user.write("bug.py", "import lib\nlib.work()")
    return user("bisect", "bug.py", "Lib", "--json", *repeats, *words)


def window(answer):
    assert len(answer["windows"]) == 1, answer["markdown"]
    return [answer["windows"][0][key] for key in ("last_good", "first_bad", "last_bad", "first_fixed", "untested")]


def verdicts(answer):
    return {probe["version"]: probe["verdict"] for probe in answer["probes"]}


@pytest.mark.slow
def test_both_edges_in_version_order(user, index):
    publish(index, "ooooooo-XXX?o")
    answer = bisect(user, "--bad", "1.9", "--from", "1.6", "--to", "1.12.0")
    assert answer.code == 0
    assert answer["package"] == "lib"
    assert window(answer) == ["1.6", "1.8", "1.10", "1.12", ["1.7", "1.11"]]
    assert not any("sunos" in request for request in index.requests)


def test_no_bad_release_is_an_answer_where_nothing_is_blamed(user, index):
    publish(index, "oo")
    answer = bisect(user, *SIGNATURE)
    assert answer.code == 1
    assert verdicts(answer) == {"1.0": "absent", "1.1": "absent"}
    assert "No failing side was seen" in answer["markdown"]


@pytest.mark.slow
@pytest.mark.parametrize(("history", "code", "verdict"), [("Xo", 1, "absent"), ("oo", 125, "untestable")])
def test_a_pin_outside_the_range_is_the_failing_side(user, index, history, code, verdict):
    publish(index, history)
    user.write("bug.py", "import lib\nlib.work()", 'dependencies = ["lib==1.0"]')
    answer = bisect(user, *SIGNATURE, "--from", "1.1")
    assert answer.code == code
    assert verdicts(answer) == {"1.1": verdict}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "words", "advice"),
    [
        ("import lib\nlib.work()", "--raises ValueError", "it may need --python, --with or --repeat"),
        ("import lib, missing", "", "--with"),
        ("AN_HOUR_PASSES\nwhile True: pass", "--timeout 600", "add --hang"),
    ],
)
def test_a_bad_release_that_does_not_show_the_bug(user, index, an_hour_passes, body, words, advice):
    publish(index, "o")
    user.write("bug.py", body.replace("AN_HOUR_PASSES", an_hour_passes))
    answer = bisect(user, "--bad", "1.0", "--deps", "dated", *words.split())
    assert answer.code == 125
    assert advice in answer["problem"]
    assert verdicts(answer)["1.0"] != "absent"


@pytest.mark.slow
def test_mistakes_and_an_index_in_trouble(user, index):
    publish(index, "oX")
    assert bisect(user).is_refusal("--bad")
    assert bisect(user, "--bad", "1.0.5").is_refusal("nearest are 1.0 and 1.1")
    assert bisect(user, "--bad", "main").is_refusal("--git")
    assert bisect(user, "--from", "1.1", "--to", "1.0", *SIGNATURE).is_refusal("no release between")
    assert user("bisect", "bug.py", "nothing", "--bad", "1").is_refusal("no such package")
    index.before_download = lambda name: 1 / 0 if "1.0" in name else None
    stopped = bisect(user, "--bad", "1.1")
    assert stopped.code == 2
    assert stopped["windows"] == []
    assert verdicts(stopped) == {"1.1": "reproduced"}
    assert "Bad so far: `1.1`" in stopped["markdown"]
    index.before_download = lambda name: None
    assert window(bisect(user, "--bad", "1.1"))[0] == "1.0"


@pytest.mark.slow
def test_a_release_that_cannot_be_built_is_stepped_around(user, index):
    index.add("lib", "1.0", CODE["o"], day="2040-01-01")
    index.add_source("lib", "1.1", on_build="1 / 0", day="2040-01-01")
    index.add("lib", "1.2", CODE["X"], day="2040-01-01")
    assert window(bisect(user, "--bad", "1.2")) == ["1.0", "1.2", "1.2", None, ["1.1"]]


@pytest.mark.slow
def test_a_late_wheel_is_waited_for_where_an_old_source_release_would_not_build(user, index):
    publish(index, "oX", requires=["middle"])
    index.add_source("middle", "0.1", extra_files=["PKG-INFO"], on_build="1 / 0", day="2010-01-01")
    index.add("middle", "1.0", requires=["native"], day="2010-01-01")
    index.add_source("native", "1.0", extra_files=["fast.c"], day="2010-01-01")
    index.add("native", "2.0", day="2060-01-01")
    answer = bisect(user, "--bad", "1.1", "--deps", "dated")
    assert window(answer)[:2] == ["1.0", "1.1"]
    assert {probe["packages"]["middle"] for probe in answer["probes"]} == {"1.0"}
    assert {probe["packages"]["native"] for probe in answer["probes"]} == {"2.0"}


@pytest.mark.slow
def test_markers_choose_the_pin_and_an_exact_python_holds(user, index):
    publish(index, "oX", requires=["base"])
    for version, day in (("1.0", "2030-01-01"), ("2.0", "2050-01-01")):
        index.add("base", version, day=day)
    pins = ["lib==1.0; python_version < '3'", "lib==1.1; python_version >= '3'", "base==2.0; python_version < '3'"]
    release = platform.python_version()
    user.write(
        "bug.py", "import lib\nlib.work()", f'requires-python = "=={release}"\ndependencies = {json.dumps(pins)}'
    )
    answer = bisect(user)
    assert window(answer)[:2] == ["1.0", "1.1"]
    assert {probe["python"] for probe in answer["probes"]} == {release}
    assert {probe["packages"]["base"] for probe in answer["probes"]} == {"1.0"}
    user.write("bug.py", "import lib\nlib.work()", f'requires-python = "=={OWN}.29"\ndependencies = ["lib==1.1"]')
    assert bisect(user).code != 0  # no other patch release takes its place


@pytest.mark.slow
def test_the_python_with_a_cpu_build_is_preferred_to_that_of_the_time(user, index):
    index.add("nvidia-cublas", "1.0")
    index.add("frame", "1.0", requires=["nvidia-cublas"])
    index.add("frame", "1.0+cpu", tag=f"cp{OWN.replace('.', '')}-none-any")
    for minor, mark in enumerate("oX"):
        index.add("lib", f"1.{minor}", CODE[mark], day="2021-06-01", requires=["frame"])
    assert [probe["packages"]["frame"] for probe in bisect(user, "--bad", "1.1")["probes"]] == ["1.0+cpu"] * 2


def test_releases_past_the_limit_on_downloads_are_named(user, index):
    publish(index, "oX")
    index.add("lib", "1.2", CODE["o"] + "\n" + "#" * 2**21, day="2040-01-01")
    answer = bisect(user, "--bad", "1.1", "--max-download", "0.001")
    assert window(answer) == ["1.0", "1.1", "1.1", None, ["1.2"]]
    assert "--max-download" in answer["probes"][-1]["reason"]


@pytest.mark.slow
def test_a_repro_starts_from_its_pin_and_its_report_can_be_pasted(user, index):
    publish(index, "o?")
    index.add("lib", "1.2", "def work(): raise ValueError('<b> ``` @you | ' + VERSION)", day="2040-01-01", yanked=True)
    index.add("lib", "1.3", "def work(): raise ValueError('<b> ``` @you | ' + VERSION)", day="2040-01-01")
    user.write(
        "repros/bug.py", "import lib\nlib.work()", 'dependencies = ["lib==1.2"]\n[tool.reproof]\npackage = "lib"'
    )
    answer = user("bisect", "bug", *ONCE)
    assert "**First bad: `1.1` or `1.2` (yanked).**" in answer.out
    assert "Still bad in `1.3`" in answer.out
    assert "````text\n" in answer.out
    assert "Learned signature" in answer.out
    assert "[o?X>] 1.3" in answer.err
    assert user(*shlex.split(answer.out.splitlines()[-2])[1:]).out == answer.out


@pytest.mark.slow
def test_dependencies_are_of_the_releases_date_but_for_pins_and_tools(user, index):
    for number, day in enumerate(["2030-01-01", "2031-01-01", "2032-01-01"]):
        index.add("lib", f"1.{number}", CODE["oXX"[number]], day=day, requires=["base", "late"])
        index.add("base", f"1.{number}", day=day)
        index.add("mine", f"1.{number}", day=day, requires=[f"under>=1.{number}"])
        index.add("under", f"1.{number}", day=day)
    for version, day in (("1.0", "2030-03-01"), ("2.0", "2035-01-01")):
        index.add("late", version, day=day)
    user.write("bug.py", "import lib, pytest\n@pytest.mark.bug\ndef test_it(): lib.work()")
    probes = bisect(user, "--bad", "1.1", "--with", "mine==1.2")["probes"]
    versions = [[probe["packages"][name] for name in ("base", "mine", "late")] for probe in probes]
    assert versions == [["1.0", "1.2", "1.0"], ["1.1", "1.2", "1.0"], ["1.2", "1.2", "1.0"]]


def test_a_bug_that_needs_todays_dependencies_is_found_out(user, index):
    index.add("base", "1.0", CODE["o"], day="2030-01-01")
    index.add("base", "2.0", CODE["X"], day="2035-01-01")
    index.add("lib", "1.0", "from base import work", day="2031-01-01", requires=["base"])
    index.add("lib", "1.1", "from base import work", day="2036-01-01", requires=["base<2"])
    answer = bisect(user, *SIGNATURE)
    assert window(answer) == [None, "1.0", "1.0", "1.1", []]
    assert answer["deps"] == "latest"
    assert bisect(user, *SIGNATURE, "--deps", "dated")["windows"] == []


@pytest.mark.slow
def test_nightlies_from_their_own_index_with_a_companion(user, index, tmp_path):
    publish(index, "o")
    index.add("vision", "1.0", requires=["lib==1.0"])
    nightly = Index(tmp_path / "nightly")
    for day, mark in enumerate("ooXX", start=1):
        nightly.add("lib", f"2.0.dev2040010{day}+cpu", CODE[mark])
        nightly.add("vision", f"2.0.dev2040010{day}+cpu", requires=[f"lib==2.0.dev2040010{day}"])
    nightly.omitted = ("upload-time",)
    user.write("bug.py", "import lib, vision\nlib.work()", 'dependencies = ["lib==1.0", "vision==1.0"]')
    try:
        assert bisect(user, *SIGNATURE, "--index", nightly.url).is_refusal("--pre")
        answer = bisect(user, *SIGNATURE, "--index", nightly.url, "--pre", "--companion", "vision")
    finally:
        nightly.close()
    assert window(answer)[:2] == ["2.0.dev20400102+cpu", "2.0.dev20400103+cpu"]
    assert all(probe["packages"]["vision"] == probe["version"] for probe in answer["probes"])


@pytest.mark.slow
def test_a_bad_release_whose_first_run_passes_is_found_to_be_flaky(user, index):
    index.add("lib", "1.0", CODE["o"], day="2040-01-01")
    index.add("lib", "1.1", "import os\ndef work(): assert os.environ['REPROOF_SEED'] == '0'", day="2040-01-01")
    answer = bisect(user, "--bad", "1.1", "--raises", "AssertionError", repeats=())
    assert window(answer)[:2] == ["1.0", "1.1"]
    assert "failed 0 of 10 runs" in answer["markdown"]
    assert "failed 4 of 5 runs" in answer["markdown"]
    again = bisect(user, "--bad", "1.1", "--raises", "AssertionError", repeats=())
    assert all(probe["cached"] for probe in again["probes"])


@pytest.mark.slow
def test_a_verdict_is_reused_only_while_nothing_has_changed(user, index, tmp_path):
    publish(index, "X")
    far = user.write(tmp_path / "far away.txt", "1")
    farther = user.write(tmp_path / "images" / "a.bin", "compiled code reads this where the kernel does not watch")
    near = [user.write(name, "# 1") for name in ("picture.bin", "sized.txt")]
    setting = user.write("setting.py", f"VALUE = open({str(far)!r}).read()")
    body = f"""
        import ctypes, lib, os, setting
        for name in ('pic' + 'ture.bin', {str(farther.parent)!r} + '/a.bin'):
            ctypes.CDLL(None).open(name.encode(), 0)
        os.path.getsize('size' + 'd.txt')
        lib.work()
    """
    script = user.write("bug.py", body)

    def is_reused(*words):
        return bisect(user, "--bad", "1.0", *SIGNATURE, *words)["probes"][0]["cached"]

    assert not is_reused()
    user.write("notes.txt", "nothing to do with it")
    assert is_reused()
    for words in (["--fresh"], ["--timeout", "99"], ["--match", "bug"]):
        assert not is_reused(*words), words
    for path in (far, farther, *near, setting, script, user.folder / "conftest.py"):
        with path.open("a") as file:
            file.write("\n")
        assert not is_reused(), path
    user.write("bug.py", "import lib, os\nos.system('true')\nlib.work()")  # nobody knows what a program reads
    is_reused()
    assert not is_reused()


@pytest.mark.slow
def test_disk_use_stays_under_the_cap(user, index):
    for minor, mark in enumerate("oXXo"):
        index.add("lib", f"1.{minor}", CODE[mark] + "\n" + "#" * 2**20, day="2040-01-01")
    user.variables["REPROOF_CACHE_LIMIT"] = str(2.5 / 1024)
    assert window(bisect(user, "--bad", "1.1", *SIGNATURE))[:4] == ["1.0", "1.1", "1.2", "1.3"]
    installed = Path(user.variables["REPROOF_CACHE_DIR"]).rglob("lib/__init__.py")
    assert len({path.stat().st_ino for path in installed}) <= 2
    assert all(probe["cached"] for probe in bisect(user, "--bad", "1.1", *SIGNATURE)["probes"])
