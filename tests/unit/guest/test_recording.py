"""What a run takes down. One script has every shape, and four runs of it are compared in this process."""

import re
import sys
from types import SimpleNamespace

import pytest

from reproof import Overrides
from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.environments.index.sources import read_sources
from reproof.execution.launch import Mode
from reproof.execution.running import run_experiment
from reproof.guest.values.comparing.ledger import Gravity
from reproof.guest.values.comparing.outcome import compare_with
from reproof.protocol.job import Extras
from reproof.repro.experiment import resolve

LIBRARY = """
import sys, time
IS_BAD = sys.argv[1] == "bad"
def pick(good, bad): return bad if IS_BAD else good
def f(): return pick(2.0, 7.5)
def rounded(): return pick(0.3, 0.1 + 0.2)
def say(): print(f())
def log(): print(f(), file=sys.stderr)
def progress_bar():
    for step in range(pick(0, 3)):
        sys.stdout.write(f"\\r{step}/3" + "\\n" * (step == 2))
class Box:
    def __init__(self): self.size = 1
    def __repr__(self): return pick("Box(1)", "Box(size=1, is_new=True)")
class Long(list):
    def __repr__(self): return "[0, ..., 0]"
"""
SCRIPT = """
import atexit, gzip, json, logging, multiprocessing, os, pickle, sys, tempfile, threading, time
import lib

kept = lib.f()
filled = []
filled.append(lib.f())
for round in range(3):
    overwritten = lib.f() if round == 1 else 0
def helper():
    inner = lib.f()
    return 1
one = helper()
def main():
    of_main = lib.f()
main()
class Best:
    loss = lib.f()
at_exit = []
atexit.register(at_exit.append, lib.f())
print(lib.f())
print(lib.Long([0, lib.f(), 0]))
show = print
show(lib.Long([lib.f()]))
if lib.f() > 3:
    print("too large")
lib.say()
sys.stdout.buffer.write(b"%f" % lib.f())
logging.warning("%s", lib.f())
os.system(f"echo {lib.f()}")
atexit.register(lambda: print(lib.f()))
json.dump({"at": time.time(), "loss": lib.f()}, open("out.json", "w"))
with gzip.open("out.gz", "wt") as archive:
    archive.write(str(lib.f()))
in_temporary = os.path.join(tempfile.mkdtemp(), "result.txt")
open(in_temporary, "w").write(str(lib.f()))
pickle.dump(lib.f(), open("out.pkl", "wb"))

print(lib.rounded(), f"{lib.rounded()}")
print(lib.Box())
print(time.time(), os.getpid(), object(), tempfile.mkdtemp())
lib.progress_bar()
lib.log()
open(f"run_{time.time()}.log", "w").write(str(lib.rounded()))
def work(number):
    print("worker", os.getpid(), number)
for number in (1, 2):
    for start in (threading.Thread, multiprocessing.get_context("fork").Process):
        worker = start(target=work, args=(lib.pick(number, 3 - number),))
        worker.start()
        worker.join()
"""
CHANGED = {
    "kept",
    "filled",
    "of_main",
    "Best",
    "at_exit",
    "output of print(lib.f())",
    "output of print(lib.Long([0, lib.f(), 0]))",
    "output of show(lib.Long([lib.f()]))",
    'output of print("too large")',
    "output of lib.say()",
    'output of sys.stdout.buffer.write(b"%f" % lib.f())',
    'output of logging.warning("%s", lib.f())',
    "output of compiled code and other programs",
    "output of atexit.register(lambda: print(lib.f()))",
    "file out.json",
    "file out.gz",
    "file $TMPDIR/*/result.txt",
}
UNCLEAR = {
    "each value of overwritten": Gravity.INTERMEDIATE,
    "inner in helper()": Gravity.INTERMEDIATE,
    "file out.pkl": Gravity.FILE_FORMAT,
}


def measured(folder, side, skewed=False):
    overrides = Overrides(interpreter=sys.executable, arguments=(side,))
    mode = Mode(extras=Extras(measure_all=True, skewed_clocks=skewed))
    context = Context(Cache(folder.parent / "cache"), read_sources())
    result = run_experiment(resolve(folder / "bug.py", overrides), context, mode)
    assert not result.observation.failures
    return result.observation.measured


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    work = tmp_path_factory.mktemp("recording") / "work"
    work.mkdir()
    (work / "lib.py").write_text(f"exec(compile({LIBRARY!r}, 'site-packages/lib.py', 'exec'))")  # as if installed
    (work / "bug.py").write_text(SCRIPT)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        yield work


@pytest.fixture(scope="module")
def outcome(folder):
    own = measured(folder, "bad")
    references = {False: measured(folder, "good"), True: measured(folder, "good", skewed=True)}
    runs = SimpleNamespace(own=own, again=lambda: own, reference=lambda _, skewed=False: references[skewed])
    return compare_with(runs, "good")


@pytest.mark.slow
def test_every_changed_result_is_seen_and_no_noise_is(outcome):
    names = {re.sub(r"TMPDIR/\w+", "TMPDIR/*", change.value.name) for change in outcome.changes}
    assert names == CHANGED


def test_a_value_that_the_script_does_not_keep_leaves_a_doubt(outcome):
    assert {change.value.name: change.gravity for change in outcome.unclear} == UNCLEAR


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("kept", "kept = lib.f()"),
        ("output of print(lib.f())", "print(lib.f())"),
        ('output of print("too large")', "if lib.f() > 3:"),
    ],
)
def test_a_value_knows_the_line_that_a_pass_must_run(outcome, name, source):
    value = next(change.value for change in outcome.changes if change.value.name == name)
    assert value.place[-1].source == source


def test_the_files_that_hold_the_values_go_with_them(folder):
    scratch = folder.parent / "cache/v1/scratch"
    before = set(scratch.glob("*"))
    measures = measured(folder, "good")
    assert set(scratch.glob("*")) > before
    del measures
    assert set(scratch.glob("*")) <= before
