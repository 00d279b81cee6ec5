"""Compares a run with the same run in another way, and tells whether that way changed anything."""

from typing import Optional, Set

from reproof.guest.kinds.kind import Conclusion, Runs
from reproof.guest.values.comparing import rounding
from reproof.guest.values.comparing.ledger import Rules
from reproof.guest.values.comparing.outcome import names_that_vary
from reproof.guest.ways.compiling import COMPILERS
from reproof.protocol.measures import Measures
from reproof.protocol.ways import Sighting, Way, WayKind


def subjects(run: Measures, sighting: Sighting) -> Set[str]:
    return {fact.subject for fact in run.way_facts if fact.sighting is sighting}


def rules_for(way: Way, rules: Rules, own: Measures, reference: Measures) -> Rules:
    """A result keeps the errors of the dtype that it was computed in, whatever it is converted to."""
    own_dtypes = _dtypes_of(own)
    reference_dtypes = _dtypes_of(reference)
    dtypes = set(filter(rounding.is_half, own_dtypes | reference_dtypes))
    if "float32" in own_dtypes ^ reference_dtypes or ("float64" in own_dtypes) != ("float64" in reference_dtypes):
        dtypes |= {"float32"} & (own_dtypes | reference_dtypes)
    if way.kind is WayKind.CPU:
        dtypes.add("float16")  # a card may multiply float32 numbers in TF32, which has as few digits
    return rules._replace(way=way, coarsest=max(dtypes, key=rounding.step_of, default=""))


def _dtypes_of(run: Measures) -> Set[str]:
    return {dtype for value in run.values for dtype in value.dtypes} | subjects(run, Sighting.AUTOCAST)


def why_no_comparison(way: Way, own: Measures) -> str:
    """Known without a second run, and whatever a failing side has shown."""
    if way.kind is WayKind.CPU and not subjects(own, Sighting.CARD_USED):
        return "it used no CUDA card, so `cpu` changes nothing"
    if way.variable in subjects(own, Sighting.ALREADY_SET):
        return f"{way.variable} has that value already, so the way changes nothing"
    return ""


def of_agreement(way: Way, own: Measures, reference: Measures) -> Conclusion:
    """What it is worth that the two sides agree. A fix may well be to stop compiling, so such a doubt is weak."""
    if way.kind is WayKind.EAGER:
        return _of_agreement_with_eager(own, reference)
    if way.kind is WayKind.ARGUMENTS and not _were_arguments_used(own, reference):
        doubt = f"the script made no use of {' '.join(way.arguments)}, so the way changed nothing"
        return Conclusion(doubt=doubt, is_doubt_weak=True)
    if way.kind is not WayKind.VARIABLE or way.variable in subjects(reference, Sighting.VARIABLE_READ):
        return Conclusion()
    if way.variable in subjects(reference, Sighting.VARIABLE_IN_BINARY):
        return Conclusion(notes=(f"a loaded library has the name {way.variable}, and is taken to have read it",))
    return Conclusion(doubt=f"nothing was seen to read {way.variable}, so the way changed nothing", is_doubt_weak=True)


def _of_agreement_with_eager(own: Measures, reference: Measures) -> Conclusion:
    still_compiling = sorted(subjects(reference, Sighting.COMPILED))
    if still_compiling:
        return Conclusion(doubt=f"{still_compiling[0]} compiled although its switch was off, so no side ran eagerly")
    if subjects(own, Sighting.COMPILED):
        return Conclusion()
    names = ", ".join(compiler.name for compiler in COMPILERS)
    return Conclusion(doubt=f"nothing was compiled ({names}), so `eager` changed nothing", is_doubt_weak=True)


def _were_arguments_used(own: Measures, reference: Measures) -> bool:
    parsed = subjects(reference, Sighting.ARGUMENTS_PARSED)
    if parsed and parsed == subjects(own, Sighting.ARGUMENTS_PARSED):
        return False
    return bool(subjects(reference, Sighting.ARGUMENTS_READ))


def why_chance(way: Way, runs: Runs, named: Optional[str]) -> str:
    """Why a difference may come from other random numbers. A value that the user names is taken to have none."""
    own = runs.own
    reference = runs.reference(way.text)
    compilers = subjects(own, Sighting.OWN_GENERATOR) | subjects(reference, Sighting.OWN_GENERATOR)
    has_other_state = subjects(own, Sighting.GENERATOR_STATE) != subjects(reference, Sighting.GENERATOR_STATE)
    if compilers:
        reason = f"code that {min(compilers)} compiles draws other random numbers"
    elif has_other_state and way.kind is not WayKind.EAGER:  # torch's compilers are made to draw alike
        reason = "the two ways drew other random numbers from torch"
    else:
        return ""
    if named and not names_that_vary(runs, {named}):
        return ""
    return f"{reason}; draw them in one way for both, or name a result without any with --value"
