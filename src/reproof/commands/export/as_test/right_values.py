"""For a bug of values: runs the reference, and writes what it gives into the script as an assertion."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from reproof.commands.export.as_test.code import after_the_imports, checks_named, literal, seeded
from reproof.commands.export.as_test.watched_value import WatchedValue
from reproof.commands.output_file import body_of
from reproof.environments.context import Context
from reproof.errors import Untestable
from reproof.execution.confinement.folders import run_folder
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import run_in
from reproof.guest import copied_checks
from reproof.guest.kinds.signature import Signature
from reproof.guest.values.comparing.tolerance import typical_size
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import public

EVIDENCE = r"AssertionError: the result"
_RECORD = "values-for-the-test.jsonl"
_RECORDING = f"""\
import json as _json, os as _os
_RECORD = _os.path.abspath({_RECORD!r})
def _record(value):
    with open(_RECORD, "a") as file:
        print(_json.dumps(value), file=file)
"""
_HALF_PRECISION = re.compile(r"float16|\b(half|bf16|fp16|auto_?cast|float8\w*)\b")
# Each is a relative tolerance, and the share of a typical number that is the absolute one. The widest comes first.
_TOLERANCES = ((1e-4, 1e-5), (1e-7, 1e-10))
_IN_HALF_PRECISION = ((0.125, 0.125), (0.03, 0.03))
_LONGEST = 3000  # characters of the expected value, beyond which only a few of its items are kept
_FEW = 3
_MARGINS = (4, 1)  # times the tolerance. Items that are clearly wrong are kept first
_LAST_BITS = 1e-14  # the relative difference between two runs that still counts as none


@dataclass(frozen=True)
class Side:
    experiment: Experiment
    environment: Environment


def with_right_values(original: RunResult, bad: Side, reference: Side, context: Context) -> str:
    """The repro's code, ending in an assertion that holds for the reference, and not for the bad side."""
    signature = original.judgement.signature
    assert signature is not None
    value = WatchedValue.of(original, body_of(original.repro))
    recording = _finished(value.script_ending_in("_record(_plain({}))"), _RECORDING + checks_named(["_plain"]))
    context.progress(f"taking the right values from {signature.differs_from}")
    # The bad side runs between the two, so a clock that has moved for it has moved between them too.
    first = _recorded(recording, reference, 0, context)
    wrong = _recorded(recording, bad, original.repeats.index(original.verdict), context)
    right = _stable(first, _recorded(recording, reference, 1, context))
    right = _without_versions(right, _versions_in(reference.environment))

    for rtol, atol in _tolerances(signature, original.experiment, right):
        if _differs(wrong, right, rtol, atol):
            expected = _without_bystanders(right, wrong, rtol, atol)
            if len(literal(expected)) > _LONGEST:
                margin = next(margin for margin in _MARGINS if _differs(wrong, right, margin * rtol, margin * atol))
                expected = _some_of(right, wrong, margin * rtol, margin * atol)
            assertion = f'_assert_same(_plain({{}}), EXPECTED, "the result", rtol={rtol:g}, atol={atol:.2g})'
            constant = f"# As with {signature.differs_from!r}.\nEXPECTED = {literal(expected)}\n"
            return _finished(
                value.script_ending_in(assertion), f"{checks_named(['_plain', '_assert_same'])}\n\n{constant}"
            )
    raise Untestable(
        f"a plain test sees no steady difference in {value.name}; seed what is random, or assert the right result",
        Obstacle.INCONCLUSIVE,
    )


def _finished(script: str, definitions: str) -> str:
    return after_the_imports(seeded(script), definitions)


def _recorded(script: str, side: Side, seed: int, context: Context) -> Any:
    experiment = side.experiment
    repro = replace(experiment.repro, source=script)
    with run_folder() as folder:
        mode = Mode(edited=True, keep=folder)
        bug = KnownBug(first_repeat=seed)
        result = run_in(side.environment, replace(experiment, repro=repro, bug=bug), context, mode)
        lines = [line for file in folder.rglob(_RECORD) for line in file.read_text("utf-8").splitlines()]
    if len(lines) != 1:
        cause = result.judgement.failure or f"that place is reached {len(lines)} times"
        reason = f"the right value could not be taken down: {cause}; keep it in a variable at the top level"
        raise Untestable(reason, Obstacle.INCONCLUSIVE)
    return json.loads(lines[0])


def _stable(first: Any, second: Any) -> Any:
    """With `...` for what two runs do not share, such as a time."""
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return {key: _stable(part, second[key]) for key, part in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(_stable, first, second))
    return ... if _differs(second, first, _LAST_BITS, 0) else first


def _versions_in(environment: Environment) -> list[str]:
    return [environment.python, *map(public, environment.packages.values())]


def _without_versions(value: Any, versions: list[str]) -> Any:
    """A test that asked for the reference's own version would never pass after a fix."""
    if isinstance(value, dict):
        return {key: _without_versions(part, versions) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_versions(part, versions) for part in value]
    if isinstance(value, str) and any(re.search(rf"(?<![\d.]){re.escape(name)}(?!\d)", value) for name in versions):
        return ...
    return value


def _tolerances(signature: Signature, experiment: Experiment, right: Any) -> Iterator[tuple[float, float]]:
    words = " ".join([experiment.repro.source, *experiment.arguments])
    typical = typical_size(_floats_in(right))
    choices = _IN_HALF_PRECISION if _HALF_PRECISION.search(words) else _TOLERANCES
    for rtol, share in choices:
        if signature.rtol is not None:
            share *= min(1.0, signature.rtol / rtol)
            rtol = signature.rtol
        yield rtol, float(f"{share * typical:.2g}") if signature.atol is None else signature.atol


def _floats_in(value: Any) -> Iterator[float]:
    if isinstance(value, dict | list):
        for part in _items_of(value).values():
            yield from _floats_in(part)
    elif isinstance(value, float):
        yield value


def _items_of(value: Any) -> dict[Any, Any]:
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _differs(got: Any, expected: Any, rtol: float, atol: float) -> bool:
    with contextlib.suppress(AssertionError):
        copied_checks._assert_same(got, expected, "", rtol, atol)
        return False
    return True


def _without_bystanders(right: Any, wrong: Any, rtol: float, atol: float) -> Any:
    """With `...` for what the bug leaves alone, such as a date beside the result. An array of numbers stays whole."""
    if not _differs(wrong, right, rtol, atol):
        return ...
    if _is_an_array(right) or not isinstance(right, dict | list):
        return right
    wrong_items = _items_of(wrong)
    items = {key: _without_bystanders(part, wrong_items.get(key), rtol, atol) for key, part in _items_of(right).items()}
    return list(items.values()) if isinstance(right, list) else items


def _is_an_array(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return set(map(type, value)) in ({float}, {int}, {bool}) or all(map(_is_an_array, value))


def _some_of(right: Any, wrong: Any, rtol: float, atol: float) -> Any:
    """The length of each collection, and the first few of its items that are wrong on the bad side."""
    if not isinstance(right, dict | list):
        return right
    wrong_items = _items_of(wrong)
    kept: dict[Any, Any] = {}
    for key, part in _items_of(right).items():
        if len(kept) < _FEW and _differs(wrong_items.get(key), part, rtol, atol):
            kept[key] = _some_of(part, wrong_items.get(key), rtol, atol)
    return {...: len(right), **kept}
