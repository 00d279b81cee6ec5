"""Picks the few items of a long list that stand for all of it. The odd one is often the cause of a failure."""

from typing import Any, Dict, List, Sequence, Tuple

from reproof.protocol.recording import (
    ArrayTerm,
    ConstantTerm,
    FormulaTerm,
    ImageTerm,
    StringTerm,
    Term,
    TextsTerm,
    parts_of,
)

MOST = 8


def sample_of(terms: Sequence[Term]) -> List[Term]:
    """The first two, one of each other kind, and the smallest and the largest by size and by value. In their order."""
    first_of_each_kind: Dict[Any, int] = {}
    for index, term in enumerate(terms):
        first_of_each_kind.setdefault(_kind_of(term), index)
    chosen = [0, 1, *first_of_each_kind.values()]
    for measures in zip(*map(_measures_of, terms)):
        chosen += [measures.index(min(measures)), measures.index(max(measures))]
    distinct = [index for index in dict.fromkeys(chosen) if index < len(terms)]
    return [terms[index] for index in sorted(distinct[:MOST])]


def _kind_of(term: Term) -> Tuple[Any, ...]:
    facts: List[Any] = []
    for part in parts_of(term):
        if isinstance(part, ArrayTerm):
            facts.append((part.dtype, len(part.shape), part.contents.has_nan, part.contents.has_infinity))
        elif isinstance(part, ImageTerm):
            facts.append(part.mode)
        elif isinstance(part, StringTerm):
            facts.append(bool(part.start.strip()))
        elif isinstance(part, ConstantTerm):
            facts.append((type(part.value), part.value != part.value))
        elif isinstance(part, FormulaTerm):
            facts.append(part.template if part.template.startswith("{") else bool(part.parts))
    return tuple(facts)


def _measures_of(term: Term) -> Tuple[float, float]:
    """Its size, and how far from zero its values go."""
    size = 0
    reach = 0.0
    for part in parts_of(term):
        if isinstance(part, (ArrayTerm, ImageTerm)):
            size += sum(part.shape)
        elif isinstance(part, (StringTerm, TextsTerm)):
            size += part.length
        elif isinstance(part, FormulaTerm):
            size += len(part.parts)
        if isinstance(part, ArrayTerm):
            reach = max(reach, abs(part.contents.smallest or 0), abs(part.contents.largest or 0))
        elif isinstance(part, ConstantTerm):
            reach = max(reach, abs(part.value or 0))
    return size, reach
