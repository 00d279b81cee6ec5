"""Between two ways in half precision, rounding adds up over the layers. This tells how far it can reach."""

import math
from typing import Any, Optional, Sequence

from reproof.guest.values.comparing import tolerance
from reproof.guest.values.comparing.ledger import Gravity, Place, Rules
from reproof.guest.values.walking.arrays import family_of

# The most by which one rounding changes a number, as a share of it.
_STEPS = {"float8": 2**-4, "bfloat16": 2**-8, "float16": 2**-11, "float32": 2**-24, "float64": 2**-53}
# In steps. Up to the first it is rounding, beyond the second it is a change, and between them it may be either.
_OVERALL = 8, 32
_OF_ONE_ITEM = 16, 128
_FEW_ITEMS = 0.1  # the share of an array's whole numbers, such as predicted classes, that near ties may tip
_RESIDUE = 1e-5


def step_of(dtype: str) -> float:
    """0 for a dtype that does not round."""
    return _STEPS.get(family_of(dtype), 0.0)


def is_half(dtype: str) -> bool:
    return step_of(dtype) > _STEPS["float32"]


def adds_up(rules: Rules) -> bool:
    """A tolerance that the user gives is final."""
    return is_half(rules.coarsest) and rules.rtol is None and rules.atol is None


def gravity_of_number(got: Any, expected: Any, rules: Rules) -> Gravity:
    """For two numbers beyond the tolerance. A mean may be close to 0, while its errors are those of numbers near 1."""
    if not adds_up(rules):
        return Gravity.RESULT
    reach = _OVERALL[1] * step_of(rules.coarsest)
    is_in_reach = tolerance.are_close(got, expected, reach, reach)
    is_tipped = isinstance(got, int) and isinstance(expected, int) and abs(got - expected) == 1
    return Gravity.ADDED_UP if is_in_reach or is_tipped else Gravity.RESULT


def gravity_of_block(got: Any, expected: Any, wrong: Sequence[Any], place: Place, rules: Rules) -> Optional[Gravity]:
    """For a block of an array with these items beyond the tolerance. None where that is still rounding."""
    if rules.way is None or rules.rtol is not None or rules.atol is not None:
        return Gravity.RESULT
    if got.format not in "fd" and expected.format not in "fd":
        are_few = len(wrong) <= max(1, _FEW_ITEMS * len(got))
        return Gravity.ADDED_UP if adds_up(rules) and are_few else Gravity.RESULT
    if any(item.gap == math.inf for item in wrong):
        return Gravity.RESULT
    if place.is_in_object and _are_residues(got, expected, rules):
        return None
    if not adds_up(rules):
        return Gravity.RESULT
    step = step_of(rules.coarsest)
    typical = tolerance.typical_size(expected)
    overall = _overall_error(got, expected) / step
    of_one_item = max(item.gap / max(typical, abs(item.expected), _RESIDUE) for item in wrong) / step
    if overall <= _OVERALL[0] and of_one_item <= _OF_ONE_ITEM[0]:
        return None
    if overall <= _OVERALL[1] and of_one_item <= _OF_ONE_ITEM[1]:
        return Gravity.ADDED_UP
    return Gravity.RESULT


def _are_residues(got: Any, expected: Any, rules: Rules) -> bool:
    """As is the gradient of a bias before a normalisation, which should be 0."""
    smaller, larger = sorted(max(map(abs, block)) for block in (got, expected))
    if adds_up(rules):
        return bool(smaller <= _RESIDUE and larger <= _OVERALL[0] * step_of(rules.coarsest))
    return bool(larger <= _RESIDUE and "d" not in (got.format, expected.format))


def _overall_error(got: Any, expected: Any) -> float:
    pairs = [(one, other) for one, other in zip(got, expected) if math.isfinite(one) and math.isfinite(other)]
    error = math.fsum((one - other) * (one - other) for one, other in pairs)
    size = math.fsum(other * other for _, other in pairs)
    return math.sqrt(error / size) if size else math.inf
