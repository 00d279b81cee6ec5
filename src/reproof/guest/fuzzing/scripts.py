"""Writes a finding as the lines of a script."""

import re
from typing import Dict, List, Sequence

from reproof.guest.fuzzing.results import Tolerances
from reproof.guest.fuzzing.source import KIT
from reproof.guest.fuzzing.steps import CallStep, Counterexample, reference_for

_KIT_NAMES = {"attempt", "check", "fresh", "interrupted", "item", "keep", "unchanged"}


def script_of(finding: Counterexample, build_name: str, tolerances: Tolerances, raises: Sequence[bool]) -> List[str]:
    """`raises` tells for each step whether it does."""
    build = f"obj = {build_name}()"
    if finding.broken == "aliasing":
        calls = [_attempted(_kept(step), step_raises) for step, step_raises in zip(finding.steps, raises)]
        return [build, *calls, "unchanged()"]
    *earlier, last = finding.steps
    calls = [_attempted(str(step), step_raises) for step, step_raises in zip(earlier, raises)]
    if finding.broken == "returns":
        return [build, *calls, f'check("returns", lambda: {last.expression})']
    reference = list(reference_for(finding.steps))
    tested = last.expression
    if finding.broken == "batch":
        reference[-1] = last.with_one_item(finding.item)
        tested = f"item({tested}, {finding.item})"
    expected = "expected = fresh({})".format(", ".join(f"lambda: {step.expression}" for step in reference))
    check = f'check("{finding.broken}", lambda: {tested}, expected, rtol={tolerances.rtol}, atol={tolerances.atol})'
    return [build, expected, *calls, check]


def imports_for(lines: Sequence[str], statements: Dict[str, str]) -> List[str]:
    """`statements` has the import that gives each of the campaign's names. The kit's import comes first."""
    words = set(re.findall(r"\w+", "\n".join(lines)))
    from_kit = sorted((words & _KIT_NAMES) - statements.keys())
    return [f"from {KIT} import {', '.join(from_kit)}", *sorted(statements[name] for name in words & statements.keys())]


def _kept(step: CallStep) -> str:
    """The call, with its inputs and its result remembered for `unchanged`."""
    if not step.is_plain:
        return str(step)
    inputs = tuple((key, f"keep({source})") for key, source in step.inputs)
    return f"keep({step._replace(inputs=inputs).expression})"


def _attempted(line: str, raises: bool) -> str:
    return f"attempt(lambda: {line})" if raises else line
