"""`matrix` on one machine, on a loopback index."""

import shlex
import sys
import threading
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from reproof.commands.matrix import memory_slots
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.search.prober import Prober
from tests.matrices import CODE, grid, publish, rows, write_repro

EDGES = ("last_good", "first_bad", "last_bad", "first_fixed", "untested", "came_back")
ONCE = ("--repeat", "1")  # luck is not the subject of these tests


def matrix(user, *words):
    return user("matrix", "--out", "out", *ONCE, *words)


@pytest.mark.slow
def test_every_verdict_both_windows_and_a_command_for_each_cell(user, index):
    publish(index, "oX?-oX")
    write_repro(user, "lib==1.1")
    write_repro(user, "lib==1.2", "learned", own="")
    answer = matrix(user, "--json", "--jobs", "2")
    assert answer.code == 0
    assert grid(user) == {"bug": "oX?-oX", "learned": "o?X-o?"}
    row = rows(user)["bug"]
    assert answer.documents[0] == {"schema": 1} | row
    assert [[window[key] for key in EDGES] for window in row["windows"]] == [
        ["1.0", "1.1", "1.1", "1.4", ["1.2", "1.3"], False],
        ["1.4", "1.5", "1.5", None, [], True],
    ]
    assert 'File "lib/__init__.py", line 2, in work' in row["cells"][1]["traceback"]
    assert len(list(Path(user.variables["REPROOF_CACHE_DIR"]).glob("*/environments/*/bin"))) == 5
    for cell in (row["cells"][0], rows(user)["learned"]["cells"][2]):
        again = user(*shlex.split(cell["command"])[1:], "--json")
        assert again["verdict"] == cell["verdict"]
        assert again["environment"]["packages"] == {"lib": cell["version"]}
    assert user(*shlex.split(row["cells"][3]["command"])[1:], "--json")["cells"][0]["verdict"] == "untestable"
    assert all(probe["cached"] for probe in user("bisect", "bug", *ONCE, "--json")["probes"])


def test_the_newest_and_the_pin_are_run_and_nothing_between_is_inferred(user, index):
    publish(index, "oXXXX")
    index.add("lib", "2.0rc1", CODE["o"])
    write_repro(user, "lib==1.1")
    assert matrix(user, "--newest", "1").code == 0
    assert grid(user) == {"bug": ".X..X"}
    assert rows(user)["bug"]["windows"][0]["untested"] == ["1.0", "1.2", "1.3"]
    assert "Seen in `1.1`, `1.4`" in (user.folder / "out/summary.md").read_text()
    assert not any("lib-1.2" in request for request in index.requests)


@pytest.mark.slow
def test_a_bug_that_needs_other_dependencies_is_never_absent(user, index):
    for version, mark, year in (("1.0", "o", 2030), ("2.0", "X", 2035)):
        index.add("base", version, CODE[mark], day=f"{year}-01-01")
    index.add("lib", "1.0", "from base import work", day="2031-01-01", requires=["base"])
    index.add("lib", "1.1", "from base import work", day="2031-01-01", requires=["base"])
    write_repro(user, "lib==1.0", "pinned")
    write_repro(user, "lib", "open")
    assert matrix(user, "--from", "1.1").code == 0
    assert grid(user) == {"open": "X", "pinned": "X"}
    assert {row["deps"] for row in rows(user).values()} == {"latest"}

    assert user("lock", "pinned").code == 0
    index.add("base", "3.0", CODE["o"], day="2036-01-01")
    assert matrix(user, "pinned").code == 0
    assert grid(user) == {"pinned": "XX"}
    assert rows(user)["pinned"]["deps"] == "pinned"
    answer = matrix(user, "pinned", "--deps", "dated")
    assert answer.code == 125
    assert "1.0 was to have the bug" in answer.out
    assert "it may need --python" in answer.out
    assert grid(user) == {"pinned": "--"}


@pytest.mark.slow
def test_a_guard_is_held_against_the_locks_record(user, index):
    for minor, (is_fast, mark) in enumerate([(True, "X"), (True, "o"), (False, "X")]):
        index.add("lib", f"1.{minor}", f"FAST = {is_fast}\n{CODE[mark]}", day="2040-01-01")
    body = "import lib\nif lib.FAST:\n    lib.work()\nif not lib.VERSION:\n    lib.never_called()"
    signature = 'signature = [{raises = "ValueError"}]'
    write_repro(user, "lib==1.0", body=body, own=signature)
    assert user("lock", "bug", "--record").code == 0
    write_repro(user, "lib==1.1", body=body, own=f'expect = "absent"\n{signature}')
    assert matrix(user, "--from", "1.1").code == 0
    assert grid(user) == {"bug": "o-"}


def test_no_pass_counts_where_the_header_blames_another_pin_that_passes(user, index):
    publish(index, "o")
    index.add("base", "1.0")
    header = """
        dependencies = ["lib", "base==1.0"]
        [tool.reproof]
        package = "lib"
        signature = [{raises = "ValueError"}]
    """
    user.write("repros/bug.py", "import lib\nlib.work()", header)
    assert matrix(user).code == 125
    assert grid(user) == {"bug": "-"}


def test_a_pass_says_nothing_about_a_bug_of_another_platform(user, index):
    publish(index, "oo")
    write_repro(user, own=f'platform = "{"linux" if sys.platform == "darwin" else "macos"}"')
    assert matrix(user).code == 125
    assert grid(user) == {"bug": "--"}


@pytest.mark.slow
def test_a_broken_cell_is_an_error_and_the_others_still_run(user, index):
    publish(index, "oXo")
    write_repro(user, "lib==1.1")
    user.write("repros/plain.py", "import os\nos.getcwd()")
    index.before_download = lambda name: 1 / 0 if "1.0" in name else None
    answer = matrix(user)
    assert answer.code == 2
    assert grid(user) == {"bug": "!Xo", "plain": ""}
    assert "cannot reach" in answer.err.splitlines()[-1]
    assert ElementTree.parse(user.folder / "out/junit.xml").getroot().get("errors") == "1"
    index.before_download = lambda name: None
    assert matrix(user, "bug").code == 0
    assert grid(user) == {"bug": "oXo"}
    index.status = 503
    assert matrix(user, "bug").is_refusal("cannot reach")
    assert grid(user) == {"bug": "oXo"}


def test_cells_run_together(user, index, monkeypatch):
    both_running = threading.Barrier(2, timeout=600)
    run_cell = Prober.probe_with_files

    def run_once_the_other_does(*arguments):
        both_running.wait()
        return run_cell(*arguments)

    monkeypatch.setattr(Prober, "probe_with_files", run_once_the_other_does)
    publish(index, "XX")
    write_repro(user)
    matrix(user, "--jobs", "2")
    assert grid(user) == {"bug": "XX"}


def test_a_cell_whose_time_is_judged_asks_to_run_alone(user, index, monkeypatch):
    alone = mock.Mock(wraps=memory_slots.alone)
    monkeypatch.setattr(memory_slots, "alone", alone)
    publish(index, "XX")
    write_repro(user, own="signature = [{hang = 600}]")
    matrix(user, "--jobs", "2")
    assert alone.call_count == 2


@pytest.mark.parametrize(
    "slot", [memory_slots.alone, lambda context: memory_slots.beside_others(context, 10**6)], ids=["alone", "large"]
)
def test_a_cell_that_needs_the_machine_waits_for_a_running_one(tmp_path, monkeypatch, slot):
    monkeypatch.setenv("REPROOF_CACHE_DIR", str(tmp_path))
    context = Context.default()
    context.cancelled.set()  # so any wait ends at once, with an error
    with memory_slots.beside_others(context, 0.001), pytest.raises(ReproofError, match="called off"), slot(context):
        pass
    with slot(context):  # the running one has ended
        pass


def test_a_kill_beside_other_cells_is_tried_again_alone(user, index):
    publish(index, "o")
    once = str(user.outside / "once")
    killed_once = f"if not os.path.exists({once!r}):\n    os.mkdir({once!r})\n    os.kill(0, 9)"
    write_repro(user, body=f"import os, lib\n{killed_once}\nlib.work()")
    assert matrix(user, "--jobs", "2").code == 0
    assert grid(user) == {"bug": "o"}
    assert Path(once).exists()


@pytest.mark.slow
def test_nothing_large_is_downloaded_unasked(user, index):
    index.add("heavy", "1.0")
    publish(index, "Xo")
    index.add("lib", "1.2", CODE["o"], day="2040-01-01", requires=["heavy"])
    index.facts["heavy"][0]["size"] = index.facts["lib"][1]["size"] = 3 * 2**30
    write_repro(user, "lib==1.0")
    answer = matrix(user)
    assert answer.code == 125
    assert grid(user) == {"bug": "X$$"}
    assert "--max-download" in answer.out
    assert not any("lib-1.1" in request for request in index.requests)
    assert not list(Path(user.variables["REPROOF_CACHE_DIR"]).rglob("heavy-*"))
    assert matrix(user, "--max-download", "7").code == 0
    assert grid(user) == {"bug": "Xoo"}


@pytest.mark.slow
def test_disk_use_stays_under_the_cap(user, index):
    for minor, mark in enumerate("oXXXo"):
        index.add("lib", f"1.{minor}", CODE[mark] + "\n" + "#" * 2**20, day="2040-01-01")
    write_repro(user, "lib==1.1")
    user.variables["REPROOF_CACHE_LIMIT"] = str(2.5 / 1024)
    assert matrix(user, "--jobs", "2").code == 0
    assert grid(user) == {"bug": "oXXXo"}
    installed = Path(user.variables["REPROOF_CACHE_DIR"]).rglob("lib/__init__.py")
    assert len({path.stat().st_ino for path in installed}) <= 2


def test_a_cell_names_its_own_file_and_dependencies(user, index):
    publish(index, "oX")
    del index.facts["lib"][0]["upload-time"]
    write_repro(user, "lib==1.1")
    there = user.write("../elsewhere/bug.py", "raise KeyError").parent
    cells = user("matrix", "../work/repros/bug.py", "--out", "out", *ONCE, "--json", cwd=there)["cells"]
    assert [cell["environment"]["deps"] for cell in cells] == ["latest", "dated"]
    assert cells[1]["command"].startswith("reproof run ../work/repros/bug.py ")
    assert user(*shlex.split(cells[1]["command"])[1:], "--json", cwd=there)["verdict"] == "reproduced"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "good", "bad"),
    [
        ('warns = "UserWarning"', "pass", "__import__('warnings').warn('old')"),
        ('prints = "3", instead = "2"', "return 2", "return 3"),
        ('differs-from = "lib==1.0"', "return 2", "return 3"),
        ("grows = 40", "pass", "global kept; kept = b'x' * 10**8"),
    ],
    ids=["warns", "prints", "differs-from", "grows"],
)
def test_bugs_that_raise_nothing(user, index, own, good, bad):
    for minor, line in enumerate([good, bad, good]):
        index.add("lib", f"1.{minor}", f"def work(): {line}", day="2040-01-01")
    write_repro(user, "lib==1.1", body="import lib\nprint(lib.work())", own=f"signature = [{{{own}}}]")
    assert matrix(user, "--jobs", "2").code == 0
    assert grid(user) == {"bug": "oXo"}
    cell = rows(user)["bug"]["cells"][1]
    assert user(*shlex.split(cell["command"])[1:], "--json")["verdict"] == "reproduced"
    assert ("Measured: `1.0`" in (user.folder / "out/summary.md").read_text()) == own.startswith("grows")


def test_files_hold_no_secret_no_path_and_no_markup_of_the_repro(user, index, tmp_path):
    publish(index, "o")
    index.password = "hunter2"
    url = user.variables["PIP_INDEX_URL"] = index.url.replace("//", "//user:hunter2@")
    user.variables["TOKEN"] = "a-private-token"
    body = f"""
        import json, lib, os, sys
        places = [lib.__file__, __file__, os.getcwd(), sys.executable, json.__file__, {str(Path.home() / "a/b")!r}]
        try:
            json.loads("")
        except ValueError:
            raise ValueError(" ".join([*places, os.environ["TOKEN"], {url!r}, "]]> \\x1b \\udc80 | <b>"]))
    """
    script = write_repro(user, name="a|b<i>", body=body)
    assert matrix(user, script, "--pass-env", "TOKEN", "--index", url).code == 0
    files = {path.name: path.read_text() for path in (user.folder / "out").iterdir()}
    assert files.keys() == {"index.html", "results.json", "summary.md", "junit.xml"}
    for private in ("hunter2", "a-private-token", str(tmp_path), tmp_path.name, sys.base_prefix, f"{Path.home()}/"):
        assert not [name for name, text in files.items() if private in text], private
    assert "]]> \\x1b \\udc80 | <b>" in ElementTree.fromstring(files["junit.xml"]).findtext(".//system-out")
    assert "| `a\\|b<i>` |" in files["summary.md"]
    assert "<i>" not in files["index.html"]
    write_repro(user, "lib==1.0", "learned", "import os\nraise ValueError(os.environ['TOKEN'])", own="")
    assert "a-private-token" not in matrix(user, "learned", "--pass-env", "TOKEN", "--json").out
    assert "a-private-token" not in (user.folder / "out/results.json").read_text()


def test_mistakes(user, index):
    publish(index, "oX")
    write_repro(user, "lib==1.1")
    earlier = {"text": "{", "later": '{"schema": 2}', "partly": '{"schema": 1, "created": "", "repros": [{}]}'}
    for name, text in earlier.items():
        user.write(name, text)
        assert matrix(user, "--compare", name).is_refusal(name, "upgrade" if name == "later" else "undamaged")
    assert matrix(user, "--jobs", "0").is_refusal("--jobs")
    assert matrix(user, "--from", "2").is_refusal("1.0 to 1.1")
    assert matrix(user, "bug", "--checkout", ".").is_refusal("--checkout")
    assert matrix(user, "bug", user.write("bug.py")).is_refusal("same name")
    user.write("out/summary.md", "### Bugs by release")
    user.write("out/index.html", "mine")
    assert matrix(user).is_refusal("would be overwritten")
    assert (user.folder / "out/index.html").read_text() == "mine"
