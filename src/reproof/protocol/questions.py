"""What plain pytest asks the harness about a repro, and the answers."""

from typing import Dict, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.events import CollectedTest


@portable
class DescribeRepro(NamedTuple):
    path: str


@portable
class ReproDescription(NamedTuple):
    is_script: bool
    has_signature: bool
    is_fixed: bool  # the header expects the bug to be absent
    is_isolated: bool  # it is a stranger's code


@portable
class RunRepro(NamedTuple):
    path: str
    root: str  # pytest's
    python: str
    import_path: Tuple[str, ...]
    only: Optional[Tuple[str, ...]]  # the tests to run, where that is not all


@portable
class TestFate(NamedTuple):
    failure: Optional[str] = None
    matches: bool = False  # the failure is the one that the signature says
    skipped: Optional[str] = None
    ran: bool = True


@portable
class ReproAnswer(NamedTuple):
    verdict: str
    reason: str
    whole: TestFate  # of the file, for a failure that belongs to no one test
    tests: Dict[str, TestFate]
    collected: Optional[Tuple[CollectedTest, ...]]  # None where the file's import did not get that far
    output: str

    @property
    def ran_every_bug_test(self) -> bool:
        return all(test.name in self.tests for test in self.collected or () if test.is_bug)


@portable
class Refusal(NamedTuple):
    """A mistake in the file, or an error of the run."""

    message: str
