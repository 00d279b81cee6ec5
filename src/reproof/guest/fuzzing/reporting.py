"""Tells the harness of a finding: its script, and the state that was stale."""

import contextlib
from typing import List

from reproof.guest import report
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.oracles import Oracles
from reproof.guest.fuzzing.performing import states_after
from reproof.guest.fuzzing.scripts import imports_for, script_of
from reproof.guest.fuzzing.state import changed_names
from reproof.guest.fuzzing.steps import Counterexample, Steps
from reproof.protocol import events

_GRACE = 5  # seconds past the limit, for the last report of a finding


class FindingReporter:
    def __init__(self, oracles: Oracles, children: Children) -> None:
        self._oracles = oracles
        self._children = children

    def draft(self, finding: Counterexample) -> None:
        """It lets the best finding so far survive a crash."""
        self._oracles.insist_on_stable(finding.reference, runs=1)
        self._send(finding, stale_names=[], is_shrunk=False)

    def final(self, finding: Counterexample, is_shrunk: bool) -> None:
        self._children.deadline += _GRACE
        with contextlib.suppress(TimeoutError):
            self._oracles.insist_on_stable(finding.reference)
            self._send(finding, self._stale_names(finding.steps), is_shrunk)
        self._children.deadline -= _GRACE

    def _stale_names(self, steps: Steps) -> List[str]:
        """What differs from the reference's state just before the last call."""
        used = steps[:-1]
        needed = tuple(step for step in used if step.changes or step.wraps)
        if used == needed:
            return []
        if used[: len(needed)] == needed:
            states = self._children.run(states_after, used, [len(needed), len(used)]).items
        else:
            states = self._children.run(states_after, needed, [len(needed)]).items
            states += self._children.run(states_after, used, [len(used)]).items
        if len(states) < 2:  # a child has died
            return []
        return changed_names(used=states[1], new=states[0])

    def _send(self, finding: Counterexample, stale_names: List[str], is_shrunk: bool) -> None:
        children = self._children
        outcomes = self._oracles.run(finding.steps)
        raises = [bool(outcome.result and outcome.result.raised) for outcome in outcomes]
        lines = script_of(finding, children.build_name, self._oracles.tolerances, raises)
        record = {
            "key": finding.key,
            "property": finding.broken,
            "detail": finding.detail,
            "kind": finding.kind,
            "steps": [str(step) for step in finding.steps],
            "recipe": [step.recipe for step in finding.steps],
            "imports": imports_for(lines, children.source.imports),
            "lines": lines,
            "attributes": stale_names,
            "died": outcomes[-1].died,
            "shrunk": is_shrunk,
            "seconds": children.seconds,
            "cpu_seconds": children.cpu_seconds,
            "calls": children.calls,
        }
        report.send(events.FindingMade(record))
