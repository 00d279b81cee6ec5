"""The simulated Windows integer, held against what NumPy 1.19.3 was measured to do on real Windows."""

import pytest

pytestmark = pytest.mark.index
BIG = 2**31
ON_WINDOWS = {
    "np.array([1])": ("int32", [1]),
    "np.array([2**31-1])": ("int32", [BIG - 1]),
    "np.array([2**31])": ("int64", [BIG]),
    "np.array([-2**31])": ("int32", [-BIG]),
    "np.array([1,2**31])": ("int64", [1, BIG]),
    "np.array([np.int64(1)])": ("int64", [1]),
    "np.array([2**31],dtype=int)": "OverflowError",
    "np.array([1],dtype=int)": ("int32", [1]),
    "np.arange(1)": ("int32", [0]),
    "np.arange(2**31,2**31+1)": ("int64", [BIG]),
    "np.zeros(1,int)": ("int32", [0]),
    "np.array([2**31-1])+1": ("int32", [-BIG]),
    "np.array([1.]).astype(int)": ("int32", [1]),
    "np.array([2**31+5]).astype(int)": ("int32", [5 - BIG]),
    "np.array([2**31+5]).astype('int')": ("int32", [5 - BIG]),
    "np.array(['2147483653']).astype(int)": "OverflowError",
    "np.array([2**31-1,1]).sum()": ("int32", -BIG),
    "np.stack([np.array([1]),np.array([2**31])])": ("int64", [[1], [BIG]]),
    "np.array([1]).argmax()": ("int64", 0),
}
# These only spell one of the measured expressions in another way.
RESPELLED = {
    "np.fromiter([1], int, 1)": ("int32", [1]),
    "np.asarray([1], int, 'C')": ("int32", [1]),
}
UNTOUCHED = ["np.array([1, 2.5])", "np.array([True])", "np.array([1], 'int64')", "np.arange(1.0)"]
# An expected value of None stands for what the real NumPy gives.
REPRO = """
import json
import sys

import numpy as np
import pytest

from reproof.kit.integers import windows_integers_in

def outcome(expression, numpy):
    try:
        value = eval(expression, {{"np": numpy}})
    except OverflowError:
        return "OverflowError"
    return str(value.dtype), value.tolist()

@pytest.mark.bug
@pytest.mark.parametrize("expression, expected", {table!r})
def test_simulated(expression, expected):
    with windows_integers_in(sys.modules[__name__]):
        simulated = outcome(expression, np)
    assert simulated == (expected or outcome(expression, np))

def test_an_error_in_the_block_ends_the_simulation():
    with pytest.raises(KeyError), windows_integers_in(sys.modules[__name__]):
        raise KeyError
    assert np is sys.modules["numpy"]

def test_a_module_without_numpy_is_refused():
    with pytest.raises(ValueError, match="json has no name for NumPy"), windows_integers_in(json):
        pass
"""
CONTROLS = 2


def run_table(user, numpy_version, expected_values):
    table = [*expected_values.items(), *dict.fromkeys(UNTOUCHED).items()]
    repro = user.write("integers.py", REPRO.format(table=table))
    answer = user.run(repro, "--with", f"numpy=={numpy_version}")
    statuses = [test["status"] for test in answer["tests"]]
    assert statuses == ["passed"] * (len(table) + CONTROLS), answer["failure"]
    return answer


@pytest.mark.parametrize("numpy_version", ["1.19.3", "1.26.4"])
def test_numpy_1_behaves_as_on_windows(online_user, numpy_version):
    answer = run_table(online_user, numpy_version, ON_WINDOWS | RESPELLED)
    assert answer["environment"]["simulated"] == ["the 32-bit default integer of NumPy 1.x on Windows"]


def test_numpy_2_is_left_alone(online_user):
    answer = run_table(online_user, "2.0.2", dict.fromkeys(ON_WINDOWS))
    assert answer["environment"]["simulated"] == []


LINUX_CONTROL = """
import sys

import numpy as np

from reproof.kit.integers import linux_integers_in

with linux_integers_in(sys.modules[__name__]):
    array = {expression}
raise ValueError(array.dtype)
"""


@pytest.mark.wine
@pytest.mark.parametrize(
    ("expression", "dtype", "is_simulated"),
    [("np.array([[1], [2]])", "int64", True), ("np.array([1], 'int32')", "int32", False)],
)
def test_linuxs_integer_is_simulated_on_windows_only_without_a_dtype(online_user, expression, dtype, is_simulated):
    repro = online_user.write("control.py", LINUX_CONTROL.format(expression=expression))
    answer = online_user.run(repro, "--with=numpy==1.26.4", "--python=3.11", "--platform=windows")
    assert answer["failure"]["message"] == dtype
    assert bool(answer["environment"]["simulated"]) == is_simulated
