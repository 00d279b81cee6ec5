"""Decides which of the exceptions that the repro caught are failures all the same."""

from collections.abc import Sequence
from dataclasses import replace

from reproof.guest.kinds.signature import Signature, first_match
from reproof.protocol.events import Doubt
from reproof.protocol.failure import Failure
from reproof.protocol.sites import Foresight, Role, Site
from reproof.repro.bug import Evidence
from reproof.verdict.calls import Calls, CaughtError, Count, SiteCount
from reproof.verdict.observation import Observation, Outcome


def with_caught_failures(seen: Observation, signatures: Sequence[Signature], evidence: Evidence | None) -> Observation:
    """A control may catch what it likes. What is caught outside any test counts for the first bug test that ran."""
    bug_tests = [outcome.test for outcome in seen.outcomes if outcome.bug and outcome.ran]
    if not bug_tests:
        return seen
    seen = replace(seen, calls=_with_errors_as_results(seen.calls, signatures))
    calls = seen.calls.of_tests(bug_tests)
    outcomes = {outcome.test: outcome for outcome in seen.outcomes}
    doubts = list(seen.doubts)
    for error in calls.caught:
        if evidence and any(site.key in evidence.expected_errors for site in sites_that_raised(error, calls)):
            continue
        if _is_a_failure(error, calls, signatures, evidence):
            test = error.test or bug_tests[0]
            outcomes[test] = _failing_with(outcomes[test], error)
        elif doubt := _doubt_about(error, calls, signatures):
            doubts.append(doubt)
    return replace(seen, outcomes=tuple(outcomes.values()), doubts=tuple(doubts))


def sites_that_raised(error: CaughtError, calls: Calls) -> list[Site]:
    """The uses of the package, and the checks, in the innermost statement of the user's that the exception left."""
    frame = calls.last_of_the_user(error.failure.chain[0].frames)
    if frame is None:
        return []
    totals = calls.totals()
    sites = [site for site in calls.sites_at(frame) if site.role != Role.CALL and site.key in totals]
    return [site for site in sites if totals[site.key].may_be_under_way or error.has_package_frame]


def was_expected(failure: Failure, calls: Calls) -> bool:
    """Whether the repro itself demands this exception, as with pytest.raises."""
    errors = (error for error in calls.caught if error.failure == failure)
    return any(site.foresight == Foresight.EXPECTED for error in errors for site in sites_that_raised(error, calls))


def _with_errors_as_results(calls: Calls, signatures: Sequence[Signature]) -> Calls:
    """Where a signature is about an exception's message, each call that it ended has given its result."""
    results = [error for error in calls.caught if _is_a_result(error, signatures)]
    if not results:
        return calls
    totals = calls.totals()
    counts = list(calls.counts)
    for error in results:
        sites = (site for frame in error.failure.chain[0].frames for site in calls.sites_at(frame))
        ended = (site for site in sites if totals.get(site.key, Count()).may_be_under_way)
        counts += (SiteCount(error.test, site.key, Count(results=1)) for site in ended)
    others = tuple(error for error in calls.caught if error not in results)
    return replace(calls, counts=tuple(counts), caught=others)


def _is_a_result(error: CaughtError, signatures: Sequence[Signature]) -> bool:
    raised = error.failure.chain[0]
    return error.was_printed and any(signature.kind.is_a_result(signature, raised) for signature in signatures)


def _is_a_failure(error: CaughtError, calls: Calls, signatures: Sequence[Signature], evidence: Evidence | None) -> bool:
    if not error.has_left_the_package:
        return False
    sites = sites_that_raised(error, calls)
    if signature := first_match(signatures, error.failure):
        # A class alone also matches the script's own `try: int(text)`.
        is_specific = signature.names_a_message or signature.names_a_place
        return is_specific or error.has_package_frame or error.was_printed or bool(sites)
    # Any other exception is a failure where the script prints it in the place of raising it.
    name = error.failure.chain[0].name
    if not error.was_printed or _is_an_optional_import(error, calls) or (evidence and name in evidence.tolerated):
        return False
    if signatures:
        return any(site.foresight == Foresight.UNFORESEEN for site in sites)
    return all(site.foresight != Foresight.EXPECTED for site in sites)


def _doubt_about(error: CaughtError, calls: Calls, signatures: Sequence[Signature]) -> Doubt | None:
    raised = error.failure.chain[0]
    if not error.has_left_the_package:
        reason = f"the package itself caught the bug's {raised.name}, and only wrote out its traceback"
        return Doubt(reason, weak=False, may_be_the_bug=True) if first_match(signatures, error.failure) else None
    sites = sites_that_raised(error, calls)
    if not (sites or error.has_package_frame) or _is_an_optional_import(error, calls):
        return None
    if signatures:  # the bug may only have changed its words
        classes = [signature.anywhere().with_any_message() for signature in signatures]
        may_be_the_bug = first_match(classes, error.failure) is not None
    else:
        may_be_the_bug = not sites or any(site.foresight == Foresight.UNFORESEEN for site in sites)
    frame = calls.last_of_the_user(raised.frames)
    place = f" at line {frame.line}" if frame else ""
    reason = f"the script itself handles the failure{place} ({raised.name}); let it raise"
    return Doubt(reason, may_be_the_bug=True) if may_be_the_bug else None


def _is_an_optional_import(error: CaughtError, calls: Calls) -> bool:
    """The import failed, and the script went on to use the package without it."""
    if "builtins.ImportError" not in error.failure.chain[0].types:
        return False
    totals = calls.totals()
    uses = (site for _, site in calls.sites() if site.role == Role.USE and not site.is_optional)
    return any(site.key in totals and totals[site.key].results for site in uses)


def _failing_with(outcome: Outcome, error: CaughtError) -> Outcome:
    return replace(outcome, failures=(*outcome.failures, error.failure))
