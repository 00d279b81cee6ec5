"""Verdicts on plain scripts."""

import shlex

import pytest

from tests.user import HERE

CRASH = "import ctypes\nctypes.string_at(0)\n"
CASES = {
    "exception": ("int('x')", "--raises ValueError --match literal", "reproduced"),
    "base class": ("{}['k']", "--raises LookupError", "reproduced"),
    "old name": ("open('missing')", "--raises IOError", "reproduced"),
    "dotted class": ("import json\njson.loads('')", "--raises json.JSONDecodeError", "reproduced"),
    "same name in another package": ("import json\njson.loads('')", "--raises ujson.JSONDecodeError", "different"),
    "other class": ("int('x')", "--raises TypeError", "different"),
    "other message": ("int('x')", "--raises ValueError --match float", "different"),
    "frame": ("import json\njson.loads('')", "--where decoder.py:raw_decode", "reproduced"),
    "other frame": ("int('x')", "--raises ValueError --where decoder.py", "different"),
    "at import": ("import no_such_module", "--raises ImportError", "reproduced"),
    "wrong result": ("assert 1 + 1 == 3, 'bad sum'", "--raises AssertionError --match 'bad sum'", "reproduced"),
    "cause": ("try: int('x')\nexcept Exception as e: raise KeyError from e", "--raises ValueError", "reproduced"),
    "keys split over a chain": ("try: int('x')\nexcept: {}['k']", "--raises KeyError --match literal", "different"),
    "hidden context": ("try: int('x')\nexcept: raise KeyError from None", "--raises ValueError", "reproduced"),
    "group": ("raise ExceptionGroup('many', [KeyError('k')])", "--raises KeyError", "reproduced"),
    "thread": ("import threading\nthreading.Thread(target=int, args='x').start()", "--raises ValueError", "reproduced"),
    "no traceback limit": ("import sys\nsys.tracebacklimit = 0\nint('x')", "--where int", "reproduced"),
    "broken str": ("class E(Exception):\n  __str__ = None\nraise E", "--raises E", "reproduced"),
    "only printed": ("print('Traceback (most recent call last):\\nValueError: x')", "--raises ValueError", "absent"),
    "no signature": ("int('x')", "", "different"),
    "passes": ("assert int('1') == 1", "--raises ValueError", "absent"),
    "imports alone": ("import json", "--raises ImportError", "absent"),
    "own test function": ("def test(x):\n  assert x\ntest(1)", "", "absent"),
    "segfault": (CRASH, "--signal SIGSEGV", "reproduced"),
    "signal as typed": (CRASH, "--signal segv", "reproduced"),
    "other signal": (CRASH, "--signal SIGABRT", "different"),
    "unexpected crash": (CRASH, "--raises ValueError", "different"),
    "crash at exit": ("import atexit, os\natexit.register(os.abort)", "--signal SIGABRT", "reproduced"),
    "exit code like a signal": ("raise SystemExit(139)", "--signal SIGSEGV", "different"),
    "hang": ("while True: pass", "--hang 0.3", "reproduced"),
    "hang before a later import": ("import os\nwhile True: pass\nimport json", "--hang 0.3", "reproduced"),
    "hang at exit": ("import threading as t\nt.Thread(target=t.Event().wait).start()", "--hang 0.3", "reproduced"),
    "exit at the end": ("import sys\ndef main(): return 0\nif __name__ == '__main__': sys.exit(main())", "", "absent"),
    "exit at the end of main": ("import sys\ndef main():\n  int('1')\n  sys.exit(0)\nmain()", "", "absent"),
    "builtin exit at the end": ("int('1')\nexit(0)", "", "absent"),
    "early exit": ("import sys\nif True: sys.exit(0)\nint('x')", "--raises ValueError", "untestable"),
    "early exit in main": ("import sys\ndef main():\n  sys.exit()\n  int('x')\nmain()", "", "untestable"),
    "exit from a handler": ("import sys\ntry: import nothing; int('x')\nexcept: sys.exit(0)", "", "untestable"),
    "hard exit": ("import os\nos._exit(0)", "--raises ValueError", "different"),
    "failing exit": ("import sys\nsys.exit(1)", "--raises ValueError", "different"),
    "child reaches the end": ("import os\nif os.fork():\n  os.wait()\n  os._exit(0)", "", "different"),
    "child fails": ("import os\nif not os.fork(): int('x')\nassert os.wait()[1]", "--raises ValueError", "reproduced"),
    "skip": ("import unittest\nraise unittest.SkipTest('no card')", "--raises Exception", "untestable"),
    "empty": ("", "--raises ValueError", "untestable"),
    "docstring alone": ('"""To do."""\npass', "", "untestable"),
    "main never called": ("import os\ndef main():\n  int('x')", "--raises ValueError", "untestable"),
    "does not compile": ("print 'x'", "--raises SyntaxError", "untestable"),
    "shapes alone": ("import reproof.guest as g\nwith g.simulating('x', shape_only=True): 1", "", "untestable"),
}
CODES = {"reproduced": 0, "absent": 1, "different": 125, "untestable": 125}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_verdict(user, case):
    body, flags, verdict = CASES[case]
    answer = user.judge(body, *shlex.split(flags))
    assert answer["verdict"] == verdict, answer
    assert answer.code == CODES[verdict]


@pytest.mark.parametrize("flags", ["--signal SIGKILL", "--signal SIGUSR2", "--hang 9000"])
def test_a_time_out_is_neither_a_signal_nor_a_hang(user, an_hour_passes, flags):
    answer = user.judge(f"{an_hour_passes}\nwhile True: pass", *flags.split(), "--timeout", "600")
    assert answer["verdict"] == "different", answer
    assert answer.code == 125, answer


@pytest.mark.slow
@pytest.mark.parametrize("statement", ["import slow", "try:\n  import slow\nexcept ImportError: pass"])
def test_a_slow_import_is_no_hang(user, an_hour_passes, statement):
    user.write("slow.py", f"import time; time.sleep(0.5); {an_hour_passes}; time.sleep(0.5)")
    body = f'"""Doc."""\nfrom __future__ import annotations\n{statement}\nassert __doc__ == "Doc."'
    assert user.judge(body, "--hang", "600", "--timeout", "9000")["verdict"] == "absent"


def test_crashes_and_hangs_say_where(user, an_hour_passes):
    crash = user.judge(CRASH, "--signal", "SIGSEGV")["failure"]
    assert crash["signal"] == "SIGSEGV"
    assert crash["type"] is None
    assert crash["frames"][0].endswith("bug.py:<module>: ctypes.string_at(0)")
    waiting = f"while True: time.sleep(0.1); {an_hour_passes}"
    hang = user.judge(f"import time\ndef wait():\n  {waiting}\nwait()", "--hang", "600", "--timeout", "1e9")["failure"]
    assert hang["signal"] is None
    assert hang["frames"][-1].endswith(f"bug.py:wait: {waiting}")


def test_spawned_workers_can_import_the_script(user):
    body = """
        import multiprocessing
        def work(x):
            return int(x)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(work, ["x"])
    """
    assert user.judge(body, "--raises", "ValueError")["verdict"] == "reproduced"


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ["int(f'/no/where/{id(0)}')", "raise KeyError(object())", "assert 1 == 2", "int('a(b[c*')", CRASH]
)
def test_the_offered_signature_matches(user, body):
    user.write("bug.py", body)
    offer = next(line for line in user("run", "bug.py", *HERE).out.splitlines() if "if this is the bug" in line)
    assert user.run("bug.py", *HERE, *shlex.split(offer.partition(", add ")[2]))["verdict"] == "reproduced"


@pytest.mark.parametrize(
    ("seen", "later", "verdict"),
    [("no field 'a'.", "no field 'a'", "reproduced"), ("no field a.", "no field ab.", "different")],
)
def test_the_offered_signature_needs_a_full_stop_only_after_a_word(user, seen, later, verdict):
    user.write("bug.py", f"raise ValueError({seen!r})")
    offer = next(line for line in user("run", "bug.py", *HERE).out.splitlines() if "if this is the bug" in line)
    assert user.judge(f"raise ValueError({later!r})", *shlex.split(offer.partition(", add ")[2]))["verdict"] == verdict


@pytest.mark.slow
def test_repeats_vary_the_hash_seed_and_any_match_counts(user):
    body = "import os\nseed = os.environ['PYTHONHASHSEED']\nassert seed != '2'\nint('x' if seed == '1' else 0)"
    assert user.judge(body, "--raises", "AssertionError")["verdict"] == "absent"
    assert user.judge(body, "--raises", "AssertionError", "--repeat", "2")["verdict"] == "different"
    answer = user.judge(body, "--raises", "AssertionError", "--repeat", "4")
    assert answer["verdict"] == "reproduced"
    assert answer["repeats"] == ["absent", "different", "reproduced", "absent"]


def test_an_edit_of_the_same_size_is_seen_at_once(user):
    for value, verdict in (("1", "absent"), ("0", "reproduced")):
        user.write("setting.py", f"VALUE = {value}")
        assert user.judge("import setting\nassert setting.VALUE", "--raises", "AssertionError")["verdict"] == verdict
