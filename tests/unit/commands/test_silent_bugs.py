"""Bugs that raise nothing, through the commands."""

import time
from types import SimpleNamespace

import pytest

from reproof.execution import comparing
from tests.packages import commit

VALUE = "def f(): return [1.0, 2.0]", "def f(): return [1.0, 2.5]"
WARNS = "def f(): pass", "import warnings\ndef f(): warnings.warn('old way', DeprecationWarning)"
LEAK = "def f(): pass", "kept = []\ndef f(): kept.append(b'x' * 150_000_000)"
SLOW = "def f(): pass", "import time\ndef f(): time.sleep(0.3)"


def publish(index, *codes):
    """Releases of a year to come, so that none asks for an old Python that the machine may lack."""
    for minor, code in enumerate(codes):
        index.add("lib", f"1.{minor}", code, day=f"2040-01-0{minor + 1}")


def bisect(user, *words):
    return user("bisect", "bug.py", "lib", "--good", "1.0", "--bad", "1.2", "--json", *words)


def against(user, script, *words):
    user.write("bug.py", script)
    return user.run("bug.py", "--with", "lib==1.1", "--differs-from", "lib==1.0", *words)


@pytest.mark.parametrize(
    ("codes", "flags"),
    [
        (VALUE, "--differs-from lib==1.0 --value result --same-as lib==1.2"),
        (WARNS, "--warns DeprecationWarning --match 'old way'"),
        (LEAK, "--grows 7"),
    ],
    ids=["value", "warning", "leak"],
)
def test_a_good_and_a_bad_release_are_enough(user, index, codes, flags):
    publish(index, codes[0], codes[1], codes[1], codes[0])
    user.write("bug.py", "import lib\nresult = lib.f()")
    answer = bisect(user)
    assert list(answer["windows"][0].values()) == ["1.0", "1.1", "1.2", "1.3", []]
    assert flags in answer["markdown"]


def test_a_learned_value_is_about_that_value_alone(user, index):
    pairs = [(1, 1), (1, 2), (2, 3), (7, 3), (1, 4)]
    publish(index, *(f"a, b = {pair}" for pair in pairs))
    user.write("bug.py", "import lib\ndef main():\n    first = lib.a\n    print(lib.b)\nmain()")
    answer = bisect(user)
    verdicts = {probe["version"]: probe["verdict"] for probe in answer["probes"]}
    assert list(verdicts.values()) == ["absent", "absent", "reproduced", "different", "absent"]
    assert "This differs too: output of print(lib.b) has '3', not '1'" in answer["markdown"]


def test_noise_is_left_out_and_named(user, index):
    box = "import random; random.random()\nclass Box:\n  def __init__(s): s.a = 1\n  def __repr__(s): return "
    publish(index, f"{box}'Box(1)'\nx = 0.3", "", f"{box}'Box(a=1)'\nx = 0.1 + 0.2")
    script = """
        import lib, os, random, time
        print(lib.VERSION, lib.__file__, object(), os.urandom(4), int(time.time()))
        print(lib.Box())
        x, drawn = lib.x, random.random()
    """
    user.write("bug.py", script)
    answer = bisect(user)
    assert (answer.code, answer["windows"]) == (125, [])
    for said in (
        "nothing differs",
        "varies from run",
        "version number",
        "repr differs: output of print(lib.Box())",
        "tolerance: x",
    ):
        assert said in answer["problem"]


def test_a_time_that_the_script_prints_is_no_value(user, index):
    publish(index, *SLOW)
    answer = against(user, "import lib, time\nstart = time.time()\nlib.f()\nprint(f'took {time.time() - start:.1f}')")
    assert answer["verdict"] == "absent"


@pytest.mark.parametrize(
    "script",
    [
        "if lib.f()[1] > 2:\n    print('too large')",
        "if lib.f()[1] == 2:\n    print('fine')",
        "import logging\nlogging.warning('%s', lib.f())",
        "import multiprocessing as m\ndef work(): print(lib.f())\n"
        "if __name__ == '__main__':\n    m.get_context('spawn').Process(target=work).start()",
        "import pytest\n@pytest.mark.bug\ndef test_it(): print(lib.f())",
    ],
    ids=["only here", "only there", "logged", "in a child", "in a module"],
)
def test_any_output_counts(user, index, script):
    publish(index, *VALUE)
    assert against(user, f"import lib\n{script}")["verdict"] == "reproduced"


def test_with_nothing_to_compare_it_cannot_tell(user, index):
    publish(index, *VALUE, "")
    index.add("other", "1.0")
    assert "nothing was compared" in against(user, "import lib\nlib.f()\nx = object()")["reason"]
    user.write("bug.py", "import lib\nx = lib.f()")
    for reference, reason in [("lib==1.2", "AttributeError"), ("other==1.0", "has no other"), ("lib==9", "lib==9")]:
        answer = user.run("bug.py", "--with", "lib==1.1", "--differs-from", reference)
        assert (answer["verdict"], reason in answer["reason"]) == ("untestable", True), answer
    assert (
        user.run("bug.py", "--with", "lib==1.1", "--differs-from", "lib==1.0", "--rtol", "0.3")["verdict"] == "absent"
    )


def test_a_slowdown_is_learned_between_commits(user):
    tree = user.folder / "project"
    shas = [commit(tree, "step", {"lib/__init__.py": f"{SLOW[n]}  # {n}"}) for n in (0, 1)]
    user.write("bug.py", "import lib, time\nlib.f()\ntime.sleep(0.01)")
    answer = user("bisect", "bug.py", "lib", "--git", tree, "--good", shas[0], "--bad", shas[1], "--json")
    assert (answer["windows"][0]["last_good"], answer["windows"][0]["first_bad"]) == tuple(shas)
    assert f"--slower-than @{shas[0][:12]}" in answer["markdown"] and "pairs of runs" in answer["markdown"]


def test_imports_are_neither_time_nor_memory(user, index):
    publish(index, "", "import time; time.sleep(0.3); kept = b'x' * 150_000_000")
    user.write("bug.py", "def main():\n    import lib\nmain()")
    assert user.run("bug.py", "--with", "lib==1.1", "--grows", "100")["verdict"] == "absent"
    assert user.run("bug.py", "--with", "lib==1.1", "--slower-than", "lib==1.0")["verdict"] != "reproduced"


@pytest.mark.parametrize(
    "script",
    [
        "import ctypes\nc = ctypes.CDLL(None)\nc.malloc.restype = ctypes.c_void_p\n"
        "while True:\n    ctypes.memset(c.malloc(10**6), 1, 10**6)",
        "import os, time\nif not os.fork():\n    kept = b'x' * 150_000_000\ntime.sleep(600)",
        "import os\nos.system('python -c \"import time; x = 10**8 * chr(1); time.sleep(600)\"')",
    ],
    ids=["native", "fork", "command"],
)
def test_a_leak_is_stopped_once_it_has_matched(user, script):
    answer = user.judge(script, "--grows", "80")
    assert (answer["verdict"], "was stopped" in answer.out) == ("reproduced", True), answer


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("warnings.simplefilter('ignore')\nwarnings.warn('old way', FutureWarning)", "reproduced"),
        ("warnings.resetwarnings()\nwarnings.simplefilter('error')\nwarnings.warn('old', FutureWarning)", "reproduced"),
        ("with warnings.catch_warnings(record=True):\n    warnings.warn(FutureWarning('old way'))", "reproduced"),
        ("import pytest\n@pytest.mark.bug\ndef test_it(): warnings.warn('old', FutureWarning)", "reproduced"),
        ("import pytest\nwith pytest.warns(): warnings.warn('old', FutureWarning)", "reproduced"),
        ("warnings.warn('new way', FutureWarning)\nwarnings.warn('old way')", "absent"),
        ("import pickle\npickle.loads(pickle.dumps(warnings.filters))", "absent"),
        ("raise FutureWarning('old way')", "different"),
    ],
)
def test_a_warning_counts_whatever_the_filters_say(user, script, verdict):
    assert user.judge(f"import warnings\n{script}", "--warns", "FutureWarning", "--match", "old")["verdict"] == verdict


def test_a_warning_that_a_library_keeps_to_itself_is_a_fix(user, index):
    publish(index, f"{WARNS[1]}\ndef g():\n  with warnings.catch_warnings():\n    warnings.simplefilter('ignore'); f()")
    user.write("bug.py", "import lib\nlib.g()")
    assert user.run("bug.py", "--with", "lib==1.0", "--warns", "DeprecationWarning")["verdict"] == "absent"


def test_other_text_on_the_pinned_release_is_different(user, index):
    publish(index, *VALUE)
    user.write("bug.py", "import lib\nprint(lib.f())", 'dependencies = ["lib==1.1"]')
    assert user.run("bug.py", "--prints", "7.5")["verdict"] == "different"
    answer = user.run("bug.py", "--prints", "2.5", "--with", "lib==1.0")
    assert (answer["verdict"], answer["notes"][-1].endswith("it now prints: [1.0, 2.0]")) == ("absent", True)


def test_explain_names_the_first_value_that_differs(user, index):
    publish(index, "def f(x): x.append(2)", "def f(x): x.append(3)")
    user.write("bug.py", "import lib\nitems = [1]\nlib.f(items)\ntotal = sum(items)\nitems = None")
    answer = user("explain", "bug.py", "lib", "1.1", "1.0", "--json")
    assert answer["divergence"] == {"name": "items", "line": 3, "layer": None, "detail": "items[1] is 3, not 2"}
    assert "+def f(x): x.append(2)" in answer["diff"]


def test_explain_names_the_first_layer_that_differs(user, index):
    framework = """
def manual_seed(seed): pass
class nn:
    class Module:
        def __init__(self, forward, **layers): self.forward, self.layers = forward, layers
        def __call__(self, x): return self.forward(x)
        def named_modules(self): return [("", self), *self.layers.items()]
"""
    index.add("torch", "1.0", framework, day="2040-01-01")
    for version, factor in [("1.0", 2), ("1.1", 3)]:
        code = f"from torch import nn\na, b = nn.Module(abs), nn.Module(lambda x: {factor} * x)\n"
        code += "model = nn.Module(lambda x: a(b(a(x))), norm=a, act=b)"
        index.add("lib", version, code, requires=["torch"], day="2040-01-01")
    user.write("bug.py", "import lib\nout = lib.model(1.0)")
    found = user("explain", "bug.py", "lib", "1.1", "1.0", "--json")["divergence"]
    assert found == {"name": "out", "line": 2, "layer": "act", "detail": "act is 3.0, not 2.0"}


@pytest.mark.index
def test_arrays_and_tables_of_real_packages(online_user):
    script = """
        import numpy, pandas, sys
        wrong = sys.version_info.minor == 9
        rounded = numpy.random.rand(1000, 1000) * (1 + 1e-6 * wrong)
        large = numpy.random.default_rng().random((1000, 1000))
        large[123, 457] += wrong
        table = pandas.DataFrame({"name": ["a", "b"], "count": [1, 2 + wrong]})
    """
    online_user.write("bug.py", script, 'dependencies = ["pandas==1.4.0", "numpy==1.22.1"]')
    flags = "bug.py", "--python", "3.9", "--differs-from", "python==3.8", "--value"
    verdicts = [online_user.run(*flags, name)["verdict"] for name in ("rounded", "large", "table")]
    assert verdicts == ["absent", "reproduced", "reproduced"]


def test_a_shrunk_script_still_differs(user, index):
    publish(index, *VALUE)
    user.write("bug.py", "import lib\nother = 3\nprint(lib.f())  # wrong")
    flags = "--with", "lib==1.1", "--differs-from", "lib==1.0", "--value", "output of print(lib.f())"
    assert user("shrink", "bug.py", "-o", "small.py", *flags).code == 0
    assert "other" not in (user.folder / "small.py").read_text()
    assert user.run("small.py")["verdict"] == "reproduced"
    assert user("shrink", "bug.py", "-o", "slow.py", "--slower-than", "lib==1.0").is_refusal("slower-than")


def test_an_export_says_that_it_does_not_fail_by_itself(user, index):
    publish(index, *VALUE)
    user.write("bug.py", "import lib\nprint(lib.f())")
    answer = user("export", "bug.py", "-o", "out.py", "--with", "lib==1.1", "--prints", "2.5")
    assert (answer.code, "raises nothing" in answer.out) == (0, True), answer
    assert [user.run("out.py", *more)["verdict"] for more in ([], ["--with", "lib==1.0"])] == ["reproduced", "absent"]


def test_a_wrong_time_of_day_counts_whatever_the_time_is(user, index):
    publish(index, "at = '11:11:11'", time.strftime("at = '%H:%M:%S'", time.gmtime(time.time() - 60)))
    assert against(user, "import lib\nprint('opens at', lib.at)")["verdict"] == "reproduced"


@pytest.mark.parametrize("form", ["%H:%M:%S", "run_%Y%m%d_%H%M%S"])
def test_the_time_of_the_run_is_no_value(user, index, form):
    """Each run of 1.1 prints a second of its own, while two quick runs of 1.0 would share theirs."""
    now = f"import datetime, time\ndef now(): return datetime.datetime.now().strftime({form!r})\n"
    wait = "time.sleep(1 - time.time() % 1)"
    publish(index, f"{now}def f(): return now()", f"{now}def f(): {wait}; at = now(); {wait}; return at")
    assert against(user, "import lib\nprint('done at', lib.f())")["verdict"] == "absent"


def test_a_minute_that_passes_during_a_search_is_no_value(user, index, monkeypatch):
    minutes, start = user.outside / "minutes", time.time()
    minutes.touch()
    monkeypatch.setattr(comparing, "time", SimpleNamespace(time=lambda: start + 60 * minutes.stat().st_size))
    passes = f"open({str(minutes)!r}, 'ab', 0).write(b'.')"
    publish(index, "x = 1", f"x = 1\n{passes}", f"x = 2\n{passes}")
    user.write("bug.py", f"import lib, os\nprint('minute', os.path.getsize({str(minutes)!r}), 'gave', lib.x)")
    answer = user("bisect", "bug.py", "lib", "--bad", "1.2", "--differs-from", "lib==1.0", "--json")
    assert list(answer["windows"][0].values())[:2] == ["1.1", "1.2"]
