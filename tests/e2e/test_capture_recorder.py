"""The recorder of `reproof capture` leaves the program as it is."""

import subprocess
import sys

UNDISTURBED = '''
"""Its docstring."""
from __future__ import annotations
import asyncio, collections, contextlib, gc, inspect, pickle, sys, warnings, weakref

Point = collections.namedtuple("Point", "x y")
class Base:
    def __init__(self, *, func=None, self_=None): self.func = func
class Child(Base):
    size = len([abs(n) for n in range(3)])
    def __init__(self):
        """Stays first."""
        super().__init__(func=dict(self=1, keywords=2))
def caller(): return sys._getframe(1).f_code.co_name
def numbers():
    with contextlib.suppress(KeyError), contextlib.nullcontext(2) as two:
        yield str((yield two))
async def later(): return await asyncio.sleep(0, 5)
def warn(): warnings.warn("here", stacklevel=2)

for _ in range(40):
    child = Child()
    child.name = order = caller()
    alive = weakref.ref(child)
    facts = [child.func, child.name, Child.__init__.__doc__, __doc__, list(numbers()), Point.__module__]
    del child
    print(facts, alive(), pickle.loads(pickle.dumps(Point(1, 2))), inspect.signature(Base))
print(asyncio.run(later()), sys.argv, sys.path[0], __name__, __spec__)
warn()
try:
    (3)()
except TypeError:
    print(sys.exc_info()[1])
'''


def test_the_program_behaves_as_it_does_alone(user):
    user.write("run.py", UNDISTURBED)
    alone = subprocess.run([sys.executable, "run.py"], cwd=user.folder, capture_output=True, text=True, check=True)
    answer = user("capture", "bug", "--", sys.executable, "run.py", stdin=subprocess.DEVNULL)
    assert answer.out.startswith(alone.stdout)
    assert answer.err == alone.stderr


def test_the_recorder_holds_no_more_after_many_steps(user):
    user.write(
        "run.py",
        """
        import gc
        class State:
            def __init__(self, before=None): pass
        def step(state, batch): return State(state)
        state = State()
        for number in range(100_001):
            state = step(state, [float(number)] * (9 + number % 500))
            if number in (1000, 100_000):
                gc.collect()
                print(len(gc.get_objects()))
        """,
    )
    answer = user("capture", "bug", "--json", "--", sys.executable, "run.py", stdin=subprocess.DEVNULL)
    early, late = map(int, answer.err.split()[:2])
    assert late <= early + 10
