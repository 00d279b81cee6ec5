"""A failure counts wherever it happens, a pass needs evidence, and only the bug is learned."""

import pytest

from reproof import load
from reproof.guest.watching.describing import describe
from reproof.protocol.failure import Failure
from reproof.verdict.evidence import evidence_of
from tests.user import HERE

LIB = """
import os, subprocess, sys, traceback
def f(x=3):
    if x == 3 and os.environ["REPROOF_SEED"] == "0":
        raise ValueError("boom")
def careful():
    try:
        f()
    except ValueError:
        pass
def reporting():
    try:
        return f()
    except Exception:
        text = traceback.format_exc()
    raise RuntimeError("Caught ValueError in a worker.\\nOriginal " + text)
"""
BOOM = ("--raises", "ValueError", "--match", "boom")
MAIN = "if __name__ == '__main__':\n    "
SEEN = {
    "spawned": f"import multiprocessing as m\n{MAIN}m.get_context('spawn').Process(target=lib.f).start()",
    "grandchild": "import os, subprocess, sys\nif not os.fork():\n"
    "    subprocess.call([sys.executable, '-c', 'import lib; lib.f()'], env=dict(os.environ, PYTHONPATH=''))\n"
    "    os._exit(0)\nos.wait()",
    "pool": "import multiprocessing as m\nwith m.get_context('fork').Pool(1) as p:\n    p.apply_async(lib.f).wait()",
    "future": "import concurrent.futures as c\nc.ThreadPoolExecutor().submit(lib.f)",
    "task that is kept": "import asyncio\nasync def work(): lib.f()\nloop = asyncio.new_event_loop()\n"
    "task = loop.create_task(work())\nloop.run_until_complete(asyncio.sleep(0))",
    "fork that hides it": "import os\nif not os.fork():\n    try: lib.f()\n    finally: os._exit(0)\nos.wait()",
    "doctest": "def g(): '>>> lib.f()'\nimport doctest\ndoctest.testmod()",
    "exit handler": "import atexit\natexit.register(lib.f)",
    "finalizer": "class A:\n    def __del__(self): lib.f()\nA()",
    "logged": "import logging\ntry:\n    lib.f()\nexcept ValueError:\n    logging.exception('failed')",
    "unittest": f"import unittest\nclass T(unittest.TestCase):\n    def test_f(self): lib.f()\n{MAIN}unittest.main()",
    "beside a helper named test": f"def test_split(n=10):\n    return n\n{MAIN}lib.f()",
}
NO_FAILURE = {
    "handled by a library": "lib.careful()",
    "optional import": "try:\n    import nothing\nexcept ImportError:\n    print('going without')\nlib.f(1)",
    "another error, foreseen": "try:\n    {}[0]\nexcept KeyError as error:\n    print('as it should', error)\nlib.f(1)",
    "a terminated child": "import multiprocessing as m, time\n"
    "p = m.get_context('fork').Process(target=time.sleep, args=(99,))\n"
    "p.start()\np.terminate()\np.join()",
    "a check that holds": "if lib.f(1):\n    lib.careful()\n    raise SystemExit(1)",
    "an expression after a condition": "if lib.careful():\n    lib.f()\n[1] * 2",
    "an unused function": "def spare(): lib.f()\nlib.f(1)",
}
NO_EVIDENCE = {
    "only defined": ("SIZES = list(range(3))\ndef check(): lib.f()", "never runs it"),
    "main not called": (f"lib.f(1)\ndef main(): lib.f()\n{MAIN}main", "never runs it"),
    "never awaited": ("async def main(): lib.f()\nmain()", "never awaited"),
    "exit in one branch": ("import sys\nif len(sys.argv) < 9:\n    sys.exit(0)\nelse:\n    lib.f()", "exited before"),
    "early return": ("def main():\n    if lib:\n        return\n    lib.f()\nmain()", "returned early"),
    "swallowed": ("try:\n    lib.f()\nexcept Exception:\n    pass", "handles the failure"),
    "another error, printed": ("try:\n    lib.g()\nexcept AttributeError as e:\n    print(e)\nlib.f(1)", "not as the"),
    "suppressed": ("import contextlib\nwith contextlib.suppress(ValueError): lib.f()", "handles the failure"),
    "gathered": (
        "import asyncio\nasync def work(): lib.f()\n"
        "async def main(): await asyncio.gather(work(), return_exceptions=True)\nasyncio.run(main())",
        "handles the failure",
    ),
    "under a condition": (f"{MAIN}if lib.careful():\n        lib.f()", "never ran its last work, under line 3"),
    "in an empty loop": ("import glob\nfor name in glob.glob('*.csv'): lib.f()", "never ran its last work"),
    "generator": ("def steps(): yield lib.f()\nsteps()", "never iterates"),
    "uncollected": (
        "import pytest\n@pytest.mark.bug\ndef test_a(): pass\n@pytest.mark.bug\ndef check_b(): lib.f()",
        "did not collect",
    ),
}


@pytest.fixture(autouse=True)
def lib(user):
    """It has the bug in the first repeat alone."""
    user.write("lib.py", LIB)


@pytest.mark.parametrize("case", SEEN)
def test_a_failure_is_seen(user, case):
    assert user.judge(f"import lib\n{SEEN[case]}\n", *BOOM, "--repeat", "2")["repeats"] == ["reproduced", "absent"]


@pytest.mark.parametrize("case", NO_FAILURE)
def test_what_is_no_failure(user, case):
    assert user.judge(f"import lib\n{NO_FAILURE[case]}\n", *BOOM)["verdict"] == "absent"


@pytest.mark.parametrize("case", NO_EVIDENCE)
def test_no_pass_without_evidence(user, case):
    answer = user.judge(f"import lib\n{NO_EVIDENCE[case][0]}\n", *BOOM)
    assert (answer.code, NO_EVIDENCE[case][1] in answer["reason"]) == (125, True), answer


def test_a_librarys_own_probe_is_no_failure(user, index):
    index.add(
        "probe", "1.0", "import subprocess, sys\nsubprocess.run([sys.executable, '-c', '1/0'], capture_output=True)"
    )
    assert user.run(user.write("bug.py", "import probe"), "--with", "probe")["verdict"] == "absent"


def test_a_childs_crash_is_seen(user):
    assert user.judge("import os\nos.fork() or os.abort()\nos.wait()", "--signal", "SIGABRT")["verdict"] == "reproduced"


def test_a_failure_that_unittest_expects_is_judged(user):
    body = "import lib, pytest, unittest\n@pytest.mark.bug\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    body += "    @unittest.expectedFailure\n    def test_f(self): lib.f()\ndef test_control(): pytest.skip('no card')"
    answer = user.run(user.write("bug_v1.2.py", body), *HERE, *BOOM)
    assert (answer["verdict"], "every control was skipped" in answer["reason"]) == ("reproduced", True)


def test_a_workers_own_error_is_shown_and_its_wrapper_still_matches(user):
    assert user.judge("import lib\nlib.reporting()")["offered_signature"] == {"raises": "ValueError", "match": "boom"}
    for flags in (("--raises", "RuntimeError"), ("--raises", "ValueError", "--where", "lib.py:f: raise")):
        answer = user.judge("import lib\nlib.reporting()", *flags)
        assert (answer["verdict"], answer["failure"]["message"]) == ("reproduced", "boom")


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("input()", "standard input"),
        ("int(sys.stdin.read())", "standard input"),
        ("os.environ['BATCH']", "--pass-env BATCH"),
        ("int(os.getenv('BATCH'))", "--pass-env BATCH"),
        ("sys.argv[1]", "after `--`"),
        ("p = argparse.ArgumentParser(); p.add_argument('n'); p.parse_args()", "after `--`"),
        ("open('gone.txt')", "a file is missing"),
        ("s = socket.socket(); s.bind(('127.0.0.1', 0)); socket.create_connection(s.getsockname())", "network"),
    ],
)
def test_a_missing_input_is_never_offered(user, expression, advice):
    answer = user.judge(f"import argparse, os, socket, sys\n{expression}")
    assert (answer.code, answer["offered_signature"], advice in answer["reason"]) == (125, None, True), answer


def test_a_bug_beside_an_input_that_it_does_not_use_is_offered(user):
    body = "import os, sys\ndebug = os.getenv('DEBUG')\nif debug:\n    sys.stdin.read()\nNone.group"
    assert user.judge(body)["offered_signature"]["raises"] == "AttributeError"


def test_with_no_signature_a_stored_error_is_no_pass(user):
    assert user.judge("import lib\ntry:\n    lib.f()\nexcept Exception as e:\n    lib.errors = [e]").code == 125


def test_arguments_come_from_the_command_or_the_header(user):
    body, header = "import lib, sys\nlib.f(int(sys.argv[2]))", '[tool.reproof]\nargs = ["--n", "1"]'
    assert user.judge(body, *BOOM, header=header)["verdict"] == "absent"
    assert user.judge(body, *BOOM, "--", "--n", "3", header=header)["verdict"] == "reproduced"


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("int('x')", []),
        (f"def main():\n    int('x')\n{MAIN}main()", []),
        ("if True:\n    int('x')", [2]),
        ("def f(x):\n    int(x)\nf(1)\nfor x in 'x':\n    f(x)", [5]),
        ("def f():\n    if False:\n        return\n    int('x')\nf()", [4]),
        ("if 1 != 2:\n    raise ValueError", []),
        ("if True:\n    if 1 == 2:\n        pass\n    elif True:\n        raise ValueError", [2]),
        ("def fail():\n    raise ValueError\nif 1 != 2:\n    fail()", []),
        ("try:\n    {}[0]\nexcept KeyError:\n    int('x')", []),
        ("import heapq\ndef key(x):\n    int(x)\nheapq.nsmallest(2, 'xyz', key)", [3]),
    ],
)
def test_the_statements_that_a_pass_must_reach(user, body, lines):
    path = user.write("bug.py", body)
    with pytest.raises(ValueError) as caught:
        exec(compile(body, str(path), "exec"), {"__name__": "__main__"})
    raised = describe(caught.value)[0]
    failure = Failure((raised._replace(frames=raised.frames[1:]),))
    assert [line for _, line in evidence_of(load(path), failure, None).statements] == lines


@pytest.mark.parametrize("form", ["{}", "import pytest\n@pytest.mark.bug\ndef test_it():\n    {}"])
def test_a_fix_that_skips_the_failing_statement_is_not_verified(user, index, form):
    for version, fast, code in (("1.0", True, "int('x')"), ("1.1", False, "int('x')"), ("1.2", True, "0")):
        index.add("new", version, f"FAST = {fast}\ndef f(): {code}")
    user.write("bug.py", "import new\n" + form.format("if new.FAST: new.f()"), 'dependencies = ["new==1.0"]')
    assert [user("verify", "bug.py", "--with", f"new=={version}").code for version in ("1.1", "1.2")] == [125, 0]
