"""`warns`, with `match` and `where`: such a warning is issued, whatever the filters say."""

import itertools
from typing import TYPE_CHECKING, List, Optional

from reproof.guest.kinds.exception import MATCH, WHERE, describing, holds
from reproof.guest.kinds.keys import read_class
from reproof.guest.kinds.kind import Contrast, Key, Kind, Runs
from reproof.protocol.events import Measured
from reproof.protocol.failure import Failure, Raised
from reproof.protocol.job import Job
from reproof.protocol.measures import Measures

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

_MOST = 200  # different warnings that one process reports


class Warns(Kind):
    keys = (Key("warns", "CLASS", "such a warning is issued, whatever the filters say", read_class), MATCH, WHERE)
    rank = 2
    own_process = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest import report
        from reproof.guest.watching import failures, warning_watch

        reported = itertools.count()

        def report_a_match(raised: Raised) -> None:
            is_meant = signature and holds(raised, signature.warns, signature.match, signature.where)
            if is_meant and next(reported) < _MOST:
                failures.notice(self.name, chain=(raised,))

        def report_any(raised: Raised) -> None:
            if not failures.muted and not _is_noise(raised) and next(reported) < _MOST:
                report.send(Measured(Measures(warnings=(raised,))))

        warning_watch.watch(report_a_match if signature else report_any)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        version = runs.own.versions.get(bad.partition("=")[0], "")
        contrasts = {}
        for raised in sorted(runs.own.warnings, key=_is_of_an_import):
            keys = dict(warns=raised.name, **describing(raised, version))
            of_the_good_release = runs.reference(good).warnings
            if not any(
                holds(known, raised.name, keys.get("match"), keys.get("where")) for known in of_the_good_release
            ):
                contrasts[str(keys)] = Contrast(keys, f"it warns {Failure((raised,))}"[:200])
        return list(contrasts.values())


def _is_of_an_import(raised: Raised) -> bool:
    return any(frame.function == "<module>" or "<frozen importlib" in frame.path for frame in raised.frames[1:])


def _is_noise(raised: Raised) -> bool:
    """What Python hides by default, and packages say to each other as they load."""
    if raised.name == "ResourceWarning" or not raised.frames:
        return True
    is_hidden = any(name.endswith(("DeprecationWarning", "ImportWarning", "SyntaxWarning")) for name in raised.types)
    return is_hidden and _is_of_an_import(raised)
