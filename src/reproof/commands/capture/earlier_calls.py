"""Chooses the recorded calls that may have left behind what the failing call found."""

from collections.abc import Collection, Iterable, Iterator

from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Plan, Purpose
from reproof.protocol import recording as terms
from reproof.protocol.recording import Action, Term, parts_of

_MOST = 60  # of the latest, among those that give an object data
_ALONE = 'os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", MASTER_ADDR="127.0.0.1", MASTER_PORT="29500")'
_LAUNCHER = Action(terms.SourceTerm(_ALONE, "os"), time=1)  # what a launcher such as torchrun sets, for one process
_LAUNCHERS_INDEX = -1


def that_may_matter(material: Material, plan: Plan, variables: Collection[int]) -> list[tuple[int, Action, Purpose]]:
    """Calls come before those that they made themselves. `variables` are the keys of the script's objects."""
    found = [entry for entry in _with_purposes(material, plan, variables) if not _is_inside(entry[1], plan)]
    if plan.earlier is not None:
        found = [entry for entry in found if entry[0] in plan.earlier]
    found.sort(key=lambda entry: len(entry[1].callers))
    with_data = [entry for entry in found if entry[2] is Purpose.STATE]
    left_out = {index for index, _, _ in with_data[_MOST:]}
    return [entry for entry in found if entry[0] not in left_out]


def is_covered(action: Action, made: Iterable[Action]) -> bool:
    """Whether the script makes this call already, by itself or inside another."""
    for other in made:
        if other.time == action.time and other.span == action.span:
            return True
        if other.span and any(map(other.span.holds, action.callers)):
            return True
    return False


def is_assignment(term: Term) -> bool:
    if not isinstance(term, terms.CallTerm) or term.callee != terms.GlobalTerm("builtins", "setattr", False):
        return False
    return len(term.arguments) == 3 and isinstance(term.arguments[1], terms.StringTerm)


def _is_inside(action: Action, plan: Plan) -> bool:
    body = plan.call.body
    if body is None or action.span is None:
        return False
    return any(map(body.holds, [(action.span.path, action.span.first), *action.callers]))


def _with_purposes(material: Material, plan: Plan, variables: Collection[int]) -> Iterator[tuple[int, Action, Purpose]]:
    if material.recording.is_distributed:
        yield _LAUNCHERS_INDEX, _LAUNCHER, Purpose.SETTING
    for index, action in enumerate(material.recording.earlier):
        changed = action.term.arguments[0] if is_assignment(action.term) else action.term
        keys = [part.key for part in parts_of(changed) if isinstance(part, terms.VariableTerm)]
        has_data = any(isinstance(part, terms.DATA_TERMS) for part in parts_of(action.term))
        if any(owner in variables for key in keys for owner in material.owners_of(key)):
            is_of_weights = action.span is None
            yield index, action, Purpose.STATE if has_data or is_of_weights else Purpose.SET_UP
        elif not has_data and _is_a_setting(material, action.term):
            yield index, action, Purpose.SETTING
        elif has_data and _may_share_globals(action.term, plan.call.action.term):
            yield index, action, Purpose.STATE


def _may_share_globals(earlier: Term, failing: Term) -> bool:
    """As with a cache: both call one function, or functions of one module of the user's."""
    callees = [term.callee for term in (earlier, failing) if isinstance(term, terms.CallTerm)]
    if len(callees) < 2 or not all(isinstance(callee, terms.GlobalTerm) for callee in callees):
        return False
    first, second = callees
    return bool(first == second or (first.is_users and first.module == second.module))


def _is_a_setting(material: Material, term: Term) -> bool:
    """A call of a function, or an assignment, with nothing but plain values."""
    if not isinstance(term, terms.CallTerm):
        return False
    if is_assignment(term):
        return isinstance(term.arguments[0], terms.GlobalTerm)
    has_objects = any(isinstance(part, terms.VariableTerm) for part in parts_of((term.arguments, term.keywords)))
    return not has_objects and (isinstance(term.callee, terms.GlobalTerm) or material.is_a_definition(term.callee))
