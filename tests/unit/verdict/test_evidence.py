"""A failure counts wherever it happens, a pass needs evidence, and only the bug is learned."""

import pytest

from reproof import Signature
from reproof.protocol.failure import Failure, Raised
from reproof.verdict.missing_inputs import missing_gpu
from tests.unit.verdict.releases import BOOM, alone, compared, run
from tests.user import HERE

pytestmark = pytest.mark.usefixtures("lib")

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
    "doctest": "def g(): '>>> _ = lib.f()'\nimport doctest\ndoctest.testmod()",
    "exit handler": "import atexit\natexit.register(lib.f)",
    "finalizer": "class A:\n    def __del__(self): lib.f()\nA()",
    "logged": "import logging\ntry:\n    lib.f()\nexcept ValueError:\n    logging.exception('failed')",
    "unittest": f"import unittest\nclass T(unittest.TestCase):\n    def test_f(self): lib.f()\n{MAIN}unittest.main()",
    "beside a helper named test": f"def test_split(n=10):\n    return n\n{MAIN}lib.f()",
}
CAUGHT = {
    "silently": "try:\n    lib.f()\nexcept Exception:\n    pass",
    "after many other errors": "for x in [1] * 1500 + [0]:\n    try: lib.f([3][x])\n    except Exception: pass",
    "by a decorator": "def command(description): return lambda f: f\n@command(description='x')\n"
    "def main():\n    try: lib.f()\n    except Exception: pass\nmain()",
    "by gather": "import asyncio\nasync def work(): lib.f()\n"
    "async def main(): await asyncio.gather(work(), return_exceptions=True)\n"
    "asyncio.new_event_loop().run_until_complete(main())",
    "by a future's callback": "import concurrent.futures as c\nwith c.ThreadPoolExecutor() as pool:\n"
    "    pool.submit(int, '3').add_done_callback(lambda done: lib.f(done.result()))",
    "by unmarked code": "code = compile('def quietly(f):\\n try: f()\\n except Exception: pass', '', 'exec')\n"
    "exec(code)\nquietly(lib.f)",
    "in a child's script": "import subprocess, sys\n"
    "open('worker.py', 'w').write('import lib\\ntry: lib.f()\\nexcept Exception: pass')\n"
    "subprocess.run([sys.executable, 'worker.py'])",
    "before an exit": "import sys\ndef main():\n    try: lib.f()\n    finally: sys.exit(0)\nmain()",
}
NO_FAILURE = {
    "handled by the package": "lib.careful()",
    "optional import": "try:\n    import nothing\nexcept ImportError:\n    print('going without')\nlib.f(1)",
    "another error, foreseen": "try:\n    {}[0]\nexcept KeyError as error:\n    print('as it should', error)\nlib.f(1)",
    "a terminated child": "import multiprocessing as m, time\n"
    "p = m.get_context('fork').Process(target=time.sleep, args=(99,))\n"
    "p.start()\np.terminate()\np.join()",
    "a check that holds": "if not lib.f(1):\n    lib.careful()\n    raise SystemExit(1)",
    "code that is not run, and does not use the package": "def plot(x): print(x)\nkey = lambda row: row[0]\nlib.f(1)",
    "an idle worker": "import queue, threading\ntasks = queue.Queue()\n"
    "def work():\n    while True: lib.f(tasks.get()); tasks.task_done()\n"
    "threading.Thread(target=work, daemon=True).start()\ntasks.put(1)\ntasks.join()\n"
    "while not tasks.not_empty._waiters: pass",
    "a program that answers no": "import subprocess\nsubprocess.run(['false'])\nlib.f(1)",
    "an idle pool": "import multiprocessing as m\nwith m.get_context('fork').Pool(1) as p: p.map(lib.f, [1])",
    "an exit as the last step": "import sys\ndef main():\n    lib.f(1)\n    sys.exit()\nmain()",
    "a use as Python ends": "class A:\n    def __del__(self, f=lib.f): f(1)\nkept = A()",
}
WAITING = "import time\ndef work(x):\n    time.sleep(60 * (x == 3))\n    lib.f(x)\nwork(1)\n"
NO_EVIDENCE = {
    "only defined": ("lib.f(1)\ndef check(): lib.f()", "line 3 of bug.py uses the package, but that call was never"),
    "never awaited": ("async def main(): lib.f()\nmain()", "never awaited"),
    "exit in one branch": ("import sys\nif len(sys.argv) < 9:\n    sys.exit(0)\nlib.f()", "line 5"),
    "another error, printed": ("try:\n    lib.g()\nexcept AttributeError as e:\n    print(e)\nlib.f(1)", "not as the"),
    "another error, swallowed": ("try:\n    lib.g()\nexcept Exception:\n    pass\nlib.f(1)", "never gave its result"),
    "a value of the package's": ("import os\nx = lib.f(1)\nif os.path.exists('card'): x.cuda()", "line 4"),
    "in a handler that ran": ("try: import nothing\nexcept ImportError:\n    if not lib.FAST: lib.f()", "line 4"),
    "in a string": ("exec('if not lib.FAST: lib.f()')", "put it in a file"),
    "a lazy map": ("lib.f(1)\nresults = map(lib.f, [3])", "line 3"),
    "a daemon thread": (
        WAITING + "import threading as t\nt.Thread(target=work, args=[3], daemon=True).start()",
        "thread",
    ),
    "a daemon process": (
        WAITING
        + "import multiprocessing as m\nm.get_context('fork').Process(target=work, args=[3], daemon=True).start()",
        "daemon process",
    ),
    "a pool left early": (
        WAITING + "import multiprocessing as m\nwith m.get_context('fork').Pool(1) as p: p.apply_async(work, [3])",
        "pool was closed",
    ),
    "a shell job": ("import os\nos.system('sleep 60 &')", "still running"),
    "no such launcher": ("import os\nlib.f(1)\nos.system('./launch.sh')", "failed to start"),
    "no such script": ("import subprocess, sys\nsubprocess.run([sys.executable, 'train.py'])", "ended with code 2"),
    "uncollected": (
        "import pytest\n@pytest.mark.bug\ndef test_a(): pass\n@pytest.mark.bug\ndef check_b(): lib.f()",
        "did not collect",
    ),
}
# On the third release, the script gets round the failing call.
GOT_ROUND = {
    "by a shorter loop": "for x in [1, 3][: 1 + lib.FAST]:\n    lib.f(x)",
    "by another caller": "def work(x): return lib.f(x)\nwork(1)\nif lib.FAST: work(3)",
    "in a bug test": "import pytest\n@pytest.mark.bug\ndef test_it():\n    assert not lib.FAST or lib.f(3)",
    "in a child": "import subprocess, sys\nopen('worker.py', 'w').write('import lib\\nlib.FAST and lib.f()')\n"
    "subprocess.run([sys.executable, 'worker.py'])",
    "in a spawned worker": "import multiprocessing as m\ndef work(): lib.FAST and lib.f()\n"
    f"{MAIN}m.get_context('spawn').Process(target=work).start()",
    "in an f-string": "class A:\n    __str__ = staticmethod(lambda: str(lib.f()))\na = A()\nif lib.FAST: f'{a}'",
    "by not starting a child": "import subprocess, sys\n"
    "if lib.FAST: subprocess.run([sys.executable, '-c', 'import lib; lib.f()'])",
}
# The second release changes lib.f in this way. None of them is a fix.
NO_FIX = {
    "a generator": "def f(x=3): yield 1",
    "a coroutine": "async def f(x=3): pass",
    "another error": "def f(x=3): raise KeyError('boom')",
    "other words": "def f(x=3): raise ValueError('bang')",
    "an exit": "def f(x=3): raise SystemExit(0)",
    "a printed traceback": "def f(x=3):\n  try: raise ValueError('boom')\n  except Exception: traceback.print_exc()",
}
# The script checks a value itself, which is 2 on the first release and 1 on the second.
OWN_CHECKS = {
    "assert": "assert lib.value() == 1",
    "raise": "if lib.value() != 1:\n    print(lib.value() - 1)\n    raise AssertionError",
    "a function that fails": "def fail(x):\n    raise AssertionError(x)\nif lib.value() != 1:\n    fail(lib.value())",
    "a call for each release": "x = lib.value() if lib.RELEASE == 'bad' else lib.f(1)\nassert x == 1",
    "an error that should be raised": "try:\n    [0, 1][2 - lib.value() + 1]\nexcept IndexError:\n    pass\n"
    "else:\n    raise AssertionError",
}


@pytest.mark.parametrize("case", [*SEEN, *CAUGHT])
def test_a_failure_is_seen_and_so_is_its_fix(user, case):
    result = run(user, (SEEN | CAUGHT)[case], releases=2)
    assert compared(result) == ["reproduced", "absent"]
    assert alone(result) == ["reproduced", "absent"]


@pytest.mark.parametrize("case", NO_FAILURE)
def test_what_is_no_failure(user, case):
    result = run(user, NO_FAILURE[case], releases=1)
    assert result.verdict == "absent", result.reason


@pytest.mark.parametrize("case", NO_EVIDENCE)
def test_no_pass_without_evidence(user, case):
    body, reason = NO_EVIDENCE[case]
    result = run(user, body, releases=1)
    assert result.verdict in ("untestable", "different")
    assert reason in result.reason


@pytest.mark.parametrize("case", GOT_ROUND)
def test_a_release_that_gets_round_the_call_is_not_fixed(user, case):
    assert compared(run(user, GOT_ROUND[case])) == ["reproduced", "absent", "untestable"]


@pytest.mark.parametrize("case", NO_FIX)
def test_a_call_that_gives_no_result_is_no_fix(user, case):
    lib = user.folder / "lib.py"
    lib.write_text(f"{lib.read_text()}if RELEASE == 'fixed':\n {NO_FIX[case]}\n")
    result = run(user, "try:\n    result = lib.f(3)\nexcept (KeyError, ValueError):\n    pass", releases=2)
    assert compared(result) == ["reproduced", "untestable"]


@pytest.mark.parametrize("case", OWN_CHECKS)
def test_what_runs_only_with_the_bug_is_not_demanded(user, case):
    lib = user.folder / "lib.py"
    lib.write_text(f"{lib.read_text()}def value(): return 1 + (RELEASE == 'bad')\n")
    result = run(user, OWN_CHECKS[case], releases=2, signature=Signature("AssertionError"))
    assert compared(result) == ["reproduced", "absent"]


def test_a_wrong_value_must_be_made_again(user):
    body = "x = 1\nif lib.FAST:\n    x = lib.f(1) + (lib.RELEASE == 'bad')\nassert x == 1"
    assert compared(run(user, body, signature=Signature("AssertionError"))) == ["reproduced", "absent", "untestable"]


def test_a_class_alone_does_not_match_the_scripts_own_fallback(user):
    body = "try: x = int('one')\nexcept ValueError: x = 1\nlib.f(x)"
    assert run(user, body, releases=1, signature=Signature("ValueError")).verdict == "absent"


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
    assert answer["verdict"] == "reproduced"
    assert "every control was skipped" in answer["reason"]


def test_a_workers_own_error_is_shown_and_its_wrapper_still_matches(user):
    assert user.judge("import lib\nlib.reporting()")["offered_signature"] == {"raises": "ValueError", "match": "boom"}
    for flags in (("--raises", "RuntimeError"), ("--raises", "ValueError", "--where", "lib.py:f: raise")):
        answer = user.judge("import lib\nlib.reporting()", *flags)
        assert answer["verdict"] == "reproduced"
        assert answer["failure"]["message"] == "boom"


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
    assert answer.code == 125
    assert answer["offered_signature"] is None
    assert advice in answer["reason"]


@pytest.mark.parametrize(
    "message",
    [
        "Torch not compiled with CUDA enabled",
        "Found no NVIDIA driver on your system.",
        "The device should not be 'gpu', since PaddlePaddle is not compiled with CUDA",
        "Unknown backend: 'gpu' requested, but no platforms that are instances of gpu are present.",
    ],
)
def test_a_missing_gpu_is_a_bug_only_where_the_script_asks_for_none(message):
    failure = Failure((Raised(("builtins.RuntimeError",), message, ()),))
    assert "--device cuda" in missing_gpu(failure, "model.to('cuda')")
    assert missing_gpu(failure, "load_model()  # I have no GPU") is None


def test_a_bug_beside_an_input_that_it_does_not_use_is_offered(user):
    body = "import os, sys\ndebug = os.getenv('DEBUG')\nif debug:\n    sys.stdin.read()\nNone.group"
    assert user.judge(body)["offered_signature"]["raises"] == "AttributeError"


def test_with_no_signature_a_stored_error_is_no_pass(user):
    assert user.judge("import lib\ntry:\n    lib.f()\nexcept Exception as e:\n    lib.errors = [e]").code == 125


def test_arguments_come_from_the_command_or_the_header(user):
    body, header = "import lib, sys\nlib.f(int(sys.argv[2]))", '[tool.reproof]\nargs = ["--n", "1"]'
    assert user.judge(body, *BOOM, header=header)["verdict"] == "absent"
    assert user.judge(body, *BOOM, "--", "--n", "3", header=header)["verdict"] == "reproduced"
