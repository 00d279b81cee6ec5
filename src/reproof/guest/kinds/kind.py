"""What a kind of signature says: what to observe, and how to match it."""

from typing import TYPE_CHECKING, Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from reproof.protocol.failure import Failure, Frame, Raised

if TYPE_CHECKING:
    from typing import Protocol

    from reproof.guest.kinds.signature import Signature
    from reproof.protocol.job import Job
    from reproof.protocol.measures import Measures
else:
    Protocol = object  # Python 3.8 brought it


class Key(NamedTuple):
    """A key of a signature in a header, which is also a flag."""

    name: str
    metavar: str
    help: str
    read: Callable[[Any, str], Any]  # checks a value, given the key as the user wrote it
    is_number: bool = False


class Conclusion(NamedTuple):
    """What a kind concludes from a run that passed. With none of the first three, the bug is absent."""

    bug: str = ""  # it showed, in these words
    other: str = ""  # something else is wrong
    doubt: str = ""
    notes: Tuple[str, ...] = ()
    figure: str = ""  # what was measured
    place: Tuple[Frame, ...] = ()  # the user's frames that printed or made what is wrong. A pass must run them too
    shown: str = ""  # what that line printed
    is_unconfirmed: bool = False  # the wrong text is gone, but nothing says that the new one is right
    is_doubt_weak: bool = False  # it falls once the call that fails on the failing side has given its result

    def failure(self, kind: "Kind") -> Optional[Failure]:
        if self.bug:
            return Failure(ending=self.bug, stack=self.place, noticed_by=kind.name)
        if self.other:
            return Failure(ending=self.other)
        return None


class Contrast(NamedTuple):
    """One way in which a bad release differs from a good one."""

    keys: Optional[Dict[str, Any]]  # of the signature that declares it. None for what is no real difference
    words: str
    is_last_resort: bool = False  # it is learned, or mentioned, only where no kind has a likelier one


class WrongValue(NamedTuple):
    """The first value that differs from a good release's."""

    name: str
    line: int
    layer: Optional[str]  # of a torch or Paddle model
    detail: str


class Runs(Protocol):
    """The further runs that a kind may ask for."""

    own: "Measures"  # of the run that is being judged

    @property
    def is_pinned(self) -> bool:
        """Whether this is the release that is said to have the bug."""

    @property
    def failed_at(self) -> Tuple[Frame, ...]:
        """The `place` of the failing side's conclusion. Empty while no failing side is known."""

    @property
    def shown_when_failing(self) -> str:
        """The `shown` of the failing side's conclusion."""

    def again(self) -> "Measures":
        """The measures of a second run. Each call gives the same run."""

    def reference(self, release: str, skewed: bool = False) -> "Measures":
        """The measures under another release or way. With `skewed`, those of a second run, whose clocks are wrong."""

    def timed(self, release: Optional[str] = None) -> float:
        """The seconds of a new run that nothing else watches: of this side, or under another release."""


class Kind:
    """The harness and the repro's own Python both load each kind."""

    keys: Tuple[Key, ...] = ()  # the first one declares the kind
    references: Tuple[str, ...] = ()  # the keys that name another release to compare with
    rank = 0  # among the differences between a good and a bad release. 0 for a kind that is not learned from them

    own_process = False  # the failure belongs to a whole process, so each bug test needs one
    quiet_machine = False  # other work could change the verdict
    concludes = False  # the bug may show only in what a passing run measured
    reads_output = False  # the bug is in what the repro prints
    reads_values = False  # it compares all that a run makes: its output, its variables and its files
    has_wrong_value = False  # `explain` asks it for the first value that goes wrong
    can_shrink = True
    matches_mistakes = False  # a script that was cut badly may match too, so `shrink` needs a good release

    @property
    def name(self) -> str:
        return self.keys[0].name

    def watch(self, signature: "Optional[Signature]", job: "Job") -> None:
        """Runs in each of the repro's processes, before its code. With no signature, it measures for `contrast`.

        A finding is reported with `watching.failures.notice`, and a measure with the event `Measured`.
        """

    def hang_limit(self, signature: "Signature") -> Optional[float]:
        """The seconds after which a bug test that still runs has shown the bug, and is stopped."""
        return None

    def growth_limit(self, signature: "Signature") -> Optional[float]:
        """The megabytes of new memory at which a run has shown the bug, and is stopped."""
        return None

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        return Conclusion()

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        """How the bad release, which `runs` is of, differs from the good one. The likeliest comes first.

        Without `thorough` a difference has been found already, and another is not worth many more runs.
        """
        return []

    def first_wrong_value(self, signature: "Signature", runs: Runs, good: str) -> Optional[WrongValue]:
        """`runs` is of the bad release, and has taken down its values step by step."""
        return None

    def matches(self, signature: "Signature", failure: Failure) -> bool:
        return failure.noticed_by == self.name

    def is_a_result(self, signature: "Signature", raised: Raised) -> bool:
        """Whether this exception, which the repro has caught and printed, stands for its call's result."""
        return False

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        """The keys of a signature that would match the failure, in any release. `version` is the one that ran."""
        return None
