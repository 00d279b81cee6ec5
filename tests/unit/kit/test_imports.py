"""The kit loads in any repro, and `reproof export` can copy it."""

import ast

import pytest

import reproof.guest
from tests.user import ROOT

MODULES = sorted((ROOT / "src/reproof/kit").glob("*.py"))
GUEST_NAMES = {f"reproof.guest.{name}" for name in reproof.guest.__all__}


def imported_names(path):
    """The dotted name of all that the module imports. It must parse as Python 3.7."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 7))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            names.update(f"{source}.{alias.name}" for alias in node.names)
    return names


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_a_module_imports_only_what_an_export_can_bring_along(path):
    allowed = set(GUEST_NAMES)
    if path.stem == "strategies":  # only a campaign imports it, and an export leaves campaigns out
        allowed.add("reproof.guest.fuzzing.made")
    local_names = {name for name in imported_names(path) if name.startswith((".", "reproof", "fixtures"))}
    outside_the_kit = {name for name in local_names if not name.startswith("reproof.kit.")}
    assert outside_the_kit <= allowed


def test_a_repro_imports_the_kit_where_reproof_is_not_installed(user):
    user.write("bug.py", "from reproof.kit.loading import load_alone\nload_alone('json.scanner').make_scanner(None)")
    answer = user.run("bug.py", "--raises", "AttributeError")
    assert answer["verdict"] == "reproduced", answer
