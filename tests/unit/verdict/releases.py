"""A package whose "release" is chosen by the repeat's seed, so that one command runs each side."""

import contextlib
import os
import sys
from dataclasses import replace
from unittest import mock

import reproof
from reproof.execution.running import judged_again

LIB = """
import os, traceback
RELEASE = ["bad", "fixed", "slow path"][int(os.environ["REPROOF_SEED"])]
FAST = RELEASE != "slow path"  # which still has the bug
def f(x=3):
    if x == 3 and RELEASE != "fixed":
        raise ValueError("boom")
    return x
def careful():
    try:
        f()
    except ValueError:
        pass
def reporting():
    try:
        return f()
    except Exception:
        text = traceback.format_exc()
    raise RuntimeError("Caught ValueError in a worker.\\nOriginal " + text)
def fit(step):
    if FAST:
        step()
"""
BOOM = ("--package", "lib", "--raises", "ValueError", "--match", "boom")
PYTHON = os.environ.get("REPROOF_TEST_PYTHON", sys.executable)  # to try the guest on another


def run(user, body, releases=3, signature=reproof.Signature("ValueError", "boom")):
    overrides = reproof.Overrides(interpreter=PYTHON, package="lib", signature=signature, repeat=releases)
    path = user.write("bug.py", f"import lib\n{body}\n")
    with contextlib.chdir(user.folder), mock.patch.dict(os.environ, user.variables, clear=True):
        return reproof.run(path, overrides)


def alone(result):
    """The verdict on each release, with no failing side to go by."""
    return list(result.repeats)


def compared(result):
    """The verdict on each release, held against the first."""
    return list(judged_again(result, replace(result.criteria, evidence=result.evidence)).repeats)
