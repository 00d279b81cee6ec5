"""Finds a script that fails as the real run did.

It starts with the outermost call, which runs the most of the user's code, so that the cause is still in it.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import ODDITIES, OF_ALL_VALUES, Origin, Part, Plan, Script, Trait, Unusable
from reproof.commands.capture.replaying import Ending, Replay, Replayer
from reproof.commands.capture.writing import write
from reproof.progress import Progress
from reproof.protocol.recording import CallTerm

_MOST_CALLS = 10
_MOST_REPAIRS = 16
_MANY_ROWS = 2048  # more are first tried as a few
_FEW_ROWS = 60
_REPEATS = (2, 50, 2000)
_NOT_OF_VALUES = ("AttributeError", "NameError", "ImportError", "ModuleNotFoundError")
_REPAIRABLE = (Part.EARLIER_CALL, Part.VARIABLE, Part.CONTEXT, Part.IMPORT)


@dataclass
class Search:
    material: Material
    replayer: Replayer
    progress: Progress
    misses: list[Replay] = field(default_factory=list)  # the best try for each call
    _hopeless: set[Origin] = field(default_factory=set)  # lines that fail whatever their inputs are

    def first_scripts(self) -> list[Script]:
        """One for each call that can be written at all, best first."""
        scripts: dict[str, Script] = {}
        for call in self.material.recording.calls:
            with contextlib.suppress(Unusable):
                script = write(self.material, Plan(call=call))
                if self._is_about_the_package(script):
                    scripts.setdefault(script.text, script)
        return sorted(scripts.values(), key=self._is_a_whole_program)[:_MOST_CALLS]

    def find(self, scripts: list[Script]) -> Replay | None:
        for number, script in enumerate(scripts, start=1):
            self.progress(f"replaying call {number} of {len(scripts)} on the failing stack")
            if found := self._try_call(script):
                return found
        return None

    def _is_about_the_package(self, script: Script) -> bool:
        package = self.material.package
        if package is None:
            return True
        modules = self.material.packages.modules_of([package])
        return any(module.partition(".")[0] in modules for module in script.usage.libraries)

    def _is_a_whole_program(self, script: Script) -> bool:
        """Such a call gets its own data and loops over it. It is the last resort."""
        call = script.plan.call
        if script.usage.has_inputs:
            return False
        term = call.action.term
        is_the_scripts = isinstance(term, CallTerm) and self.material.is_a_definition(term.callee)
        return call.runs_a_loop or (is_the_scripts and not self.material.names_a_class(term.callee))

    def _try_call(self, first: Script) -> Replay | None:
        """An input that makes an earlier line fail costs that line, and perhaps the cause. That is the last choice."""
        tries: list[Replay] = []
        cut_deeper = None
        for plan in _variants_of(first):
            if cut_deeper and not plan.derives:
                break
            if plan.repeats > 1 and not any(replay.ending is Ending.PASSED for replay in tries):
                break
            replay = self._repaired(plan)
            if replay is None:
                continue
            if replay.ending is Ending.SAME:
                if not tries or _lost_variables(replay) <= _lost_variables(tries[0]):
                    return replay
                cut_deeper = cut_deeper or replay
                continue
            tries.append(replay)
            if replay.ending is Ending.BLOCKED:
                break
        if tries and not cut_deeper:
            self.misses.append(next((replay for replay in tries if replay.ending is Ending.PASSED), tries[0]))
        return cut_deeper

    def _repaired(self, plan: Plan) -> Replay | None:
        """Where a line fails before the failing call, it is left out, or its object is made in another way."""
        replay = None
        plan = replace(plan, failed=frozenset(self._hopeless))
        for _ in range(_MOST_REPAIRS):
            try:
                script = write(self.material, plan)
            except Unusable:
                break
            if not self._is_about_the_package(script):
                break
            replay = self.replayer.replay(script)
            if replay.origin is None or replay.origin.part not in _REPAIRABLE:
                return replay
            plan = replace(plan, failed=plan.failed | {replay.origin})
            if replay.ending is Ending.BLOCKED or (replay.raised and replay.raised.name in _NOT_OF_VALUES):
                self._hopeless.add(replay.origin)
        if replay and replay.ending is Ending.SAME:  # but at another line
            return replace(replay, ending=Ending.OTHER)
        return replay


def _lost_variables(replay: Replay) -> int:
    return sum(origin.part is Part.VARIABLE for origin in replay.script.plan.failed)


def _variants_of(first: Script) -> Iterator[Plan]:
    """From the least to the most that is taken from the real inputs. Those that give one text cost one run."""
    many = sorted(size for size in first.usage.batch_sizes if size > _MANY_ROWS)
    plain = replace(first.plan, sizes={size: _FEW_ROWS + 2 * rank for rank, size in enumerate(many)})
    for derives in (True, False):
        start = replace(plain, derives=derives)
        yield start
        yield replace(start, traits=ODDITIES)
        yield replace(start, sizes={})
        yield replace(start, masks_text=True)
        yield replace(start, traits=ODDITIES, sizes={}, masks_text=True)
        yield replace(start, traits=ODDITIES | {Trait.KNOWN})
        for trait in Trait:
            yield replace(start, traits=frozenset([trait]))
        yield replace(start, traits=ODDITIES | OF_ALL_VALUES, sizes={})
    for repeats in _REPEATS:
        yield replace(plain, repeats=repeats)
