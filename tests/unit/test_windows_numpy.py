"""The simulated Windows integer, held against what NumPy 1.19.3 was measured to do on real Windows."""

import shutil

import pytest

from tests.user import ROOT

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
UNTOUCHED = ["np.array([1, 2.5])", "np.array([True])", "np.array([1], 'int64')", "np.arange(1.0)"]
MODULE = """
import sys
import numpy as np
import pytest

def outcome(expression, numpy):
    try:
        value = eval(expression, {{"np": numpy}})
    except OverflowError:
        return "OverflowError"
    return str(value.dtype), value.tolist()

@pytest.mark.bug
@pytest.mark.parametrize("expression, expected", {table!r})
def test_simulated(windows_integers, expression, expected):
    windows_integers(sys.modules[__name__])
    assert outcome(expression, np) == (expected or outcome(expression, sys.modules["numpy"]))

def test_undone():
    assert np is sys.modules["numpy"] and np.array([1]).dtype == "int64"
"""


@pytest.mark.parametrize(("numpy", "simulated"), [("1.19.3", True), ("1.26.4", True), ("2.0.2", False)])
def test_the_simulation_follows_numpys_version(online_user, numpy, simulated):
    shutil.copytree(ROOT / "fixtures", online_user.folder / "fixtures")
    shutil.copy(ROOT / "conftest.py", online_user.folder)
    table = [(expression, expected if simulated else None) for expression, expected in ON_WINDOWS.items()]
    body = MODULE.format(table=table + [(each, None) for each in UNTOUCHED])
    online_user.write("repros/integers.py", body)
    answer = online_user.run("integers", "--with", f"numpy=={numpy}")
    assert answer["verdict"] == "absent", answer["failure"]
    assert [test["status"] for test in answer["tests"]] == ["passed"] * (len(ON_WINDOWS) + len(UNTOUCHED) + 1)
    assert bool(answer["environment"]["simulated"]) == simulated
