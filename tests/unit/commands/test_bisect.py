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


def publish(index, history, **options):
    """Releases 1.0, 1.1, ...: o is good, X bad, ? fails otherwise, and - has no wheel for this machine."""
    for minor, mark in enumerate(history):
        tag = {"tag": "cp311-cp311-sunos"} if mark == "-" else {}
        index.add("lib", f"1.{minor}", CODE.get(mark, ""), day=f"{2040 - minor}-01-01", **tag, **options)


def bisect(user, *words):
    if not (user.folder / "bug.py").exists():
        user.write("bug.py", "import lib\nlib.work()")
    return user("bisect", "bug.py", "Lib", "--json", *words)


def window(answer):
    assert len(answer["windows"]) == 1, answer["markdown"]
    (found,) = answer["windows"]
    return [found[key] for key in ("last_good", "first_bad", "last_bad", "first_fixed", "untested")]


@pytest.mark.parametrize(
    ("history", "words", "expected"),
    [
        ("ooooXXXXXXXoo", "--bad 1.9", ["1.3", "1.4", "1.10", "1.11", []]),
        ("oooXoooo", "--raises ValueError", ["1.2", "1.3", "1.3", "1.4", []]),
        ("??XXX", "--bad 1.3", [None, "1.2", "1.4", None, ["1.0", "1.1"]]),
        ("o?-XX-?o", "--bad 1.4", ["1.0", "1.3", "1.4", "1.7", ["1.1", "1.2", "1.5", "1.6"]]),
        ("oXXXo", "--bad 1.2 --from 1.1 --to 1.3.0", [None, "1.1", "1.3", None, []]),
    ],
)
def test_both_edges_in_version_order(user, index, history, words, expected):
    publish(index, history)
    answer = bisect(user, *words.split())
    assert (answer.code, answer["package"], window(answer)) == (0, "lib", expected)
    assert set(filter(None, expected[:4])) <= {probe["version"] for probe in answer["probes"]}
    assert not any("sunos" in request for request in index.requests)


def test_no_bad_release_says_what_was_not_covered(user, index):
    publish(index, "ooooooo")
    answer = bisect(user, *SIGNATURE, "--budget", "3")
    assert (answer.code, answer["windows"], answer["not_run"]) == (1, [], ["1.1", "1.2", "1.4", "1.5"])
    assert "Not run: `1.1` to `1.2`, `1.4` to `1.5`" in answer["markdown"]


@pytest.mark.parametrize(
    ("history", "body", "words", "problem"),
    [
        ("oX", "import lib\nlib.work()", "--bad 1.0 --raises ValueError", "1.0 was to have the bug"),
        ("oX", "import lib, missing", "--bad 1.1", "--with"),
        ("oX", "AN_HOUR_PASSES\nwhile True: pass", "--bad 1.1 --timeout 600", "--hang"),
        ("??", "import lib\nlib.work()", "--raises ValueError", "no release could be judged"),
    ],
)
def test_cannot_tell(user, index, an_hour_passes, history, body, words, problem):
    publish(index, history)
    user.write("bug.py", body.replace("AN_HOUR_PASSES", an_hour_passes))
    answer = bisect(user, *words.split())
    assert (answer.code, answer["windows"]) == (125, [])
    assert problem in answer["markdown"]


def test_mistakes_and_an_index_in_trouble(user, index):
    publish(index, "oX")
    assert bisect(user).is_refusal("--bad")
    assert bisect(user, "--bad", "1.0.5").is_refusal("nearest are 1.0 and 1.1")
    assert bisect(user, "--bad", "main").is_refusal("--git")
    assert bisect(user, "--from", "1.1", "--to", "1.0", *SIGNATURE).is_refusal("no release between")
    assert user("bisect", "bug.py", "nothing", "--bad", "1").is_refusal("no such package")
    index.before_download = lambda name: 1 / 0 if "1.0" in name else None
    stopped = bisect(user, "--bad", "1.1")
    assert (stopped.code, stopped["windows"], [probe["version"] for probe in stopped["probes"]]) == (2, [], ["1.1"])
    assert "Bad so far: `1.1`" in stopped["markdown"]
    index.before_download = lambda name: None
    assert window(bisect(user, "--bad", "1.1"))[0] == "1.0"


def test_a_release_that_cannot_be_built_is_stepped_around(user, index):
    index.add("lib", "1.0", CODE["o"], day="2040-01-01")
    index.add_source("lib", "1.1", on_build="1 / 0", day="2040-01-01")
    index.add("lib", "1.2", CODE["X"], day="2040-01-01")
    assert window(bisect(user, "--bad", "1.2")) == ["1.0", "1.2", "1.2", None, ["1.1"]]


def test_a_late_wheel_is_waited_for_where_an_old_source_release_would_not_build(user, index):
    publish(index, "oX", requires=["middle"])
    index.add_source("middle", "0.1", extra_files=["PKG-INFO"], on_build="1 / 0", day="2010-01-01")
    index.add("middle", "1.0", requires=["native"], day="2010-01-01")
    index.add_source("native", "1.0", extra_files=["fast.c"], day="2010-01-01")
    index.add("native", "2.0", day="2060-01-01")
    answer = bisect(user, "--bad", "1.1", "--deps", "dated")
    assert window(answer)[:2] == ["1.0", "1.1"]
    assert {(probe["packages"]["middle"], probe["packages"]["native"]) for probe in answer["probes"]} == {
        ("1.0", "2.0")
    }


def test_markers_choose_the_pin_and_an_exact_python_holds(user, index):
    publish(index, "oX", requires=["base"])
    for version, day in (("1.0", "2030-01-01"), ("2.0", "2050-01-01")):
        index.add("base", version, day=day)
    pins = ["lib==1.0; python_version < '3'", "lib==1.1; python_version >= '3'", "base==2.0; python_version < '3'"]
    own = platform.python_version()
    user.write("bug.py", "import lib\nlib.work()", f'requires-python = "=={own}"\ndependencies = {json.dumps(pins)}')
    answer = bisect(user)
    assert window(answer)[:2] == ["1.0", "1.1"]
    assert {(probe["python"], probe["packages"]["base"]) for probe in answer["probes"]} == {(own, "1.0")}
    user.write("bug.py", "import lib\nlib.work()", f'requires-python = "=={OWN}.29"\ndependencies = ["lib==1.1"]')
    assert bisect(user).code != 0  # no other patch release takes its place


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
    assert (window(answer), "--max-download" in answer["probes"][-1]["reason"]) == (
        ["1.0", "1.1", "1.1", None, ["1.2"]],
        True,
    )


def test_a_long_failure_is_quoted_in_short(user, index):
    message = ["wrong", " +  where 3 = size()", " +    where 3 = <method of Tensor at 0x7f00>()", "x" * 5000]
    index.add("lib", "1.0", f"def work(): raise ValueError({chr(10).join(message)!r})", day="2040-01-01")
    quoted = bisect(user, *SIGNATURE)["markdown"].split("```")[1]
    assert quoted.splitlines() == ["text", "ValueError: wrong", " +  where 3 = size()", "x" * 300 + "..."]


def test_a_repro_starts_from_its_pin_and_its_report_can_be_pasted(user, index):
    publish(index, "o?")
    index.add("lib", "1.2", "def work(): raise ValueError('<b> ``` @you | ' + VERSION)", day="2040-01-01", yanked=True)
    index.add("lib", "1.3", "def work(): raise ValueError('<b> ``` @you | ' + VERSION)", day="2040-01-01")
    user.write(
        "repros/bug.py", "import lib\nlib.work()", 'dependencies = ["lib==1.2"]\n[tool.reproof]\npackage = "lib"'
    )
    answer = user("bisect", "bug")
    assert all(
        text in answer.out for text in ("**First bad: `1.1` or `1.2` (yanked).**", "Still bad in `1.3`", "````text\n")
    )
    assert "Learned signature" in answer.out
    assert "[o?X>] 1.3" in answer.err
    assert user(*shlex.split(answer.out.splitlines()[-2])[1:]).out == answer.out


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
    seen = [[probe["packages"][name] for name in ("base", "mine", "late")] for probe in probes]
    assert seen == [["1.0", "1.2", "1.0"], ["1.1", "1.2", "1.0"], ["1.2", "1.2", "1.0"]]


@pytest.mark.parametrize("words", [("--bad", "1.0"), SIGNATURE])
def test_a_bug_that_needs_todays_dependencies_is_found_out(user, index, words):
    index.add("base", "1.0", CODE["o"], day="2030-01-01")
    index.add("base", "2.0", CODE["X"], day="2035-01-01")
    index.add("lib", "1.0", "from base import work", day="2031-01-01", requires=["base"])
    index.add("lib", "1.1", "from base import work", day="2036-01-01", requires=["base<2"])
    answer = bisect(user, *words)
    assert (window(answer), answer["deps"]) == ([None, "1.0", "1.0", "1.1", []], "latest")
    assert "only with today's dependencies" in answer["markdown"]
    assert bisect(user, *words, "--deps", "dated")["windows"] == []


def test_nightlies_from_their_own_index_with_a_companion(user, index, tmp_path):
    publish(index, "o")
    index.add("vision", "1.0", requires=["lib==1.0"])
    nightly = Index(tmp_path / "nightly")
    for day, mark in enumerate("ooXX", start=1):
        nightly.add("lib", f"2.0.dev2040010{day}+cpu", CODE[mark])
        nightly.add("vision", f"2.0.dev2040010{day}+cpu", requires=[f"lib==2.0.dev2040010{day}"])
    for facts in (facts for files in nightly.facts.values() for facts in files):
        del facts["upload-time"]
    user.write("bug.py", "import lib, vision\nlib.work()", 'dependencies = ["lib==1.0", "vision==1.0"]')
    try:
        assert bisect(user, *SIGNATURE, "--index", nightly.url).is_refusal("--pre")
        answer = bisect(user, *SIGNATURE, "--index", nightly.url, "--pre", "--companion", "vision")
    finally:
        nightly.close()
    assert window(answer)[:2] == ["2.0.dev20400102+cpu", "2.0.dev20400103+cpu"]
    assert all(probe["packages"]["vision"] == probe["version"] for probe in answer["probes"])


def test_repeats_give_failure_rates(user, index):
    for minor, every in enumerate([99, 2]):
        index.add("lib", f"1.{minor}", f"EVERY = {every}", day="2040-01-01")
    user.write("bug.py", "import lib, os\nassert (int(os.environ['PYTHONHASHSEED']) + 1) % lib.EVERY")
    answer = bisect(user, "--bad", "1.1", "--repeat", "4")
    assert [(probe["matches"], probe["repeats"]) for probe in answer["probes"]] == [(0, 20), (2, 4)]
    assert "failed 2 of 4 runs" in answer["markdown"]


def test_a_verdict_is_reused_only_while_nothing_has_changed(user, index, tmp_path):
    publish(index, "oX")
    far = tmp_path / "far away.txt"
    far.write_text("1")
    user.write("setting.py", f"VALUE = open({str(far)!r}).read()")
    user.write("picture.bin", "read by compiled code")
    farther = tmp_path / "images" / "a.bin"
    user.write(farther, "so is this, where the kernel does not watch")
    names = f"'pic' + 'ture.bin', {str(farther.parent)!r} + '/a.bin'"
    reads = f"for name in ({names}): ctypes.CDLL(None).open(name.encode(), 0)"
    user.write("bug.py", f"import ctypes, lib, setting\n{reads}\nlib.work()")

    def reused(*words):
        return [probe["cached"] for probe in bisect(user, "--bad", "1.1", *SIGNATURE, *words)["probes"]]

    assert reused() == [False, False]
    user.write("notes.txt", "nothing to do with it")
    assert reused() == [True, True]
    for words in (["--fresh"], ["--timeout", "99"], ["--repeat", "2"], ["--match", "bug"]):
        assert reused(*words) == [False, False], words
    for path in (
        far,
        farther,
        *(user.folder / name for name in ("setting.py", "picture.bin", "bug.py", "conftest.py")),
    ):
        with path.open("a") as file:
            file.write("\n")
        assert reused() == [False, False], path
    user.write("bug.py", "import lib, os\nos.system('true')\nlib.work()")  # nobody knows what a program reads
    reused()
    assert reused() == [False, False]


@pytest.mark.usefixtures("own_uv_cache")
def test_disk_use_stays_under_the_cap(user, index):
    for minor, mark in enumerate("ooXXXo"):
        index.add("lib", f"1.{minor}", CODE[mark] + "\n" + "#" * 2**20, day="2040-01-01")
    user.variables["REPROOF_CACHE_LIMIT"] = str(2.5 / 1024)
    assert window(bisect(user, "--bad", "1.3"))[:4] == ["1.1", "1.2", "1.4", "1.5"]
    caches = [Path(user.variables[name]) for name in ("UV_CACHE_DIR", "REPROOF_CACHE_DIR")]
    assert len({path.stat().st_ino for cache in caches for path in cache.rglob("lib/__init__.py")}) <= 2
    assert all(probe["cached"] for probe in bisect(user, "--bad", "1.3")["probes"])


@pytest.mark.parametrize("weight", ["light", "a large wheel", "a dependency of unknown size"])
def test_only_light_environments_are_prepared_ahead(user, index, weight):
    index.add("new", "1.0")
    for minor, mark in enumerate("Xooo"):  # were 1.1 bad, 1.3 would be next
        requires = ["new"] if minor == 3 and "dependency" in weight else []
        index.add("lib", f"1.{minor}", CODE[mark], day="2040-01-01", requires=requires)
    index.add("lib", "1.4", CODE["o"], day="2040-01-01")
    index.facts["lib"][3]["size"] = 2**31 if "large" in weight else 1000
    # 1.1 runs until 1.4 is ready, which is light and is prepared beside 1.3. Then it gives 1.3 time to follow.
    body = f"""
        import glob, lib, time
        def wait_for(version, seconds):
            manifests, deadline = {user.variables["REPROOF_CACHE_DIR"]!r} + "/*/*/*/*.json", time.time() + seconds
            while not any(f'"lib": "{{version}}"' in open(path).read() for path in glob.glob(manifests)):
                if time.time() > deadline:
                    return False
                time.sleep(0.05)
            return True
        if lib.VERSION == "1.1":
            assert wait_for("1.4", 120)
            wait_for("1.3", {120 if weight == "light" else 1})
        lib.work()
    """
    user.write("bug.py", body)
    probes = bisect(user, "--bad", "1.0", *SIGNATURE)["probes"]
    assert [probe["version"] for probe in probes] == ["1.0", "1.1", "1.4"]
    assert probes[1]["verdict"] == "absent"
    assert bool(list(Path(user.variables["REPROOF_CACHE_DIR"]).rglob("lib-1.3.dist-info"))) == (weight == "light")
