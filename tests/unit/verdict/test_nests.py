"""However the failing call is wrapped, a release that has the bug is never `absent`, and a fixed one always is."""

import textwrap

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.unit.verdict.releases import alone, compared, run

# Each runs BLOCK, or calls `inner`, a function that has the nest so far. The gated ones do so only if lib.FAST.
ALWAYS = [
    "def outer():\n    inner()\nouter()",
    "(lambda: inner())()",
    "def steps():\n    yield inner()\nlist(steps())",
    "[inner() for _ in range(2)]",
    "class Model:\n    def forward(self):\n        BLOCK\nModel().forward()",
    "try:\n    BLOCK\nexcept Exception:\n    pass",
    "def hiding():\n    try:\n        BLOCK\n    finally:\n        return\nhiding()",
    "with contextlib.suppress(ValueError):\n    BLOCK",
    "thread = threading.Thread(target=inner)\nthread.start()\nthread.join()",
    "with futures.ThreadPoolExecutor(1) as pool:\n    pool.submit(inner)",
    "child = multiprocessing.get_context('fork').Process(target=inner)\nchild.start()\nchild.join()",
    "helper.quietly(inner)",
    "if len(sys.argv):\n    BLOCK",
]
GATED = [
    "if lib.FAST:\n    BLOCK",
    "inner() if lib.FAST else None",
    "lib.FAST and inner()",
    "lib.fit(lambda: inner())",
    "[inner() for _ in range(lib.FAST)]",
    "def steps():\n    yield inner()\nwaiting = steps()\nlib.FAST and next(waiting)",
    "def early():\n    if not lib.FAST:\n        return\n    BLOCK\nearly()",
    "helper.when(lib.FAST, inner)",
]
HELPER = """
def quietly(work):
    try:
        work()
    except Exception:
        pass
def when(condition, work):
    if condition:
        work()
"""
OPENING = "import contextlib, helper, multiprocessing, sys, threading\nfrom concurrent import futures\n"


def nested(wrappers):
    code = "lib.f(3)"
    for depth, wrapper in enumerate(wrappers):
        before, block, after = wrapper.partition("BLOCK")
        if block:
            indent = before.rpartition("\n")[2]
            code = before + textwrap.indent(code, indent).lstrip() + after
        else:
            name = f"inner_{depth}"
            code = f"def {name}():\n{textwrap.indent(code, '    ')}\n{wrapper.replace('inner', name)}"
    return OPENING + code


@pytest.mark.usefixtures("lib")
@settings(max_examples=15, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(ALWAYS + GATED), min_size=2, max_size=5, unique=True))
def test_any_nest(user, wrappers):
    user.write("helper.py", HELPER)
    result = run(user, nested(wrappers))
    where_it_may_be_skipped = "untestable" if set(wrappers) & set(GATED) else "reproduced"
    assert compared(result) == ["reproduced", "absent", where_it_may_be_skipped]
    assert alone(result) == ["reproduced", "absent", where_it_may_be_skipped]
