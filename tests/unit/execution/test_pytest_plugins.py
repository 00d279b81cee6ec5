"""The pytest that runs a module, and which of the installed plugins it loads."""

import pytest

from tests.user import HERE

PLUGIN = """
import pytest
def pytest_configure(config):
    config.addinivalue_line("markers", "{name}_mark(n): of this plugin")
    pytest.loaded = [*getattr(pytest, "loaded", []), "{name}"]
@pytest.fixture(scope="session")
def {name}_fixture(): pass
"""
TEST = """import pytest
{}
@pytest.mark.bug
def test_it(request, {}):
    {}
    raise ValueError(sorted(set(vars(pytest).get("loaded", []))))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("above", "parameter", "inside", "header", "loaded"),
    [
        ("", "tmp_path", "request.config.cache.set('a/b', 1)", "", []),
        ("", "one_fixture", "", "", ["one"]),
        ("@pytest.mark.two_mark(1)\n@pytest.mark.own", "", "", "", ["two"]),
        ("", "", "request.getfixturevalue('two_fixture')", "", ["two"]),
        ("pytest_plugins = ['pytest_one']", "", "", "", ["one"]),
        ("", "", "", 'dependencies = ["Pytest_Two>=1"]', ["two"]),
    ],
)
def test_only_what_the_repro_needs_is_loaded(user, above, parameter, inside, header, loaded):
    for name in ("one", "two"):
        user.write(f"../site/pytest_{name}/__init__.py")
        user.write(f"../site/pytest_{name}/plugin.py", PLUGIN.format(name=name))
        user.write(f"../site/pytest_{name}-1.dist-info/METADATA", f"Name: pytest-{name}\nVersion: 1\n")
        user.write(f"../site/pytest_{name}-1.dist-info/entry_points.txt", f"[pytest11]\n{name} = pytest_{name}.plugin")
    header += f'\n[tool.reproof]\nvariables = {{PYTHONPATH = "{user.folder.with_name("site")}"}}'
    answer = user.run(user.write("bug.py", TEST.format(above, parameter, inside), header), *HERE[:2])
    assert answer["failure"]["message"] == str(loaded)


def test_an_old_pytest_is_named(user):
    user.write("../site/pytest.py", "__version__ = '6.2.5'")
    header = f'[tool.reproof]\nvariables = {{PYTHONPATH = "{user.folder.with_name("site")}"}}'
    answer = user.judge(TEST.format("", "", ""), header=header)
    assert answer["reason"] == "this environment has pytest 6.2.5; install pytest 7 or later"
