"""What a pass must show once a failing side is known, and whether a run has shown it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reproof.guest.kinds.signature import Signature, first_match
from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Frame, Raised
from reproof.protocol.sites import MOST_COUNTED, Foresight, Role, Site
from reproof.repro.bug import Evidence, NeededCall
from reproof.verdict.calls import Calls, Count, name_of_file
from reproof.verdict.caught import sites_that_raised
from reproof.verdict.observation import Observation

# By these, a script says that a result is wrong.
_OF_A_CHECK = {"builtins.AssertionError", "builtins.SystemExit", "builtins.Failed", "_pytest.outcomes.Failed"}


@portable
@dataclass(frozen=True)
class TestRecord:
    """What one bug test that passed has done. It is small enough to be stored with a verdict."""

    counts: dict[str, Count]  # by the site's key
    swallowed: tuple[tuple[str, str], ...]  # a site's key, and the class of an exception that it raised
    files: tuple[tuple[str, str], ...]  # each one's name and digest


def evidence_of(
    seen: Observation, test: str, failure: Failure, raised: Raised | None, signatures: Sequence[Signature]
) -> Evidence:
    """From a run in which the bug showed, in that test. `raised` is the exception that matched."""
    calls = seen.calls.of_tests([test])
    side = _FailedRun(calls, failure, raised)
    needed = {call.key: call for call in side.failing_calls()}
    if side.is_a_wrong_result or not needed:
        needed = {call.key: call for call in side.earlier_calls()} | needed
    others = (error.failure for error in calls.caught if not first_match(signatures, error.failure))
    is_of_a_module = any(collected.name == test for collected in seen.collected)
    tolerated = {other.chain[0].name for other in others}
    return Evidence(
        test=test if is_of_a_module else None,
        calls=tuple(needed.values()),
        tolerated=tuple(sorted(tolerated)),
        expected_errors=() if failure.caught else _expected_errors(calls, signatures),
        failed_at=failure.stack if failure.noticed_by else (),
        shown=seen.shown,
    )


def records_of(seen: Observation) -> dict[str | None, TestRecord]:
    """For each bug test that passed, and under None for all of them together."""
    passed = [outcome.test for outcome in seen.outcomes if outcome.bug and outcome.status == "passed"]
    records: dict[str | None, TestRecord] = {test: _record(seen.calls.of_tests([test])) for test in passed}
    return records | {None: _record(seen.calls.of_tests(passed))}


def shortfall(evidence: Evidence, records: dict[str | None, TestRecord], calls: Calls | None = None) -> str | None:
    """What a run that passed has not shown. With the run's `calls`, the line is quoted."""
    record = records.get(evidence.test)
    if record is None:
        return f"{evidence.test}, which shows the bug on the failing side, did not run"
    for call in sorted(evidence.calls, key=lambda call: not call.failed_there):
        if _is_in_a_changed_file(call, record):
            continue
        if lack := _lack(call, record, evidence.tolerated):
            there = "fails" if call.failed_there else "runs"
            words = f"line {call.line} of {call.file}, which {there} on the failing side, {lack}"
            return calls.quoting(words, call.file, call.line) if calls else words
    return None


def _expected_errors(calls: Calls, signatures: Sequence[Signature]) -> tuple[str, ...]:
    """As when a call that is rightly refused leaves a cache in a state in which the next is refused too."""
    matching = (error for error in calls.caught if first_match(signatures, error.failure))
    sites = (site for error in matching for site in sites_that_raised(error, calls))
    return tuple(sorted({site.key for site in sites if site.foresight == Foresight.EXPECTED}))


def _record(calls: Calls) -> TestRecord:
    swallowed = {
        (site.key, error.failure.chain[0].name) for error in calls.caught for site in sites_that_raised(error, calls)
    }
    files = {(name_of_file(file.path), file.digest) for file in calls.files}
    return TestRecord(calls.totals(), tuple(sorted(swallowed)), tuple(sorted(files)))


def _is_in_a_changed_file(call: NeededCall, record: TestRecord) -> bool:
    """Such a file is part of what is being tried, as when the user's own commits are bisected."""
    digests = [digest for name, digest in record.files if name == call.file]
    return bool(digests) and not any(call.key.startswith(digest) for digest in digests)


def _lack(call: NeededCall, record: TestRecord, tolerated: Sequence[str]) -> str | None:
    if any(record.counts.get(key, Count()).results for key in call.alternatives):
        return None
    count = record.counts.get(call.key, Count())
    raised = [name for key, name in record.swallowed if key == call.key and name not in tolerated]
    if not count.entered:
        return "never made its call"
    if raised and call.results and (call.failed_there or not count.results):
        return f"raised {raised[0]}, which the script swallowed"
    if call.results and not count.results:
        return "never gave its result"
    if count.results < call.results:
        return f"gave {count.results} of the {call.results} results that it takes to reach the failure"
    return None


class _FailedRun:
    def __init__(self, calls: Calls, failure: Failure, raised: Raised | None) -> None:
        self._calls = calls
        self._failure = failure
        self._raised = raised
        self._totals = calls.totals()
        frames = [*failure.stack, *(raised.frames if raised else ())]
        if raised and raised.quoted:  # a worker's, so the call that waited for it has failed too
            frames = [*failure.chain[0].frames, *frames]
        self._frames = list(filter(calls.is_the_users, frames))

    @property
    def is_a_wrong_result(self) -> bool:
        """Then no one call has failed: any that ran before may have made the wrong value."""
        if self._raised is None or self._failure.noticed_by:
            return bool(self._failure.noticed_by) and self._raised is None
        if not _OF_A_CHECK.isdisjoint(self._raised.types):
            return True
        last = self._raised.frames[-1:]
        return bool(last) and self._calls.is_the_users(last[0]) and last[0].source.startswith("raise ")

    def failing_calls(self) -> Iterator[NeededCall]:
        """Those that were under way, from the outermost to the one that failed."""
        for frame in self._frames:
            sites = self._sites_of_a_hang(frame) if self._failure.hung else self._sites_under_way(frame)
            for site in sites:
                if not (site.is_optional and self.is_a_wrong_result):
                    yield NeededCall(site.key, name_of_file(frame.path), site.line, self._results_for(site), True)

    def earlier_calls(self) -> Iterator[NeededCall]:
        """Each use of the package that gave a result, and each check."""
        if self._failure.hung and self._frames:
            return
        frames = [frame for raised in self._failure.chain for frame in raised.frames]
        interrupted = {site.key for frame in frames for site in self._calls.sites_at(frame)}
        has_its_check = bool(self._failure.chain or self._failure.stack)
        for file, site in self._calls.sites():
            count = self._totals.get(site.key, Count())
            has_run = count.results or (count.entered and site.key in interrupted)
            if not has_run or site.role not in (Role.USE, Role.CHECK) or site.is_optional:
                continue
            if site.is_printed and has_its_check:  # what is only printed cannot have made the wrong value
                continue
            results = 0 if site.foresight != Foresight.UNFORESEEN else 1
            yield NeededCall(site.key, file, site.line, results, alternatives=self._alternatives_to(site))

    def _sites_under_way(self, frame: Frame) -> list[Site]:
        """Where none is, the statement failed between its sites, as a `for` does when it asks for the next item."""
        entered = [site for site in self._calls.sites_at(frame) if site.key in self._totals]
        return [site for site in entered if self._totals[site.key].may_be_under_way] or entered

    def _sites_of_a_hang(self, frame: Frame) -> list[Site]:
        """Where a hang is caught in a loop is chance, and a fixed release may leave that loop at once."""
        stuck = [site for site in self._sites_under_way(frame) if not self._totals[site.key].results]
        loop = self._calls.loop_around(frame)
        return [*stuck, loop] if loop else self._sites_under_way(frame)

    def _results_for(self, site: Site) -> int:
        if site.foresight == Foresight.EXPECTED and not self._failure.caught:
            return 0
        count = self._totals.get(site.key, Count())
        has_failed = count.may_be_under_way and not self._failure.noticed_by and not self._failure.hung
        return min(count.results + 1, MOST_COUNTED) if has_failed else 1

    def _alternatives_to(self, site: Site) -> tuple[str, ...]:
        """A script for several releases may call one thing on the old ones, and another on the new."""
        if not site.choice:
            return ()
        others = (other for _, other in self._calls.sites() if other.choice == site.choice and other.arm != site.arm)
        return tuple(other.key for other in others if other.role == Role.USE)
