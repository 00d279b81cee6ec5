"""The rules of a verdict hold for any observation."""

from hypothesis import given, settings
from hypothesis import strategies as st

from reproof import Signature, Verdict
from reproof.protocol.failure import Failure, Limit, Raised
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.verdict.judge import Criteria, Judgement, is_enough, judge, prevailing
from reproof.verdict.observation import Observation, Outcome

MATCHING = Failure(chain=(Raised(("builtins.ValueError",), "x", ()),))
OTHERS = [
    Failure(chain=(Raised(("builtins.KeyError",), "x", ()),)),
    Failure(signal="SIGSEGV"),
    Failure(limit=Limit.HANG),
]
failures = st.one_of(st.just(()), st.just(()), st.lists(st.sampled_from([MATCHING, *OTHERS]), max_size=2).map(tuple))
outcomes = st.builds(
    Outcome,
    st.just("test"),
    st.booleans(),
    failures,
    st.sampled_from([None, None, "why"]),
    st.booleans(),
    st.booleans(),
)
observations = st.builds(
    Observation, st.lists(outcomes, max_size=4).map(tuple), failures, st.sampled_from([None, None, "why"])
)
SIGNATURES = [Signature("ValueError")]


@settings(max_examples=500)
@given(observations)
def test_each_verdict_has_its_evidence(observation):
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    controls_hold = all(outcome.ran and not outcome.failures for outcome in observation.outcomes if not outcome.bug)
    failed = bool(observation.stray) or any(outcome.failures for outcome in observation.outcomes)
    verdict = judge(observation, Criteria(SIGNATURES)).verdict

    assert (verdict == Verdict.REPRODUCED) == (controls_hold and any(MATCHING in bug.failures for bug in bugs))
    assert (verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT)) == failed
    if verdict == Verdict.ABSENT:
        assert all(outcome.ran for outcome in observation.outcomes)
        assert any(bug.skipped is None and not bug.shape_only for bug in bugs)


@given(observations)
def test_nothing_reproduces_without_a_signature(observation):
    assert judge(observation, Criteria()).verdict != Verdict.REPRODUCED
    assert judge(observation, Criteria([Signature()])).verdict != Verdict.REPRODUCED


@given(st.lists(st.sampled_from([Verdict.ABSENT, Verdict.UNTESTABLE]), min_size=12, max_size=12))
def test_a_repeat_that_was_not_judged_confirms_no_pass(verdicts):
    bug = KnownBug(repeats=3, until_match=True)
    ran = next(verdicts[:count] for count in range(1, 13) if is_enough(verdicts[:count], bug))
    chosen = ran[prevailing([Judgement(verdict, "", cause=Obstacle.NOT_RUN) for verdict in ran], bug.repeats)]
    assert (chosen == Verdict.ABSENT) == (ran.count(Verdict.ABSENT) == 3)
