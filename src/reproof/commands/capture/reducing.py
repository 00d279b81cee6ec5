"""Takes from a failing script all that the bug does not need.

A script stops at the bug, so its failure says nothing about the code after that point, which runs once the bug is
fixed. A *control* does: the same script without what triggers the bug, which must keep passing. Where there is none,
only what is safe for any model is cut.
"""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Feature, Origin, Part, Plan, Purpose, Unusable, Usage
from reproof.commands.capture.privacy import rounded_up
from reproof.commands.capture.replaying import Ending, Replay, Replayer
from reproof.commands.capture.writing import write
from reproof.progress import Progress
from reproof.search.delta_debugging import minimise

Item = TypeVar("Item")
_PATIENCE = 120  # seconds, after which sizes stay as they are. What concerns privacy is always finished
_SIZES = (1, 2, 3, 4, 8, 16, 64, 256)
_SAFE_BATCHES = (4, 6, 16)  # enough for batch norm, and for each class to be there twice


def _ways_in(replay: Replay) -> set[Origin]:
    return {origin for origin in replay.script.origins if origin and origin.part is Part.VARIABLE}


class Reducer:
    def __init__(self, material: Material, replayer: Replayer, found: Replay, progress: Progress) -> None:
        self._material = material
        self._replayer = replayer
        self._progress = progress
        self._deadline = time.monotonic() + _PATIENCE
        self._control: Callable[[Plan], Plan] | None = None
        self.best = found
        self.needs_a_real_value = False  # one whole number of the data fails, and no other

    @property
    def has_control(self) -> bool:
        return self._control is not None

    @property
    def _plan(self) -> Plan:
        return self.best.script.plan

    @property
    def _usage(self) -> Usage:
        return self.best.script.usage

    def reduce(self) -> Replay:
        self._accept(earlier=frozenset(self._usage.earlier))
        self._progress("dropping earlier calls")
        self._drop_earlier_calls(Purpose.STATE)
        self._keep_fewest(self._usage.items, lambda dropped: self._accept(dropped_items=dropped))
        self._progress("dropping facts about the real inputs")
        self._drop_features()
        self._control = self._find_control()
        self._progress("dropping settings")
        self._drop_earlier_calls(Purpose.SETTING)
        if self.has_control:
            self._drop_earlier_calls(Purpose.SET_UP)
            self._drop_contexts()
        self._progress("hiding words and numbers")
        self._drop_columns()
        self._hide_words()
        self._accept(masks_text=False)
        self._hide_numbers()
        self._progress("making the inputs smaller")
        self._shrink()
        return self.best

    def _run(self, plan: Plan) -> Replay | None:
        try:
            return self._replayer.replay(write(self._material, plan))
        except Unusable:
            return None

    def _passes(self, plan: Plan) -> bool:
        replay = self._run(plan)
        return replay is not None and replay.ending is Ending.PASSED

    def _accept(self, **changes: object) -> bool:
        plan = replace(self._plan, **changes)  # type: ignore[arg-type]
        replay = self._run(plan)
        if replay is None or replay.ending is not Ending.SAME or replay.origin != Origin(Part.FAILING_CALL):
            return False
        if replay.script.plan.failed == self._plan.failed and not _ways_in(replay) <= _ways_in(self.best):
            return False  # something is now made in another way, which may run less of the user's code
        if self._control and not self._passes(self._control(plan)):
            return False
        self.best = replay
        return True

    def _keep_fewest(self, items: Iterable[Item], accept_without: Callable[[frozenset[Item]], bool]) -> None:
        everything = list(dict.fromkeys(items))
        if not everything or accept_without(frozenset(everything)):
            return

        def suffice(kept: Sequence[Item]) -> bool:
            return accept_without(frozenset(everything) - frozenset(kept))

        suffice(minimise(everything, suffice))

    def _drop_earlier_calls(self, purpose: Purpose) -> None:
        before = frozenset(self._usage.earlier)
        calls = sorted(index for index in before if self._usage.earlier[index] is purpose)
        self._keep_fewest(calls, lambda dropped: self._accept(earlier=before - dropped))

    def _drop_features(self) -> None:
        self._keep_fewest(self._usage.features, lambda dropped: self._accept(without=dropped))

    def _drop_contexts(self) -> None:
        before = self._plan.failed
        contexts = [Origin(Part.CONTEXT, term) for term in self._usage.contexts]
        self._keep_fewest(contexts, lambda dropped: self._accept(failed=before | dropped))

    def _drop_columns(self) -> None:
        """The project's code may need a column that it names after the point where it now fails."""
        columns = [name for name, is_named in self._usage.columns.items() if self.has_control or not is_named]
        self._keep_fewest(columns, lambda dropped: self._accept(dropped_columns=dropped))

    def _hide_words(self) -> None:
        self._keep_fewest(self._usage.doubtful_words, lambda hidden: self._accept(hidden_words=hidden))

    def _find_control(self) -> Callable[[Plan], Plan] | None:
        state = {index for index, purpose in self._usage.earlier.items() if purpose is Purpose.STATE}
        ways: list[Callable[[Plan], Plan]] = [
            lambda plan: replace(plan, traits=frozenset()),
            lambda plan: replace(plan, repeats=1),
            lambda plan: replace(plan, earlier=(plan.earlier or frozenset()) - state),
        ]
        return next((way for way in ways if self._passes(way(self._plan))), None)

    def _hide_numbers(self) -> None:
        """A table's size and an index that is just too large for it can only be rounded together."""
        self._keep_fewest(self._usage.doubtful_numbers, lambda hidden: self._accept(hidden_numbers=hidden))
        real = dict(self._usage.extremes)
        rounded = {feature: rounded_up(value) for feature, value in real.items()}
        if not self._accept(extremes=rounded, rounded_settings=frozenset(self._usage.exact_settings)):
            self._keep_fewest(self._usage.exact_settings, lambda settings: self._accept(rounded_settings=settings))
        for feature, value in real.items():
            self._lower_to_the_limit(feature)
            if self._usage.extremes.get(feature) == value and not self._fails_beyond(feature, value):
                self.needs_a_real_value = True

    def _fails_beyond(self, feature: Feature, value: int) -> bool:
        """If the next value fails too, in any way, this one is a limit of the code's."""
        further = value + 1 if value > 0 else value - 1
        replay = self._run(replace(self._plan, extremes={**self._plan.extremes, feature: further}))
        return replay is not None and replay.ending is not Ending.PASSED

    def _lower_to_the_limit(self, feature: Feature) -> None:
        """The first value that fails is a fact about the code, and no longer one about the data."""
        failing = self._usage.extremes.get(feature, 0)
        passing = 0
        while abs(failing - passing) > 1:
            middle = (failing + passing) // 2
            if self._accept(extremes={**self._plan.extremes, feature: middle}):
                failing = middle
            else:
                passing = middle

    def _shrink(self) -> None:
        usage = self._usage
        sizes = sorted({*usage.rows, *usage.other_sizes} - set(usage.numbers))
        for size in sizes:
            for smaller in self._sizes_to_try(size, sizes):
                if time.monotonic() > self._deadline:
                    return
                if self._accept(sizes={**self._plan.sizes, size: smaller}):
                    break

    def _sizes_to_try(self, size: int, sizes: list[int]) -> list[int]:
        """Sizes that differ keep differing, or a mix-up of two axes could get lost or come about."""
        now = self._plan.sizes.get(size, size)
        taken = {self._plan.sizes.get(other, other) for other in sizes} - {1}
        message = self.best.raised.message if self.best.raised else ""
        is_quoted = re.search(rf"(?<!\d){now}(?!\d)", message) is not None
        choices: Sequence[int] = ()
        if self.has_control:
            choices = _SIZES
        elif self._material.package and not self._builds_an_object() and not is_quoted:
            choices = _SIZES[3:]
        elif size in self._usage.batch_sizes and not is_quoted:
            choices = _SAFE_BATCHES
        return [choice for choice in choices if choice < now and choice not in taken]

    def _builds_an_object(self) -> bool:
        return any(origin and origin.part is Part.VARIABLE for origin in self.best.script.origins)
