"""A sequence of calls as source text."""

from typing import Any, NamedTuple, Optional, Sequence, Tuple


class CallStep(NamedTuple):
    call: str  # "encode(obj" or "obj.encode(", which the inputs complete
    inputs: Tuple[Tuple[str, str], ...] = ()  # each keyword, and the source of its value
    batch: Optional[str] = None
    changes: bool = False
    must_return: bool = False
    wraps: bool = False
    interrupt: Optional[int] = None
    number: int = 0  # of the operation

    @classmethod
    def from_recipe(cls, recipe: Sequence[Any]) -> "CallStep":
        call, inputs, *others = recipe
        return cls(call, tuple(map(tuple, inputs)), *others)

    @property
    def recipe(self) -> Tuple[Any, ...]:
        """What a finding's record keeps, in the stored order."""
        return self.call, self.inputs, self.batch, self.changes, self.must_return, self.wraps, self.interrupt

    @property
    def callee(self) -> str:
        return self.call.partition("(")[0]

    @property
    def name(self) -> str:
        return self.callee.rpartition(".")[2]

    @property
    def is_method(self) -> bool:
        return self.call.endswith("(")

    @property
    def is_plain(self) -> bool:
        return not self.wraps and self.interrupt is None

    @property
    def expression(self) -> str:
        arguments = [f"{key}={source}" for key, source in self.inputs]
        if not self.is_method:
            arguments.insert(0, "obj")
        return f"{self.callee}({', '.join(arguments)})"

    def with_one_item(self, index: int) -> "CallStep":
        """The same call on one item of its batch."""
        inputs = [(key, f"item({source}, {index})" if key == self.batch else source) for key, source in self.inputs]
        return self._replace(inputs=tuple(inputs), batch=None)

    def __str__(self) -> str:
        if self.interrupt is not None:
            return f"interrupted(obj, {self.interrupt}, lambda: {self.expression})"
        return f"obj = {self.expression}" if self.wraps else self.expression


Steps = Tuple[CallStep, ...]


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


def reference_for(steps: Sequence[CallStep]) -> Steps:
    """The last call, after the calls that are meant to change the object."""
    return (*(step for step in steps[:-1] if step.changes), steps[-1])


def starts_of(steps: Steps) -> Sequence[Steps]:
    """From the first step alone to all of them."""
    return [steps[:count] for count in range(1, len(steps) + 1)]
