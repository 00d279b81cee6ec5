"""Has hypothesis draw each argument's values, and shrink one of them. Sequences take their inputs from these pools."""

import contextlib
import itertools
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Sequence, Set, Tuple

import hypothesis
from hypothesis import strategies

from reproof.guest.fuzzing.campaign import Made, Operation
from reproof.guest.fuzzing.source import InputSource
from reproof.guest.fuzzing.space import DrawnValue, Pools, Slot

Replacements = Dict[str, str]  # the new source of an input, by its old source

_FEWEST_DRAWN = 10  # examples in one draw
_MOST_DRAWN = 100
_TIED_VALUES = 3  # of each argument in one example, where st.shared ties them together
_MOST_SHAPES_TRIED = 3


class _Hit(Exception):
    """Tells hypothesis that an example shows the bug, so that it shrinks that example."""


class _Stop(BaseException):
    """Leaves hypothesis, which would catch and shrink an ordinary exception."""


class Draw(NamedTuple):
    """A run of hypothesis that can be repeated. Each of its examples is a tuple of values."""

    strategy: Any
    seed: int
    examples: int

    def run(self, test: Callable[[Any, Any], None]) -> None:
        """`test` gets each example, and hypothesis's `data` object."""

        @hypothesis.seed(self.seed)
        @self._settings()
        @hypothesis.given(strategies.data())
        def example(data: Any) -> None:
            values = data.draw(self.strategy)
            try:
                test(values, data)
            except _Hit:
                raise
            except Exception as error:
                raise _Stop from error

        try:
            with contextlib.suppress(_Hit):
                example()
        except _Stop as stop:
            if stop.__cause__:
                raise stop.__cause__ from None

    def _settings(self) -> hypothesis.settings:
        return hypothesis.settings(
            max_examples=self.examples,
            deadline=None,
            database=None,
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
        )


class _DrawnFrom(NamedTuple):
    draw: Draw
    example: Tuple[str, ...]  # the source of each of its values


class InputPools:
    def __init__(self, operations: Sequence[Operation], source: InputSource, seed: int) -> None:
        self._source = source
        self._seed = seed
        self._strategies: Dict[Slot, Any] = {}
        for number, operation in enumerate(operations):
            for key, strategy in (operation.inputs or {}).items():
                self._strategies[number, key] = strategy
        # Any mix of one group's values is valid. There is one group, unless the arguments are tied.
        self.groups: List[Pools] = [{slot: [] for slot in self._strategies}]
        self.are_tied = False
        self._drawn = 0
        self._origins: Dict[Tuple[Slot, str], _DrawnFrom] = {}
        self._exhausted: Set[int] = set()  # the ids of the strategies that have no more values

    def grow(self, wanted: int) -> None:
        """Draw until each strategy has given about so many examples."""
        distinct = {id(strategy): strategy for strategy in self._strategies.values()}
        while self._drawn < wanted:
            count = max(_FEWEST_DRAWN, min(_MOST_DRAWN, 2 * self._drawn))
            seed = self._seed * 1_000_003 + self._drawn
            for strategy in distinct.values():
                if id(strategy) not in self._exhausted and not self.are_tied:
                    self._draw_alone(strategy, seed, count)
            if self.are_tied:
                self._draw_together(seed, count)
            self._drawn += count

    def simplest(self, slot: Slot, text: str) -> str:
        return text if self.are_tied else self.groups[0][slot][0].text

    def allows(self, slot: Slot, text: str, drawn_for: Slot) -> bool:
        """Whether a value that was drawn for one argument is valid for another."""
        has_same_strategy = self._strategies[slot] is self._strategies[drawn_for]
        return self.are_tied or has_same_strategy or (slot, text) in self._origins

    def of_smaller_shapes(self, slot: Slot, texts: List[str]) -> Iterator[Replacements]:
        """Replacements for several values of one shape. Shrunk one at a time, they could never leave that shape."""
        pool = self.groups[0][slot]
        shapes = {value.shape for value in pool if value.text in texts}
        if self.are_tied or len(texts) < 2 or len(shapes) > 1 or pool[0].shape in shapes:
            return
        self.grow(_MOST_DRAWN // 2)
        by_shape: Dict[str, List[str]] = {}
        for value in sorted(self.groups[0][slot], key=lambda value: len(value.text)):
            by_shape.setdefault(value.shape, []).append(value.text)
        smaller_shapes = itertools.takewhile(lambda shape: shape not in shapes, by_shape)
        with_enough = [by_shape[shape] for shape in smaller_shapes if len(by_shape[shape]) >= len(texts)]
        for smaller_texts in with_enough[:_MOST_SHAPES_TRIED]:
            yield dict(zip(texts, smaller_texts))
            yield dict(zip(texts, reversed(smaller_texts)))

    def shrink(self, slot: Slot, text: str, fails: Callable[[Replacements], bool]) -> Replacements:
        """The simplest replacement of this input for which `fails` holds."""
        if (slot, text) not in self._origins:
            return {}
        draw, original = self._origins[slot, text]
        hits: List[Replacements] = []

        def test(values: Any, _: Any) -> None:
            texts = tuple(map(self._source.of, values))
            # Hypothesis remembers what passed, so on the way to the original, the simpler examples are really tried.
            if not hits and _complexity(texts) > _complexity(original):
                return
            replacements = dict(zip(original, texts))
            keeps_equal_inputs_equal = len(replacements) == len(set(zip(original, texts)))
            if keeps_equal_inputs_equal and (texts == original or fails(replacements)):
                hits.append(replacements)
                raise _Hit

        with contextlib.suppress(hypothesis.errors.Flaky):
            draw.run(test)
        return hits[-1] if hits else {}

    def _draw_alone(self, strategy: Any, seed: int, count: int) -> None:
        draw = Draw(strategies.tuples(strategy), seed, count)
        values = []

        def keep(example: Any, data: Any) -> None:
            if _has_used_shared(data):
                self.are_tied = True
                raise _Stop
            values.append(self._drawn_value(example[0]))

        draw.run(keep)
        if self.are_tied:
            self.groups.clear()
            self._origins.clear()
            return
        if len(values) < count:
            self._exhausted.add(id(strategy))
        slots = [slot for slot, slot_strategy in self._strategies.items() if slot_strategy is strategy]
        for slot, value in itertools.product(slots, values):
            if (slot, value.text) not in self._origins:
                self._origins[slot, value.text] = _DrawnFrom(draw, (value.text,))
                self.groups[0][slot].append(value)

    def _draw_together(self, seed: int, count: int) -> None:
        slots = list(self._strategies) * _TIED_VALUES
        draw = Draw(strategies.tuples(*(self._strategies[slot] for slot in slots)), seed, count)

        def keep(example: Any, _: Any) -> None:
            values = [self._drawn_value(value) for value in example]
            origin = _DrawnFrom(draw, tuple(value.text for value in values))
            pools: Pools = {slot: [] for slot in self._strategies}
            for slot, value in zip(slots, values):
                pools[slot].append(value)
                self._origins[slot, value.text] = origin
            self.groups.append(pools)

        draw.run(keep)

    def _drawn_value(self, value: Any) -> DrawnValue:
        number = value if type(value) in (bool, int, float) else None
        return DrawnValue(self._source.of(value), _shape_of(value), number)


def _complexity(texts: Tuple[str, ...]) -> Tuple[int, Tuple[str, ...]]:
    return len(str(texts)), texts


def _has_used_shared(data: Any) -> bool:
    """Hypothesis keeps the values of `st.shared` in a private field, which its releases name in several ways."""
    return any("shared_strateg" in name and values for name, values in vars(data.conjecture_data).items())


def _shape_of(value: Any) -> str:
    """What a careless cache might take for the whole value: its types and sizes."""
    if isinstance(value, Made):  # a tuple among its arguments is most likely the shape
        arguments = (*value.arguments, *value.keywords.values())
        return str([argument if type(argument) is tuple else _shape_of(argument) for argument in arguments])
    if hasattr(value, "shape"):
        return f"{value.shape} {getattr(value, 'dtype', '')}"
    if isinstance(value, dict):
        return str({key: _shape_of(part) for key, part in value.items()})
    if isinstance(value, (list, tuple)):
        return str([_shape_of(part) for part in value])
    if isinstance(value, (str, bytes, set, frozenset)):
        return f"{type(value).__name__} {len(value)}"
    return type(value).__name__
