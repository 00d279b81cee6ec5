"""Functions that `export --test` copies into a test, each only where it is needed. They use nothing of Reproof's."""

import contextlib
import math
import os
import pickle
import re
from collections.abc import Mapping
from typing import Any, Callable, Dict, List, Optional, Tuple

_kept: List[Tuple[Any, Any]] = []


def _plain(value: Any, depth: int = 0) -> Any:
    """Arrays, tables and objects as lists and dicts."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, type) or depth > 12:
        return getattr(value, "__name__", "...")
    if hasattr(value, "iloc"):
        labels = getattr(value, "columns", [])
        return _plain({"index": list(value.index), "columns": list(labels), "data": value.to_numpy()}, depth + 1)
    for method in ("toarray", "tolist", "state_dict"):
        if hasattr(value, method):
            return _plain(getattr(value, method)(), depth + 1)
    if isinstance(value, Mapping):
        return {str(key): _plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted((_plain(part, depth + 1) for part in value), key=repr)
    if isinstance(value, (list, tuple)):
        return [_plain(part, depth + 1) for part in value]
    if isinstance(value, complex):
        return [value.real, value.imag]
    fields = {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return _plain(fields, depth + 4) if fields else re.sub(r" at 0x\w+", "", str(value))


def _assert_same(got: Any, expected: Any, where: str, rtol: float, atol: float) -> None:
    """`...` stands for any value. A dict with the key `...` has a length there, and only some of the items."""
    if expected is ...:
        return
    if isinstance(expected, (dict, list)):
        items = dict(expected) if isinstance(expected, dict) else dict(enumerate(expected))
        length = items.pop(..., len(expected))
        assert isinstance(got, (dict, list)), f"{where} is {got!r}, and not a collection"
        assert len(got) == length, f"{where} has {len(got)} items, not {length}"
        parts = got if isinstance(got, dict) else dict(enumerate(got))
        for key, part in items.items():
            assert key in parts, f"{where} has no item {key!r}"
            _assert_same(parts[key], part, f"{where}[{key!r}]", rtol, atol)
        return
    is_same = got == expected
    if {type(got), type(expected)} in ({float}, {float, int}):
        is_close = math.isclose(got, expected, rel_tol=rtol, abs_tol=atol)
        is_same = is_close or (math.isnan(got) and math.isnan(expected))
    assert is_same, f"{where} is {got!r}, not {expected!r}"


def _is_finite(value: Any) -> bool:
    if isinstance(value, (dict, list)):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def _weights_among(variables: Dict[str, Any]) -> List[Any]:
    """Of each torch or Paddle model."""
    models = [value for value in variables.values() if hasattr(type(value), "named_parameters")]
    return [weight for model in models for weight in model.parameters()]


def _words(text: str) -> List[str]:
    """Without commas, quotes, and what a repr puts around a value."""
    text = re.sub(r",\s*(dtype|device|grad_fn|requires_grad)=[^,()]*|\b((np|numpy)\.\w+|array|[Tt]ensor)\(", " ", text)
    return re.findall(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|[^\s,'\"()]", text)


def _shows(output: str, text: str) -> bool:
    """Whether the output has the text. A number counts to the digits that the text gives."""

    def is_same(printed: str, wanted: str) -> bool:
        digits, _, exponent = wanted.lower().partition("e")
        decimals = len(digits.partition(".")[2])
        with contextlib.suppress(ValueError):
            allowed = 0.5000001 * 10.0 ** (int(exponent or 0) - decimals) if decimals else 0
            return printed == wanted or abs(float(printed) - float(wanted)) <= allowed
        return printed == wanted

    printed = _words(output)
    wanted = _words(text)
    starts = range(len(printed) - len(wanted) + 1)
    return any(all(map(is_same, printed[start : start + len(wanted)], wanted)) for start in starts)


# What the script of a fuzz finding calls.


def _outcome(call: Callable[[], Any]) -> Any:
    try:
        return {"returns": _plain(call())}
    except Exception as error:
        return {"raises": type(error).__name__}


def fresh(*calls: Callable[[], Any]) -> Any:
    """The last call's outcome, from a copy of this process. Nothing here is changed."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            outcomes = [_outcome(call) for call in calls]
            with open(writing, "wb") as pipe:
                pickle.dump(outcomes[-1], pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as answer:
        outcome = pickle.load(answer)
    os.waitpid(child, 0)
    return outcome


def attempt(call: Callable[[], Any]) -> None:
    """A call that may be refused."""
    with contextlib.suppress(Exception):
        call()


def check(name: str, call: Callable[[], Any], expected: Optional[Any] = None, rtol: float = 0, atol: float = 0) -> None:
    """With no `expected`, the call only has to return."""
    outcome = _outcome(call)
    if expected is None:
        assert "returns" in outcome, f"{name}: the call {outcome}"
        return
    assert outcome.keys() == expected.keys(), f"{name}: the call {outcome}, where the reference {expected}"
    for key in expected:
        _assert_same(outcome[key], expected[key], f"{name}: the result", rtol, atol)


def keep(value: Any) -> Any:
    """Remember what a value is now, for `unchanged`."""
    _kept.append((value, _plain(value)))
    return value


def unchanged() -> None:
    for value, before in _kept:
        _assert_same(_plain(value), before, "aliasing: an input or an earlier result", 0, 0)
