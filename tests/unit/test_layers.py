"""Imports point one way."""

import ast
import sys

import pytest

from tests.user import ROOT

SOURCE = ROOT / "src/reproof"
LAYERS = """
protocol guest kit errors progress repro verdict processes environments execution search commands plain_pytest cli
""".split()  # noqa: SIM905


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


@pytest.mark.parametrize("layer", [name for name in LAYERS if (SOURCE / name).is_dir()])
def test_a_layer_imports_only_those_below_it_and_no_framework(layer):
    names = {name for path in (SOURCE / layer).rglob("*.py") for name in imports(path)}
    assert {name.split(".")[1] for name in names if name.startswith("reproof.")} <= set(
        LAYERS[: LAYERS.index(layer) + 1]
    )
    assert layer == "kit" or not {name.split(".")[0] for name in names} & {"torch", "paddle", "numpy"}


def test_the_guest_needs_only_the_standard_library_and_the_test_tools():
    names = {name.split(".")[0] for path in (SOURCE / "guest").rglob("*.py") for name in imports(path)}
    assert names - sys.stdlib_module_names <= {"hypothesis", "pytest", "_pytest", "tomli", "reproof"}


def test_the_harness_knows_no_repro_by_name():
    source = "".join(path.read_text() for path in SOURCE.rglob("*.py"))
    assert not [path.stem for path in ROOT.glob("repros/*.py") if path.stem in source]
