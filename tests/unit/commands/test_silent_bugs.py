"""Bugs that raise nothing, through the commands. tests/unit/guest has the rules for values and for printed text."""

import pytest

from reproof.execution import comparing
from tests.packages import commit

VALUE = "def f(): return [1.0, 2.0]", "def f(): return [1.0, 2.5]"
WARNS = "def f(): pass", "import warnings\ndef f(): warnings.warn('old way', DeprecationWarning)"
LEAK = "def f(): pass", "kept = []\ndef f(): kept.append(b'x' * 150_000_000)"
# The run's timer reads this clock, so that no verdict depends on how busy the machine is.
TIMED = """
from reproof.guest.watching import measuring
clock = [0]
measuring._now = lambda: clock[0]
clock[0] += {importing}
def f():
    clock[0] += {working}
"""


def publish(index, *codes):
    """Releases of a year to come, so that none asks for an old Python that the machine may lack."""
    for minor, code in enumerate(codes):
        index.add("lib", f"1.{minor}", code, day=f"2040-01-0{minor + 1}")


def bisect(user, *words):
    return user("bisect", "bug.py", "lib", "--good", "1.0", "--bad", "1.2", "--repeat", "1", "--json", *words)


def against(user, script, *words):
    user.write("bug.py", script)
    return user.run("bug.py", "--with", "lib==1.1", "--differs-from", "lib==1.0", *words)


def verify(user, script, *words):
    user.write("bug.py", script)
    return user("verify", "bug.py", "--base", "lib==1.1", "--with", "lib==1.0", "--repeat", "1", "--json", *words)


@pytest.mark.slow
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
    good, bad = codes
    publish(index, good, bad, bad, good)
    user.write("bug.py", "import lib\nresult = lib.f()")
    answer = bisect(user)
    window = answer["windows"][0]
    assert [window[edge] for edge in ("last_good", "first_bad", "last_bad")] == ["1.0", "1.1", "1.2"]
    assert flags in answer["markdown"]


@pytest.mark.slow
def test_a_learned_value_is_about_that_value_alone(user, index):
    pairs = [(1, 1), (1, 2), (2, 3), (7, 3), (1, 4)]
    publish(index, *(f"a, b = {pair}" for pair in pairs))
    user.write("bug.py", "import lib\ndef main():\n    first = lib.a\n    print(lib.b)\nmain()")
    answer = bisect(user)
    verdicts = {probe["version"]: probe["verdict"] for probe in answer["probes"]}
    assert list(verdicts.values()) == ["absent", "absent", "reproduced", "different", "absent"]
    assert "This differs too: output of print(lib.b) has '3', not '1'" in answer["markdown"]


@pytest.mark.slow
def test_a_changed_option_is_learned_only_where_nothing_else_differs(user, index):
    model = "class Model:\n    def __init__(self): self.solver = {!r}\n"
    bad = model.format("new") + WARNS[1]
    publish(index, model.format("old") + WARNS[0], bad, bad)
    user.write("bug.py", "import lib\nmodel = lib.Model()\nlib.f()")
    answer = bisect(user)
    assert answer["signature"][0]["warns"] == "DeprecationWarning"
    assert "This differs too: model.solver" in answer["markdown"]


@pytest.mark.slow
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
    assert answer.code == 125
    assert answer["windows"] == []
    for words in ("nothing differs", "varies from run", "version number", "repr differs", "tolerance: x", "--rtol 0"):
        assert words in answer["problem"]


@pytest.mark.slow
def test_what_a_bug_test_prints_counts_and_leaves_no_file_behind(user, index):
    publish(index, *VALUE)
    script = "import lib, pytest\n@pytest.mark.bug\ndef test_it(): print(lib.f())"
    user.in_process = False
    assert against(user, script)["verdict"] == "reproduced"
    assert list((user.outside / "cache").glob("*/scratch/*")) == []


def test_the_scripts_own_constants_are_nothing_to_compare(user, index):
    publish(index, *VALUE)
    script = """
        import lib
        steps = 3
        lib.f()
        print("done with", lib.VERSION)
        open("log.txt", "w").write("done")
    """
    answer = against(user, script)
    assert answer["verdict"] == "untestable"
    assert "nothing was compared that came from the package" in answer["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(("reference", "reason"), [("lib==1.2", "AttributeError"), ("other==1.0", "has no other")])
def test_a_reference_that_cannot_run_gives_no_verdict(user, index, reference, reason):
    publish(index, *VALUE, "")
    user.write("bug.py", "import lib\nx = lib.f()")
    answer = user.run("bug.py", "--with", "lib==1.1", "--differs-from", reference)
    assert answer["verdict"] == "untestable"
    assert reason in answer["reason"]


def test_rtol_reaches_the_comparison(user, index):
    publish(index, *VALUE)
    assert against(user, "import lib\nx = lib.f()", "--rtol", "0.3")["verdict"] == "absent"


@pytest.mark.slow
def test_a_slowdown_is_learned_between_commits(user):
    tree = user.folder / "project"
    good = commit(tree, "quick", {"lib/__init__.py": TIMED.format(importing=0, working=1000)})
    bad = commit(tree, "slow", {"lib/__init__.py": TIMED.format(importing=0, working=9000)})
    user.write("bug.py", "import lib\nlib.f()")
    answer = user("bisect", "bug.py", "lib", "--git", tree, "--good", good, "--bad", bad, "--repeat", "1", "--json")
    assert answer["windows"][0]["first_bad"] == bad
    assert f"--slower-than @{good[:12]}" in answer["markdown"]


@pytest.mark.slow
def test_imports_are_neither_time_nor_memory(user, index):
    heavy_import = TIMED.format(importing=9000, working=1000) + "kept = b'x' * 150_000_000"
    publish(index, TIMED.format(importing=0, working=1000), heavy_import)
    user.write("bug.py", "def main():\n    import lib\n    lib.f()\nmain()")
    assert user.run("bug.py", "--with", "lib==1.1", "--grows", "100")["verdict"] == "absent"
    assert user.run("bug.py", "--with", "lib==1.1", "--slower-than", "lib==1.0")["verdict"] == "absent"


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
    assert answer["verdict"] == "reproduced"
    assert "was stopped" in answer.out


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


def test_standard_error_does_not_break_up_standard_output(user):
    script = """
        import ctypes, os, sys
        print("one")
        print("noise", file=sys.stderr)
        ctypes.CDLL(None).puts(b"two")
        os.system("echo noise >&2; echo three")
        print("four")
    """
    assert user.judge(script, "--prints", "one two three four")["verdict"] == "reproduced"


@pytest.mark.slow
def test_a_changed_output_is_verified_only_with_the_right_text(user, index):
    publish(index, *VALUE)
    script = "import lib\nprint(lib.f())"
    answer = verify(user, script, "--prints", "2.5")
    assert answer.code == 125
    assert "--instead '[1.0, 2.0]'" in answer["reason"]
    assert verify(user, script, "--prints", "2.5", "--instead", "[1.0, 2.0]").code == 0


def test_a_right_value_that_the_failing_line_printed_too_verifies_nothing(user, index):
    publish(index, "def f(): return 7.0", "def f(): return 2.5")
    script = "import lib\nexpected = 2.0\nprint('expected', expected, 'got', lib.f())"
    assert verify(user, script, "--prints", "2.5", "--instead", "2.0").code == 1


def test_a_verdict_in_words_is_placed_at_its_condition(user, index):
    publish(index, *VALUE)
    script = "import lib\nif lib.f()[1] > 2:\n    print('WRONG')\nelse:\n    print('right')"
    assert verify(user, script, "--prints", "WRONG", "--instead", "right").code == 0


@pytest.mark.slow
def test_explain_names_the_first_value_that_differs(user, index):
    publish(index, "def f(x): x.append(2)", "def f(x): x.append(3)")
    user.write("bug.py", "import lib\nitems = [1]\nlib.f(items)\ntotal = sum(items)\nitems = None")
    answer = user("explain", "bug.py", "lib", "1.1", "1.0", "--json")
    place = {"name": "items", "line": 3, "layer": None, "call": None, "op": None}
    assert answer["divergence"] == place | {"detail": "items[1] is 3, not 2"}
    assert "+def f(x): x.append(2)" in answer["diff"]


@pytest.mark.slow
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
    divergence = user("explain", "bug.py", "lib", "1.1", "1.0", "--json")["divergence"]
    place = {"name": "out", "line": 2, "layer": "act", "call": None, "op": None}
    assert divergence == place | {"detail": "act is 3.0, not 2.0"}


@pytest.mark.index
@pytest.mark.parametrize(("name", "verdict"), [("rounded", "absent"), ("large", "reproduced"), ("table", "reproduced")])
def test_values_are_compared_across_pythons(online_user, name, verdict):
    script = """
        import numpy, pandas, sys
        wrong = sys.version_info.minor == 9
        rounded = numpy.random.rand(1000, 1000) * (1 + 1e-9 * wrong)
        large = numpy.random.default_rng().random((1000, 1000))
        large[123, 457] += 1e-5 * wrong
        table = pandas.DataFrame({"name": ["a", "b"], "count": [1, 2 + wrong]})
    """
    online_user.write(
        "bug.py", script, 'dependencies = ["pandas==1.4.0", "numpy==1.22.1"]\n[tool.reproof]\nexpect = "absent"'
    )
    answer = online_user.run("bug.py", "--python", "3.9", "--differs-from", "python==3.8", "--value", name)
    assert answer["verdict"] == verdict


@pytest.mark.slow
def test_a_shrunk_script_still_differs(user, index):
    publish(index, *VALUE)
    user.write("bug.py", "import lib\nother = 3\nprint(lib.f())  # wrong")
    flags = "--with", "lib==1.1", "--differs-from", "lib==1.0", "--value", "output of print(lib.f())"
    assert user("shrink", "bug.py", "-o", "small.py", *flags).code == 0
    assert "other" not in (user.folder / "small.py").read_text()
    assert user("shrink", "bug.py", "-o", "slow.py", "--slower-than", "lib==1.0").is_refusal("slower-than")


def test_an_export_says_that_it_does_not_fail_by_itself(user, index):
    publish(index, *VALUE)
    user.write("bug.py", "import lib\nprint(lib.f())")
    answer = user("export", "bug.py", "-o", "out.py", "--with", "lib==1.1", "--prints", "2.5")
    assert answer.code == 0
    assert "raises nothing" in answer.out
    assert user.run("out.py")["verdict"] == "reproduced"


@pytest.mark.slow
def test_the_time_of_the_run_is_no_value(user, index):
    """Each run of 1.1 prints a second of its own, while two quick runs of 1.0 would share theirs."""
    now = "import time\nx = 1\ndef now(): return time.strftime('run_%Y%m%d_%H%M%S')\n"
    wait = "time.sleep(1 - time.time() % 1)"
    publish(index, f"{now}def f(): return now()", f"{now}def f(): {wait}; at = now(); {wait}; return at")
    assert against(user, "import lib\nprint(lib.x, 'at', lib.f())")["verdict"] == "absent"


@pytest.mark.slow
def test_a_minute_that_passes_during_a_search_is_no_value(user, index, monkeypatch):
    minutes = user.outside / "minutes"
    minutes.touch()
    monkeypatch.setattr(comparing, "_minute", lambda: minutes.stat().st_size)
    passes = f"open({str(minutes)!r}, 'ab', 0).write(b'.')"
    publish(index, "x = 1", f"x = 1\n{passes}", f"x = 2\n{passes}")
    user.write("bug.py", f"import lib, os\nprint('minute', os.path.getsize({str(minutes)!r}), 'gave', lib.x)")
    flags = "--differs-from", "lib==1.0", "--allow-write", minutes, "--repeat", "1"
    answer = user("bisect", "bug.py", "lib", "--bad", "1.2", "--json", *flags)
    assert answer["windows"][0]["first_bad"] == "1.2"
    assert minutes.stat().st_size > 1
