"""Has hypothesis draw each argument's values, and shrink one of them. Sequences take their inputs from these pools."""

import contextlib
import itertools
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Sequence, Set, Tuple

import hypothesis
from hypothesis import strategies

from reproof.guest.fuzzing.campaign import Made, Operation
from reproof.guest.fuzzing.planning import Pools, Slot, Value
from reproof.guest.fuzzing.source import Source

_FEWEST, _MOST = 10, 100  # examples in one draw
_TIED = 3  # values of each argument in one example, where st.shared ties them together


class _Found(Exception):
    pass


class _Stop(BaseException):
    """Leaves hypothesis, which would catch and shrink an ordinary exception."""


class Draw(NamedTuple):
    """A run of hypothesis that can be repeated. Each of its examples is a tuple of values."""

    strategy: Any
    seed: int
    count: int  # type: ignore[assignment]

    def run(self, test: Callable[[Any, Any], None]) -> None:
        @hypothesis.seed(self.seed)
        @hypothesis.settings(
            max_examples=self.count,
            deadline=None,
            database=None,
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(strategies.data())
        def example(data: Any) -> None:
            values = data.draw(self.strategy)
            try:
                test(values, data)
            except _Found:
                raise
            except Exception as error:
                raise _Stop from error

        try:
            with contextlib.suppress(_Found):
                example()
        except _Stop as stop:
            if stop.__cause__:
                raise stop.__cause__ from None


class Inputs:
    def __init__(self, operations: Sequence[Operation], source: Source, seed: int) -> None:
        self.source, self.seed = source, seed
        self.strategies = {(n, key): each for n, op in enumerate(operations) for key, each in (op.inputs or {}).items()}
        # Any mix of one group's values is valid. There is one group, unless the arguments are tied.
        self.groups: List[Pools] = [{slot: [] for slot in self.strategies}]
        self.tied, self.drawn = False, 0
        self._origins: Dict[Tuple[Slot, str], Tuple[Draw, Tuple[str, ...]]] = {}
        self._spent: Set[int] = set()  # the strategies that have no more values

    def grow(self, wanted: int) -> None:
        """Draw until each strategy has given about so many examples."""
        while self.drawn < wanted:
            count, seed = max(_FEWEST, min(_MOST, 2 * self.drawn)), self.seed * 1_000_003 + self.drawn
            for strategy in {id(each): each for each in self.strategies.values()}.values():
                if id(strategy) not in self._spent and not self.tied:
                    self._draw_alone(strategy, seed, count)
            if self.tied:
                self._draw_together(seed, count)
            self.drawn += count

    def simplest(self, slot: Slot, text: str) -> str:
        return text if self.tied else self.groups[0][slot][0].text

    def allows(self, slot: Slot, text: str, drawn_for: Slot) -> bool:
        return self.tied or self.strategies[slot] is self.strategies[drawn_for] or (slot, text) in self._origins

    def of_smaller_shapes(self, slot: Slot, texts: List[str]) -> Iterator[Dict[str, str]]:
        """Replacements for several values of one shape. Shrunk one at a time, they could never leave that shape."""
        shapes = {value.shape for value in self.groups[0][slot] if value.text in texts}
        if self.tied or len(texts) < 2 or len(shapes) > 1 or self.groups[0][slot][0].shape in shapes:
            return
        self.grow(_MOST // 2)
        by_shape: Dict[str, List[str]] = {}
        for value in sorted(self.groups[0][slot], key=lambda value: len(value.text)):
            by_shape.setdefault(value.shape, []).append(value.text)
        smaller = itertools.takewhile(lambda shape: shape not in shapes, by_shape)
        for others in [by_shape[shape] for shape in smaller if len(by_shape[shape]) >= len(texts)][:3]:
            yield dict(zip(texts, others))
            yield dict(zip(texts, reversed(others)))

    def shrink(self, slot: Slot, text: str, fails: Callable[[Dict[str, str]], bool]) -> Dict[str, str]:
        """The simplest replacement of this input for which `fails` holds, as new text by old text."""
        if (slot, text) not in self._origins:
            return {}
        draw, original = self._origins[slot, text]
        hits: List[Dict[str, str]] = []

        def test(values: Any, _: Any) -> None:
            texts = tuple(map(self.source.of, values))
            # Hypothesis remembers what passed, so on the way to the original, the simpler examples are really tried.
            if hits or (len(str(texts)), texts) <= (len(str(original)), original):
                replacements = dict(zip(original, texts))
                if len(replacements) == len(set(zip(original, texts))) and (texts == original or fails(replacements)):
                    hits.append(replacements)
                    raise _Found

        with contextlib.suppress(hypothesis.errors.Flaky):
            draw.run(test)
        return hits[-1] if hits else {}

    def _draw_alone(self, strategy: Any, seed: int, count: int) -> None:
        draw, values = Draw(strategies.tuples(strategy), seed, count), []

        def keep(example: Any, data: Any) -> None:
            self.tied = any("shared_strateg" in name and each for name, each in vars(data.conjecture_data).items())
            if self.tied:
                self.groups.clear()
                self._origins.clear()
                raise _Stop
            values.append(self._value(example[0]))

        draw.run(keep)
        if len(values) < count:
            self._spent.add(id(strategy))
        for slot in [slot for slot, each in self.strategies.items() if each is strategy and not self.tied]:
            for value in values:
                if (slot, value.text) not in self._origins:
                    self._origins[slot, value.text] = draw, (value.text,)
                    self.groups[0][slot].append(value)

    def _draw_together(self, seed: int, count: int) -> None:
        slots = [*self.strategies] * _TIED
        draw = Draw(strategies.tuples(*(self.strategies[slot] for slot in slots)), seed, count)

        def keep(example: Any, _: Any) -> None:
            values = list(map(self._value, example))
            self.groups.append({slot: values[n :: len(self.strategies)] for n, slot in enumerate(self.strategies)})
            origin = draw, tuple(value.text for value in values)
            self._origins.update(((slot, value.text), origin) for slot, value in zip(slots, values))

        draw.run(keep)

    def _value(self, value: Any) -> Value:
        return Value(self.source.of(value), _shape(value), value if type(value) in (bool, int, float) else None)


def _shape(value: Any) -> str:
    """What a careless cache might take for the whole value: its types and sizes."""
    if isinstance(value, Made):  # a tuple among its arguments is most likely the shape
        parts = (*value.arguments, *value.keywords.values())
        return str([each if type(each) is tuple else _shape(each) for each in parts])
    if hasattr(value, "shape"):
        return f"{value.shape} {getattr(value, 'dtype', '')}"
    if isinstance(value, dict):
        return str({key: _shape(part) for key, part in value.items()})
    if isinstance(value, (list, tuple)):
        return str([_shape(part) for part in value])
    return f"{type(value).__name__} {len(value) if isinstance(value, (str, bytes, set, frozenset)) else ''}"
