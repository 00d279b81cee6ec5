"""Describes a watched call, and remembers it as the way to make its result, or for the state that it may leave."""

import contextlib
import threading
import warnings
from types import FrameType
from typing import Any, Dict, Iterator, List, Optional, Tuple

from reproof.guest.capture import names, objects, program
from reproof.guest.capture.describing import CLOSE, GLANCE, Describer
from reproof.guest.capture.sites import Role, Site
from reproof.protocol.recording import (
    DATA_TERMS,
    Action,
    CallTerm,
    ConstantTerm,
    FormulaTerm,
    GlobalTerm,
    Span,
    StringTerm,
    Term,
    parts_of,
)

sites: List[Site] = [Site(Span("", 0, 0), Role.VALUE)]  # the first stands for no call
running: Dict[int, "Running"] = {}  # by the id of the caller's frame
adding = threading.RLock()

_NEAR_THE_TOP = 3  # frames of the user's
_MOST_ITEMS = 8  # of a result that holds several objects


class _Busy(threading.local):
    is_set = False


busy = _Busy()


@contextlib.contextmanager
def looking() -> Iterator[None]:
    """While the recorder looks at values. It records none of the user's code that this runs, and raises nothing."""
    busy.is_set = True
    try:
        with contextlib.suppress(Exception):
            yield
    finally:
        busy.is_set = False


@contextlib.contextmanager
def no_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def same(value: Any) -> Any:
    return value


class Running:
    action: Optional[Action] = None  # None for a run that is like an earlier one
    started = 0.0

    def __init__(self, index: int, callee: Any, arguments: Tuple[Any, ...], keywords: Dict[str, Any]) -> None:
        self.index = index
        self.site = sites[index]
        self.callee = callee
        self.arguments = arguments
        self.keywords = keywords

    def begin(self, frame: FrameType) -> None:
        try:
            if busy.is_set or not self.site.is_news(self.callee, self.arguments, self.keywords):
                return
        except Exception:  # a shape that is not known yet, as while a compiler traces
            return
        with looking():
            callers = program.lines_leading_to(frame.f_back)
            is_near_the_top = len(callers) < _NEAR_THE_TOP and self.site.described == 1
            describer = Describer(CLOSE if is_near_the_top else GLANCE)
            self.action = Action(self.term(describer, frame), program.tick(), self.site.span, callers)
            self.site.only_call = self.action.term if self.site.runs == 0 else None

    def term(self, describer: Describer, frame: FrameType) -> Term:
        if self.callee is same:
            return describer.term_of(self.arguments[0])
        call = describer.call_of(self.callee, self.arguments, self.keywords)
        spelled = names.as_spelled(self.site.spelling, frame.f_globals, self.callee)
        return call._replace(callee=spelled or call.callee)

    def end(self, result: Any) -> None:
        assert self.action is not None
        with looking():
            began = self.action.time
            objects.listed_weights.clear()
            action = self.action._replace(time=program.tick())
            if self.site.role is Role.CONTEXT:
                is_a_context = hasattr(type(result), "__enter__") and type(result).__name__ != "nullcontext"
                if is_a_context and not _is_standard_call(action.term):
                    self.site.actions[:] = [action]
                return
            has_made = self._note_what_it_made(result, action, began)
            self.site.makes_objects = has_made
            if self._may_leave_state(action.term, result, has_made):
                self.site.remember(action)

    def _note_what_it_made(self, result: Any, action: Action, began: int) -> bool:
        if objects.is_object(result):
            return objects.note_made(result, action, began)
        if objects.note_weights(result, action):
            return False
        if type(result) not in (tuple, list, dict) or len(result) > _MOST_ITEMS:
            return False
        whole = objects.Variable("results", [action])
        has_made = False
        items = result if type(result) is dict else dict(enumerate(result))
        for key, item in items.items():
            if objects.is_object(item) and type(key) in (int, str):
                index = StringTerm(key, len(key)) if isinstance(key, str) else ConstantTerm(key)
                way = action._replace(term=FormulaTerm("{}[{}]", (whole, index)))
                has_made = objects.note_made(item, way, began) or has_made
        return has_made

    def _may_leave_state(self, term: CallTerm, result: Any, has_made: bool) -> bool:
        if self.callee is setattr:
            return True
        if _is_standard_call(term):
            return False
        if self.site.role is Role.STATEMENT:
            return True
        if has_made and isinstance(self.callee, type):
            return False
        if objects.is_object(result) and result is getattr(self.callee, "__self__", None):  # as in `model.to(device)`
            return True
        return any(isinstance(part, DATA_TERMS) for part in parts_of((term.arguments, term.keywords)))


def _is_standard_call(term: Term) -> bool:
    if not isinstance(term, CallTerm) or not isinstance(term.callee, GlobalTerm):
        return False
    return not term.callee.is_users and program.is_standard(term.callee.module)


def only_call_at(span: Span, spelling: Tuple[str, ...]) -> Optional[CallTerm]:
    """The arguments of a call that has run once."""
    for site in sites:
        if site.span == span and site.spelling == spelling and site.runs == 1 and isinstance(site.only_call, CallTerm):
            return site.only_call
    return None


def contexts_around(places: Tuple[Tuple[str, int], ...]) -> Tuple[Term, ...]:
    """`places` go from the innermost line outwards, and the contexts the other way."""
    known = [site for site in sites if site.block and site.actions]
    contexts = []
    for place in reversed(places):
        around = [site for site in known if site.block and site.block.holds(place)]
        contexts += [site.actions[0].term for site in sorted(around, key=lambda site: site.span.first)]
    return tuple(contexts)
