"""A sequence of calls as source text, and as the script of a finding."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.fuzzing.source import KIT


class Step(NamedTuple):
    call: str  # "encode(obj" or "obj.encode(", which the inputs complete
    inputs: Tuple[Tuple[str, str], ...] = ()  # each keyword, and the source of its value
    batch: Optional[str] = None
    changes: bool = False
    must_return: bool = False
    wraps: bool = False
    interrupt: Optional[int] = None
    number: int = 0  # of the operation

    @property
    def recipe(self) -> Tuple[Any, ...]:
        """What a finding's record keeps."""
        return self[:7]

    @property
    def name(self) -> str:
        return self.call.partition("(")[0].rpartition(".")[2]

    def expression(self, template: str = "{}", **templates: str) -> str:
        """The call, with each input's source put through a template."""
        words = [f"{key}={templates.get(key, template).format(source)}" for key, source in self.inputs]
        return self.call + ", " * bool(words and not self.call.endswith("(")) + ", ".join(words) + ")"

    def __str__(self) -> str:
        if self.interrupt is not None:
            return f"interrupted(obj, {self.interrupt}, lambda: {self.expression()})"
        return f"obj = {self.expression()}" if self.wraps else self.expression()


Steps = Tuple[Step, ...]


class Counterexample(NamedTuple):
    broken: str  # the property
    steps: Steps  # the last is where it shows
    detail: str
    kind: str  # "value", or what the last call raised or died of
    reference: Steps = ()  # what the last call was compared with
    item: int = 0  # of the batch

    @property
    def key(self) -> str:
        """Equal for findings that are taken to be the same bug."""
        return f"{self.broken}-{self.steps[-1].name}-{self.kind}"


def needed_by(steps: Sequence[Step]) -> Steps:
    """What the reference runs: the last call, after the calls that are meant to change the object."""
    return (*(step for step in steps[:-1] if step.changes), steps[-1])


def script_of(finding: Counterexample, build: str, tolerances: str, refused: Sequence[bool]) -> List[str]:
    *earlier, last = finding.steps
    kept = "keep({})" if finding.broken == "aliasing" else "{}"
    lines = [f"obj = {build}()"]
    reference = [f"lambda: {step.expression()}" for step in needed_by(finding.steps)]
    tested = last.expression()
    if finding.broken == "batch":
        reference[-1] = "lambda: " + last.expression(**{str(last.batch): f"item({{}}, {finding.item})"})
        tested = f"item({tested}, {finding.item})"
    if finding.broken in ("history", "wrapper", "batch"):
        lines.append(f"expected = fresh({', '.join(reference)})")
    for step, raises in zip(finding.steps if finding.broken == "aliasing" else earlier, refused):
        line = str(step) if step.wraps or step.interrupt is not None else kept.format(step.expression(kept))
        lines.append(f"attempt(lambda: {line})" if raises else line)
    if finding.broken == "aliasing":
        return [*lines, "unchanged()"]
    comparison = "" if finding.broken == "returns" else f", expected, {tolerances}"
    return [*lines, f'check("{finding.broken}", lambda: {tested}{comparison})']


def imports_for(lines: Sequence[str], known: Dict[str, str]) -> List[str]:
    words = set(re.findall(r"\w+", "\n".join(lines)))
    kit = sorted(words & {"attempt", "check", "fresh", "interrupted", "item", "keep", "unchanged"} - known.keys())
    return [f"from {KIT} import {', '.join(kit)}", *sorted(known[name] for name in words & known.keys())]
