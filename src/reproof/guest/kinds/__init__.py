"""The kinds of signature. Each file here has a `KIND`, whose keys become header keys, flags and `Signature` fields."""

import importlib
import os
from typing import TYPE_CHECKING, Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from reproof.protocol.failure import Failure

if TYPE_CHECKING:
    from typing import Protocol

    from reproof.guest.values.measures import Measures
else:
    Protocol = object  # Python 3.8 brought it


class Key(NamedTuple):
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

    def failure(self, kind: "Kind") -> Optional[Failure]:
        if self.bug:
            return Failure(ending=self.bug, noticed_by=kind.keys[0].name)
        return Failure(ending=self.other) if self.other else None


class Contrast(NamedTuple):
    """One way in which a bad release differs from a good one."""

    keys: Optional[Dict[str, Any]]  # of the signature that declares it. None for what is no real difference
    words: str


class Runs(Protocol):
    own: "Measures"

    @property
    def is_pinned(self) -> bool:
        """Whether this is the release that is said to have the bug."""

    def again(self, fresh: bool = False) -> "Measures":
        """Of a second run. It is the same one each time, unless `fresh`."""

    def reference(self, typed: str, skewed: bool = False, fresh: bool = False) -> "Measures":
        """Of that run under another release. With `skewed`, of a second one, whose clocks are wrong."""


class Kind:
    """Says what to observe, and how to match it. The harness and the repro's own Python both load it."""

    place = 100  # among the kinds. A new one goes last, so that the fields of `Signature` keep their order
    keys: Tuple[Key, ...] = ()  # the first one declares the kind
    own_process = False  # the failure belongs to a whole process, so each bug test needs one
    quiet_machine = False  # other work could change the verdict
    concludes = False  # the bug may show only in what a passing run measured
    references: Tuple[str, ...] = ()  # the keys that name another release to compare with
    rank = 0  # among the differences between a good and a bad release. 0 for a kind that is not learned from them

    @property
    def needs_reference(self) -> bool:
        return bool(self.references)

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        """In each of the repro's processes, before its code. With no signature, it measures for `contrast`.

        A finding is reported with `runner.failures.notice`, and a measure with `measures.send`.
        """

    def conclude(self, signature: Any, runs: Runs) -> Conclusion:
        return Conclusion()

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        """How the bad release, which `runs` is of, differs from the good one. The likeliest comes first.

        Without `thorough` a difference has been found already, and another is not worth many more runs.
        """
        return []

    def matches(self, signature: Any, failure: Failure) -> bool:
        return failure.noticed_by == self.keys[0].name

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        """The keys of a signature that would match the failure, in any release. `version` is the one that ran."""
        return None


def _load() -> List[Kind]:
    names = [name[:-3] for name in os.listdir(os.path.dirname(__file__)) if name.endswith(".py") and name[0] != "_"]
    names = [name for name in names if name not in ("keys", "signature")]
    return sorted((importlib.import_module(f"{__name__}.{name}").KIND for name in sorted(names)), key=lambda k: k.place)


KINDS = _load()
KEYS = {key.name: key for kind in reversed(KINDS) for key in kind.keys}
KEYS = {key.name: KEYS[key.name] for kind in KINDS for key in kind.keys}  # in order, as the first kind describes it
