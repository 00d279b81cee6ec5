# /// script
# requires-python = "==3.12.*"
# dependencies = ["paddlepaddle==3.2.0"]  # and no setuptools, as in a new virtual environment of Python 3.12
#
# [tool.reproof]
# issue = "https://github.com/PaddlePaddle/Paddle/issues/71650"
# package = "paddlepaddle"
#
# [[tool.reproof.signature]]
# raises = "ModuleNotFoundError"
# match = "No module named 'setuptools'"
# where = 'paddle/utils/cpp_extension/'
# ///
"""Paddle installs into a new Python 3.12 environment, and does not import.

Symptom: `import paddle` raises `No module named 'setuptools'`.
Cause: Paddle always imports its helper for C++ extensions, which imports setuptools, and its metadata does not ask for
it. Up to Python 3.11, `venv` put setuptools into every environment.
Fix: Paddle 3.3.0 declares it for Python 3.12 and up. Workaround: install setuptools.
"""

import importlib.util

import pytest


def test_paddle_is_installed():
    assert importlib.util.find_spec("paddle")


@pytest.mark.bug
def test_paddle_imports():
    import paddle

    assert paddle.ones([3]).sum().item() == 3
