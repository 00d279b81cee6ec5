"""A script's model is new. These actions put back what may matter of the trained one: its mode and its weights."""

import contextlib
import math
from typing import Any, Iterable, Iterator, List

from reproof.guest.capture import arrays, objects, program, saving
from reproof.protocol.recording import Action, ArrayTerm, CallTerm, ConstantTerm, FormulaTerm, MemberTerm, Term

_READ = 1 << 20  # elements of each weight
_MOST_WEIGHTS = 2000


def that_may_matter(variables: Iterable[objects.Variable], earlier: List[Action]) -> List[Action]:
    callees = [action.term.callee for action in earlier if isinstance(action.term, CallTerm)]
    actions: List[Action] = []
    for variable in variables:
        model = variable.reference() if variable.reference else None
        if not (hasattr(type(model), "named_parameters") and hasattr(type(model), "state_dict")):
            continue
        with contextlib.suppress(Exception):
            if MemberTerm(variable, "eval") in callees:  # only the first of many switches are recorded
                switch = MemberTerm(variable, "train" if model.training else "eval")  # type: ignore[union-attr]
                actions.append(Action(CallTerm(switch), program.tick()))
            actions += _restoring(variable, model)
    return actions


def _restoring(variable: objects.Variable, model: Any) -> Iterator[Action]:
    """All weights with --keep-values, and otherwise the first that is not finite."""
    weights = dict(list(model.named_parameters())[:_MOST_WEIGHTS])
    if not weights or any(arrays.library_of(weight) != "torch" for weight in weights.values()):
        return
    if program.order.keeps_values:
        if sum(weight.numel() for weight in weights.values()) * 8 <= saving.LARGEST:
            state = saving.saved(ArrayTerm(program.tick(), "weights", (), ""), model.state_dict())
            yield Action(CallTerm(MemberTerm(variable, "load_state_dict"), (state,)), program.tick())
        return
    for name, weight in weights.items():
        contents = arrays.array_term(weight, "torch", _READ).contents
        if contents.has_nan or contents.has_infinity:
            filling = MemberTerm(MemberTerm(_path_to(variable, name), "data"), "fill_")
            yield Action(CallTerm(filling, (ConstantTerm(math.nan if contents.has_nan else math.inf),)), program.tick())
            return


def _path_to(model: Term, name: str) -> Term:
    term = model
    for part in name.split("."):
        term = FormulaTerm("{}[{}]", (term, ConstantTerm(int(part)))) if part.isdigit() else MemberTerm(term, part)
    return term
