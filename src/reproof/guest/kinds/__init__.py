"""The kinds of signature. Each file here has a `KIND`, whose keys become header keys, flags and `Signature` fields."""

import importlib
import os
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from ..failure import Failure


class Key(NamedTuple):
    name: str
    metavar: str
    help: str
    read: Callable[[Any, str], Any]  # checks a value, given the key as the user wrote it
    is_number: bool = False


class Kind:
    """Says what to observe, and how to match it. The harness and the repro's own Python both load it."""

    place = 100  # among the kinds. A new one goes last, so that the fields of `Signature` keep their order
    keys: Tuple[Key, ...] = ()  # the first one declares the kind
    own_process = False  # the failure ends its process, so each bug test needs one
    quiet_machine = False  # other work could change the verdict

    def watch(self, signature: Any) -> None:
        """In each of the repro's processes, before its code. Report a finding with `runner.failures.notice`."""

    def matches(self, signature: Any, failure: Failure) -> bool:
        return failure.noticed_by == self.keys[0].name

    def offer(self, failure: Failure, version: str) -> Optional[Dict[str, Any]]:
        """The keys of a signature that would match the failure, in any release. `version` is the one that ran."""
        return None


def _load() -> List[Kind]:
    names = [name[:-3] for name in os.listdir(os.path.dirname(__file__)) if name.endswith(".py") and name[0] != "_"]
    return sorted((importlib.import_module(f"{__name__}.{name}").KIND for name in sorted(names)), key=lambda k: k.place)


KINDS = _load()
KEYS = {key.name: key for kind in reversed(KINDS) for key in kind.keys}
KEYS = {key.name: KEYS[key.name] for kind in KINDS for key in kind.keys}  # in order, as the first kind describes it
