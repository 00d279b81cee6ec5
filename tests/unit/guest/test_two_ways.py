"""How a way is read, and what counts as a difference between two ways."""

import argparse
import array
import random
import types

import pytest

from reproof.guest.kinds.keys import HeaderError
from reproof.guest.kinds.signature import read_signature
from reproof.guest.values.comparing.ledger import Gravity, Rules
from reproof.guest.values.comparing.runs import RunComparison
from reproof.guest.values.walking.walker import Walker
from reproof.guest.ways.concluding import rules_for, why_no_comparison
from reproof.protocol.measures import Measures, Value, ValueOrigin
from reproof.protocol.snapshots import Annotated, Fields, NumberArray, PrintedText, StatementOutput
from reproof.protocol.ways import Sighting, WayFact, way_in
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets

FLOAT32 = "args:--dtype float32"


def tensor(numbers, dtype="float32"):
    return NumberArray(dtype, (len(numbers),), "f", array.array("f", numbers).tobytes())


def noisy(numbers, error):
    generator = random.Random(1)
    return [number + generator.gauss(0, error) for number in numbers]


ACTIVATIONS = noisy([0.0] * 2000, 1.0)[::-1]


def printed(text):
    return StatementOutput(PrintedText(text.encode()), [], False)


def gravity(got, expected, way=FLOAT32, autocast=None, is_from_package=True):
    """Of the gravest difference between the two snapshots. None where there is none."""

    def run(content, *facts):
        dtypes = (content.dtype,) if isinstance(content, NumberArray) else ()
        value = Value("out", ValueOrigin.VARIABLE, content, is_from_package=is_from_package, dtypes=dtypes)
        return Measures(values=(value,), way_facts=facts)

    own = run(got, WayFact(Sighting.AUTOCAST, autocast)) if autocast else run(got)
    reference = run(expected)
    rules = rules_for(way_in(way), Rules(), own, reference)
    (result,) = RunComparison(reference, rules).compare(own).values()
    return result.change and result.change.gravity


def snapshot(value):
    return Walker().snapshot(value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("egaer", "eager, cpu, env:NAME=VALUE or args:WORDS"),
        ("env:FAST", "env:NAME=VALUE"),
        ("env:REPROOF_JOB=x", "own variables"),
        ("args:", "no arguments"),
        ("args:--name 'open", "left open"),
        ("cpu:0", "cpu alone"),
    ],
)
def test_a_way_that_is_written_wrongly_is_refused(text, advice):
    with pytest.raises(HeaderError, match=advice):
        read_signature({"differs-from": text}, "--")


def test_arguments_are_split_as_a_shell_does():
    assert way_in("args:--name '模型 a' -x").arguments == ("--name", "模型 a", "-x")


def test_a_value_may_have_an_equals_sign():
    assert way_in("env:XLA_FLAGS=--fast=false").value == "--fast=false"


@pytest.mark.parametrize("way", ["env:HUB_TOKEN=k9Qz7Lm2xWv8", "args:--password k9Qz7Lm2xWv8"])
def test_a_secret_in_a_way_is_hidden_wherever_it_comes_up(way):
    secrets = Secrets(Overrides(signature=read_signature({"differs-from": way}, "--")))
    assert "k9Qz7Lm2xWv8" not in secrets.hide("out is k9Qz7Lm2xWv8")


@pytest.mark.parametrize(("error", "expected"), [(0.012, None), (0.06, Gravity.ADDED_UP), (0.4, Gravity.RESULT)])
def test_rounding_in_bfloat16_may_add_up_only_so_far(error, expected):
    assert gravity(tensor(noisy(ACTIVATIONS, error), "bfloat16"), tensor(ACTIVATIONS)) == expected


def test_one_wrong_item_is_not_lost_among_many():
    assert gravity(tensor([5.0, *ACTIVATIONS[1:]], "bfloat16"), tensor(ACTIVATIONS)) == Gravity.RESULT


def test_an_overflow_is_no_rounding():
    assert gravity(tensor([float("inf"), 1.0], "float16"), tensor([70000.0, 1.0])) == Gravity.RESULT


@pytest.mark.parametrize(("autocast", "expected"), [("bfloat16", None), (None, Gravity.RESULT)])
def test_a_float32_result_has_the_tolerance_of_what_it_was_computed_in(autocast, expected):
    assert gravity(tensor(noisy(ACTIVATIONS, 0.005)), tensor(ACTIVATIONS), autocast=autocast) == expected


def test_a_printed_loss_has_that_tolerance_too():
    assert gravity(printed("loss 2.3047\n"), printed("loss 2.3112\n"), autocast="bfloat16") is None


def test_a_compiler_must_keep_the_dtype():
    assert gravity(tensor([1.0], "float16"), tensor([1.0]), "eager") == Gravity.TYPE


@pytest.mark.parametrize(
    ("got", "expected", "way"),
    [
        (snapshot("torch.bfloat16"), snapshot("torch.float32"), FLOAT32),
        (snapshot("cuda:0"), snapshot("cpu"), "cpu"),
        (snapshot(argparse.Namespace(lr=0.1)), snapshot(argparse.Namespace(lr=0.5)), "args:--slow"),
        (snapshot(types.SimpleNamespace(fused=True)), snapshot(types.SimpleNamespace(fused=False)), "args:--plain"),
        (None, "1", "env:PLAIN=1"),
        (printed("attention: flash\n"), printed("attention: math\n"), "args:--attention=math"),
        (6, 6.0, "eager"),
        (Fields("Net", {"a": 1, "_built": True}), Fields("Net", {"a": 1, "_built": False}), "eager"),
    ],
)
def test_what_the_way_sets_is_no_difference(got, expected, way):
    assert gravity(got, expected, way) is None


def test_a_switch_of_the_scripts_own_is_no_difference():
    assert gravity(True, False, "args:--plain", is_from_package=False) is None


@pytest.mark.parametrize(("got", "expected"), [(7, 1), ("abc", "ABC")])
def test_a_result_counts_even_where_it_looks_like_the_ways_value(got, expected):
    assert gravity(got, expected, "env:PLAIN=1") == Gravity.RESULT


@pytest.mark.parametrize(("got", "expected"), [(1, 4), (False, True)])
def test_what_the_package_may_only_report_of_the_way_is_unclear(got, expected):
    assert gravity(got, expected, "env:OMP_NUM_THREADS=4") == Gravity.OF_THE_WAY


def test_a_weight_alone_is_unclear():
    def model(weight):
        return Fields("Linear", {"bias": Annotated(tensor([weight]), Fields("Tensor", {"grad": None}))})

    assert gravity(model(0.01), model(0.02), "eager") == Gravity.WEIGHT


@pytest.mark.parametrize(("got", "expected", "right"), [(3e-9, -1e-9, None), (0.3, 0.1, Gravity.RESULT)])
def test_a_gradient_counts_unless_it_should_be_zero(got, expected, right):
    def model(gradient):
        return Fields("Linear", {"bias": Annotated(tensor([1.0]), Fields("Tensor", {"grad": tensor([gradient])}))})

    assert gravity(model(got), model(expected), "eager") == right


def test_cpu_needs_a_run_that_used_a_card():
    assert why_no_comparison(way_in("cpu"), Measures())
    assert not why_no_comparison(way_in("cpu"), Measures(way_facts=(WayFact(Sighting.CARD_USED, "a card"),)))
