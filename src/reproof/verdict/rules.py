"""What a run's failures and passes say about the bug. The judge and plain pytest both go by these."""

from collections.abc import Sequence
from typing import NamedTuple

from reproof.guest.kinds.signature import Signature, first_match
from reproof.protocol.failure import Failure
from reproof.verdict.observation import Observation, Outcome


class Ruling(NamedTuple):
    verdict: str
    reason: str
    failure: Failure | None = None
    signature: Signature | None = None  # the one that `failure` matches
    test: str | None = None  # the bug test that `failure` is of


def by_failures(observation: Observation, signatures: Sequence[Signature]) -> Ruling | None:
    """None where nothing failed."""
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    # In the order of time, since one worker's failure brings down the others. What the script caught comes last.
    failures = [(each.test, failure) for each in observation.outcomes if each.bug for failure in each.failures]
    # A script that prints an error, and at its end exits with 1, has failed with that error.
    only_exits = all(each.caught or (each.chain and each.chain[0].name == "SystemExit") for _, each in failures)
    failures.sort(key=lambda each: each[1].caught and not only_exits)

    for control in controls:
        if control.failures:
            return Ruling("different", f"the control {control.test} failed", control.failures[0])
    unrun, skipped = [control.test for control in controls if not control.ran], _all_skipped(controls)
    for test, failure in failures:
        signature = first_match(signatures, failure)
        if signature and unrun:
            reason = f"{test} matches the signature, but the control {unrun[0]} could not run"
            return Ruling("different", reason, failure, signature, test)
        if signature:
            reason = f"{test} failed as the signature says" + ", and printed the error" * failure.caught
            return Ruling("reproduced", reason + (f", but {skipped}" if skipped else ""), failure, signature, test)
    for test, failure in failures:
        how = "but not as the signature says" if signatures else "and there is no signature to compare with"
        said = f"failed, {how}" if failure.chain or failure.signal else failure.ending
        return Ruling("different", f"{test} {said}", failure, test=test)
    for failure in observation.stray:
        return Ruling("different", "something failed outside the tests", failure)
    return None


def doubt_about_passes(observation: Observation, bad_side_is_known: bool) -> str | None:
    """Why a run in which nothing failed does not show that the bug is gone."""
    doubts = (doubt.reason for doubt in observation.doubts if not (bad_side_is_known and doubt.weak))
    return observation.untestable or _did_not_run(observation) or next(doubts, None)


def _all_skipped(controls: list[Outcome]) -> str | None:
    skipped = controls and all(outcome.status == "skipped" for outcome in controls)
    return f"every control was skipped: {controls[0].skipped}" if skipped else None


def _did_not_run(observation: Observation) -> str | None:
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    if not bugs:
        return "no test is marked @pytest.mark.bug" if controls else "the module has no tests"
    for outcome in bugs + controls:
        if not outcome.ran:
            return f"{outcome.test} did not run"
    passed = [outcome for outcome in bugs if outcome.status == "passed"]
    if not passed:
        return f"every bug test was skipped: {bugs[0].skipped}"
    if _all_skipped(controls):
        return f"the bug tests passed, but {_all_skipped(controls)}"
    if all(outcome.shape_only for outcome in passed):
        return "the bug tests passed on shape-only tensors alone, which compute no values"
    return None
