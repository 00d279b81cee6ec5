"""What the script of a finding calls."""

import contextlib
import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
import types
from typing import Any, Callable, Iterator, List, Tuple

from reproof.guest.fuzzing import forking
from reproof.guest.fuzzing.forking import Result, in_child, outcome
from reproof.guest.values.frozen import difference, freeze
from reproof.guest.watching.describing import describe

_SECOND_RUN = "REPROOF_REFERENCE"
_kept: List[Tuple[Any, Any]] = []


class Violation(AssertionError):
    """A property does not hold. The message starts with its name."""


def use_repro(path: str) -> types.ModuleType:
    """Make the repro at `path` importable as `repro`, whatever its file is called."""
    folder = os.path.dirname(path)
    sys.path += [folder, os.path.dirname(folder)] if os.path.basename(folder) == "repros" else [folder]
    spec: Any = importlib.util.spec_from_file_location("repro", path)
    module = sys.modules["repro"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def fresh(*calls: Callable[[], Any]) -> Result:
    """The last call's result, from a copy of this process. Nothing here is changed."""

    def work() -> Iterator[Result]:
        yield [outcome(call)[0] for call in calls][-1]

    if not forking.CAN_FORK:
        return _from_a_second_run(work)
    results, died = in_child(work)
    return Result(died=died) if died else results[0]


def _from_a_second_run(work: Callable[[], Iterator[Result]]) -> Result:
    """Without fork(): run the script again in a child, which exits at this call and hands back the result."""
    if _SECOND_RUN in os.environ:
        with open(os.environ[_SECOND_RUN], "wb") as file:
            pickle.dump(next(work()), file)
        os._exit(0)
    with tempfile.TemporaryDirectory() as folder:
        path, script = os.path.join(folder, "result"), str(sys.modules["__main__"].__file__)
        subprocess.run([sys.executable, "-B", script], env={**os.environ, _SECOND_RUN: path}, check=True)
        with open(path, "rb") as saved:
            result: Result = pickle.load(saved)
    return result


def attempt(call: Callable[[], Any]) -> None:
    """A call that may be refused."""
    with contextlib.suppress(Exception):
        call()


def check(name: str, call: Callable[[], Any], expected: Any = None, rtol: float = 0, atol: float = 0) -> None:
    """With no `expected`, the call only has to return."""
    try:
        result, cause = Result(freeze(call())), None
    except Exception as error:
        result, cause = Result(raised=tuple(describe(error))), error
    problem = result.against(expected, rtol, atol) if expected else cause and f"the call {result}"
    if problem:
        raise Violation(f"{name}: {problem}") from cause


def keep(value: Any) -> Any:
    """Remember what a value is now, for `unchanged`."""
    _kept.append((value, freeze(value)))
    return value


def unchanged() -> None:
    for value, before in _kept:
        problem = difference(freeze(value), before, 0, 0, "an input or an earlier result")
        if problem:
            raise Violation(f"aliasing: {problem}")
