"""Tells the harness of a finding: its script, and the state that was stale."""

import contextlib
from typing import List

from reproof.guest import report
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.oracles import Oracles
from reproof.guest.fuzzing.performing import states_after
from reproof.guest.fuzzing.state import changed_names
from reproof.guest.fuzzing.steps import Counterexample, Steps, imports_for, script_of
from reproof.protocol import events

_GRACE = 5  # seconds past the limit, for the last report of a finding


def report_draft(finding: Counterexample, oracles: Oracles, children: Children) -> None:
    """So that the best finding so far survives a crash."""
    oracles.insist_on_stable(finding.reference, runs=1)
    _send(finding, oracles, children, [], shrunk=False)


def report_final(finding: Counterexample, oracles: Oracles, children: Children, shrunk: bool) -> None:
    children.deadline += _GRACE
    with contextlib.suppress(TimeoutError):
        oracles.insist_on_stable(finding.reference)
        _send(finding, oracles, children, _stale_names(finding.steps, children), shrunk)
    children.deadline -= _GRACE


def _stale_names(steps: Steps, children: Children) -> List[str]:
    """What differs from the reference's state just before the last call."""
    used, new = steps[:-1], tuple(step for step in steps[:-1] if step.changes or step.wraps)
    if used == new:
        return []
    jobs = [[used, new]] if used[: len(new)] == new else [[used], [new]]
    states = {count: state for job in jobs for count, state in children.run(states_after, job)[0]}
    return changed_names(states[len(used)], states[len(new)]) if len(states) == 2 else []


def _send(finding: Counterexample, oracles: Oracles, children: Children, stale: List[str], shrunk: bool) -> None:
    seen = oracles.run(finding.steps)
    refused = [bool(each.result and each.result.raised) for each in seen]
    lines = script_of(finding, children.build, "rtol={}, atol={}".format(*oracles.tolerances), refused)
    facts = {"key": finding.key, "property": finding.broken, "detail": finding.detail, "kind": finding.kind}
    record = dict(
        facts,
        steps=[str(step) for step in finding.steps],
        recipe=[step.recipe for step in finding.steps],
        imports=imports_for(lines, children.source.imports),
        lines=lines,
        attributes=stale,
        died=seen[-1].died,
        shrunk=shrunk,
        seconds=children.seconds,
        cpu_seconds=children.cpu_seconds,
        calls=children.calls,
    )
    report.send(events.FindingMade(record))
