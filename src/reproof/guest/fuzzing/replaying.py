"""What the script of a finding calls."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from typing import Any, Callable, Iterator, List, Optional, Tuple

from reproof.guest.fuzzing import forking
from reproof.guest.fuzzing.results import CallResult, Tolerances, change_in, result_of, snapshot_of
from reproof.guest.watching.describing import describe
from reproof.protocol.snapshots import Snapshot

_RESULT_VARIABLE = "REPROOF_REFERENCE"  # names the file into which a second run of the script writes its result
_kept: List[Tuple[Any, Snapshot]] = []


class Violation(AssertionError):
    """A property does not hold. The message starts with its name."""


def fresh(*calls: Callable[[], Any]) -> CallResult:
    """The last call's result, from a copy of this process. Nothing here is changed."""

    def work() -> Iterator[CallResult]:
        results = [result_of(call)[0] for call in calls]
        yield results[-1]

    if not forking.CAN_FORK:
        return _from_a_second_run(work)
    results, died = forking.in_child(work)
    return CallResult(died=died) if died else results[0]


def attempt(call: Callable[[], Any]) -> None:
    """A call that may be refused."""
    with contextlib.suppress(Exception):
        call()


def check(name: str, call: Callable[[], Any], expected: Any = None, rtol: float = 0, atol: float = 0) -> None:
    """With no `expected`, the call only has to return."""
    cause: Optional[Exception] = None
    try:
        result = CallResult(snapshot_of(call()))
    except Exception as error:
        result = CallResult(raised=describe(error))
        cause = error
    problem = f"the call {result}" if cause else None
    if expected:
        problem = result.against(expected, Tolerances(rtol, atol))
    if problem:
        raise Violation(f"{name}: {problem}") from cause


def keep(value: Any) -> Any:
    """Remember what a value is now, for `unchanged`."""
    _kept.append((value, snapshot_of(value)))
    return value


def unchanged() -> None:
    for value, before in _kept:
        change = change_in(value, before, "an input or an earlier result")
        if change:
            raise Violation(f"aliasing: {change}")


def _from_a_second_run(work: Callable[[], Iterator[CallResult]]) -> CallResult:
    """Without fork(), the script runs again in a child, which exits at this call and hands back the result."""
    if _RESULT_VARIABLE in os.environ:
        with open(os.environ[_RESULT_VARIABLE], "wb") as file:
            pickle.dump(next(work()), file)
        os._exit(0)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "result")
        script = str(sys.modules["__main__"].__file__)
        subprocess.run([sys.executable, "-B", script], env={**os.environ, _RESULT_VARIABLE: path}, check=True)
        with open(path, "rb") as saved:
            result: CallResult = pickle.load(saved)
    return result
