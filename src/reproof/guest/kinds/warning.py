"""`warns`, with `match` and `where`: such a warning is issued, whatever the filters say."""

from typing import Any, Dict, List

from ..keys import read_class
from ..raised import Raised
from . import Key, Kind, Runs
from .exception import MATCH, WHERE, describing, holds

_MOST = 200  # different warnings that are kept for a comparison


class _Warning(Kind):
    place, rank = 4, 2
    keys = (Key("warns", "CLASS", "such a warning is issued, whatever the filters say", read_class), MATCH, WHERE)
    own_process = True

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        from .. import report
        from ..runner import failures, measuring, warning_watch

        seen: Dict[Any, Raised] = {}

        def note(raised: Raised) -> None:
            key = raised.types[0], raised.message
            if signature and holds(signature, signature.warns, raised) and not seen:
                seen[key] = raised
                failures.notice("warns", chain=[raised])
            elif not signature and len(seen) < _MOST:
                seen.setdefault(key, raised)

        warning_watch.watch(note)
        report.listeners.append(lambda event, _: seen.clear() if event == "begin" else None)
        if not signature:
            measuring.on_work(lambda: None, lambda: None, lambda: measuring.send(warnings=tuple(seen.values())))

    def contrast(self, runs: Runs, good: str, bad: str) -> List[Dict[str, Any]]:
        def tables(warnings: Any) -> List[Dict[str, Any]]:
            wanted = (each for each in warnings if not _is_noise(each))
            return [dict(warns=each.name, **describing(each, "")) for each in sorted(wanted, key=_is_of_an_import)]

        known = tables(runs.reference(good).warnings)
        return [table for table in tables(runs.own.warnings) if table not in known]


def _is_of_an_import(raised: Raised) -> bool:
    return any(frame.function == "<module>" for frame in raised.frames[1:])


def _is_noise(raised: Raised) -> bool:
    """What Python hides by default, and packages say to each other as they load."""
    hidden = any(name.endswith(("DeprecationWarning", "ImportWarning", "SyntaxWarning")) for name in raised.types)
    return raised.name == "ResourceWarning" or (
        hidden and (_is_of_an_import(raised) or "import " in raised.frames[0].source)
    )


KIND = _Warning()
