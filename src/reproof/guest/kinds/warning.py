"""`warns`, with `match` and `where`: such a warning is issued, whatever the filters say."""

import itertools
from types import SimpleNamespace
from typing import Any, Dict, List

from reproof.guest.kinds import Contrast, Key, Kind, Runs
from reproof.guest.kinds.exception import MATCH, WHERE, describing, holds
from reproof.guest.kinds.keys import read_class
from reproof.protocol.failure import Failure
from reproof.protocol.raised import Raised

_MOST = 200  # different warnings that one process reports


class _Warning(Kind):
    place, rank = 4, 2
    keys = (Key("warns", "CLASS", "such a warning is issued, whatever the filters say", read_class), MATCH, WHERE)
    own_process = True

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        from reproof.guest.values.measures import send
        from reproof.guest.watching import failures, warning_watch

        count = itertools.count()

        def note(raised: Raised) -> None:
            if signature and holds(signature, signature.warns, raised) and next(count) < _MOST:
                failures.notice("warns", chain=[raised])
            elif not signature and not failures.muted and not _is_noise(raised) and next(count) < _MOST:
                send(warnings=(raised,))

        warning_watch.watch(note)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        version, found = runs.own.versions.get(bad.partition("=")[0], ""), {}
        for raised in sorted(runs.own.warnings, key=_is_of_an_import):
            keys = dict(warns=raised.name, **describing(raised, version))
            wanted = SimpleNamespace(match=keys.get("match"), where=keys.get("where"))
            if not any(holds(wanted, raised.name, known) for known in runs.reference(good).warnings):
                found[str(keys)] = Contrast(keys, f"it warns {Failure((raised,))}"[:200])
        return list(found.values())


def _is_of_an_import(raised: Raised) -> bool:
    return any(frame.function == "<module>" or "<frozen importlib" in frame.path for frame in raised.frames[1:])


def _is_noise(raised: Raised) -> bool:
    """What Python hides by default, and packages say to each other as they load."""
    hidden = any(name.endswith(("DeprecationWarning", "ImportWarning", "SyntaxWarning")) for name in raised.types)
    return raised.name == "ResourceWarning" or not raised.frames or (hidden and _is_of_an_import(raised))


KIND = _Warning()
