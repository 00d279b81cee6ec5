"""Where the error between two ways jumps, from the recorded calls of a model's layers."""

import array
import math

import pytest

from reproof.cli.layer_report import course_blocks, layers_document
from reproof.commands.explain.layer_errors import Growth, course_of
from reproof.protocol.snapshots import NumberArray
from reproof.protocol.ways import LayerCall


def tensors(error, extra=()):
    numbers = array.array("d", [1 + error, 2 + 2 * error, *extra])
    return [NumberArray("float32", (len(numbers),), "d", numbers.tobytes())]


def course(*rows, coarsest="bfloat16", extra=()):
    """Each row has a layer's path, the error that goes in, and the error that comes out."""
    got, expected = [], []
    for line, (path, error_in, error_out) in enumerate(rows, 1):
        depth = len(path.split(".")) if path else 0
        number = 1 + sum(call.path == path for call in got)
        call = LayerCall("model", path, "Layer", number, depth, "bug.py", line, tensors(0, extra), tensors(0, extra))
        expected.append(call)
        got.append(call._replace(inputs=tensors(error_in, extra), outputs=tensors(error_out, extra)))
    return course_of(got, expected, coarsest)


def culprit(found):
    return found.layers[found.first]


def test_a_jump_is_in_the_innermost_layer():
    found = course(("a", 0.002, 0.004), ("b.inner", 0.004, 0.5), ("b", 0.004, 0.5), ("", 0.002, 0.5))
    assert found.growth is Growth.JUMP
    assert culprit(found).layer == "b.inner"


def test_rounding_that_adds_up_is_no_jump():
    errors = [0.002 * 1.5**step for step in range(14)]
    found = course(*((str(step), errors[step], errors[step + 1]) for step in range(13)))
    assert found.growth is Growth.GRADUAL
    assert culprit(found).layer == "6"


def test_an_error_within_rounding_names_no_layer():
    found = course(("a", 0, 0.004), ("", 0, 0.01))
    assert found.growth is Growth.ROUNDING
    assert found.first is None


def test_float32_has_less_room_for_rounding():
    assert culprit(course(("a", 0, 1e-7), ("b", 1e-7, 1e-3), coarsest="")).layer == "b"


def test_a_jump_between_two_layers_is_in_the_code_of_their_caller():
    found = course(("block.a", 0, 0.004), ("block.b", 0.6, 0.6), ("block", 0, 0.6), ("", 0, 0.6))
    assert culprit(found).layer == "block"
    assert culprit(found).line == 2
    assert found.leads_to == "block.b"


def test_a_jump_before_a_block_is_not_in_that_block():
    found = course(("a", 0, 0.004), ("block.a", 0.6, 0.6), ("block", 0.6, 0.6), ("", 0, 0.6))
    assert culprit(found).layer == "model"


def test_a_wrong_input_is_no_layers_fault():
    assert course(("a", 0.7, 0.7), ("", 0.7, 0.7)).is_in_the_input


def test_the_call_is_counted():
    assert culprit(course(("cell", 0, 0.002), ("cell", 0.002, 0.003), ("cell", 0.003, 0.9), ("", 0, 0.9))).call == 3


@pytest.mark.parametrize("mask", [-1e9, -math.inf, math.nan])
def test_a_mask_hides_no_jump_and_makes_none(mask):
    assert culprit(course(("a", 0, 0.001), ("b", 0.001, 0.5), extra=[mask])).layer == "b"


def test_a_nan_on_one_side_is_a_jump_that_json_can_hold():
    found = course(("a", 0, 0.001), ("b", 0.001, math.nan))
    assert culprit(found).layer == "b"
    assert layers_document(found)[1]["error_out"] is None


def test_the_table_of_a_deep_model_is_small_and_has_the_jump():
    rows = [(str(step), 0.003 if step <= 137 else 0.2, 0.003 if step < 137 else 0.2) for step in range(300)]
    table = course_blocks(course(*rows))[1].splitlines()
    assert len(table) <= 12
    assert [row.split()[1] for row in table if "jump" in row] == ["`137`"]
