"""Which changes can be laid over another commit's build, and which commit a build says that it is from."""

from pathlib import Path

import pytest

from reproof.environments.cache.copies import Installed
from reproof.environments.checkout.built_from import built_from
from reproof.environments.checkout.python_only import BuiltCommit, NeedsCompiling, Overlay
from reproof.repro.environment import Environment
from tests.packages import commit, git

MODULES = ("lib/__init__.py", "lib/core.py", "lib/fast.py", "lib/kernels.py", "lib/listed.py", "libgen/ops.py")
SOURCES = dict.fromkeys([*MODULES, "lib/stamped.py", "lib/unshipped.py", "lib/table.json"], "old\n") | {
    "CMakeLists.txt": "add_custom_command(COMMAND python -m lib.kernels)\n",
    "meson.build": "py.install_sources([\n  'core.py', 'listed.py',\n])\n",
    "pyproject.toml": '[project]\nversion = "1.0"\ndependencies = [\n"dep",\n]\n',
}
BUILD = dict.fromkeys([*MODULES, "lib/table.json"], "old\r\n") | {"lib/stamped.py": "other", "lib/fast.abi3.so": ""}
SHA = "cf30153c4c131c8164ee7798e5022d810682e2cb"


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write(folder / "site", BUILD)
    return BuiltCommit(commit(folder / "tree", "built", SOURCES), folder / "tree", folder / "site", frozenset(BUILD))


def overlay_for(built, files):
    git(built.project, "checkout", "--detach", built.commit)
    return Overlay.between(built, commit(built.project, "change", files))


@pytest.mark.parametrize(
    "path", ["lib/core.py", "lib/listed.py", "lib/new.py", "lib/新 的/__init__.py", "lib/core.pyi"]
)
def test_a_module_is_laid_over(built, path):
    assert list(overlay_for(built, {path: "new\n"}).blobs) == [path]


@pytest.mark.parametrize("path", ["README.md", "docs/conf.py", "tests/data.bin", "lib/tests/test_it.py", ".mailmap"])
def test_what_no_build_reads_is_passed_over(built, path):
    assert overlay_for(built, {path: "new\n"}).blobs == {}


def test_a_new_version_number_is_passed_over(built):
    assert overlay_for(built, {"pyproject.toml": SOURCES["pyproject.toml"].replace("1.0", "1.1.dev0")}).blobs == {}


@pytest.mark.parametrize(
    "path",
    [
        *("csrc/op.cu", "tests/op.cpp", "lib/op.pyx", "ops.yaml", "CMakeLists.txt", "setup.py", "pyproject.toml"),
        *("tools/generate.py", "libgen/ops.py", "lib/kernels.py", "lib/unshipped.py"),  # they may write code
        *("lib/fast.py", "lib/stamped.py", "lib/table.json"),
    ],
)
def test_what_may_affect_the_binaries_is_refused(built, path):
    with pytest.raises(NeedsCompiling, match=Path(path).stem):
        overlay_for(built, {path: "new\n", "lib/core.py": "new\n"})


@pytest.mark.parametrize(
    ("path", "text", "version", "expected"),
    [
        ("version.py", f"__all__ = ['git_version']\ngit_version = '{SHA}'\nhip = None", "1.0", SHA),
        ("version/__init__.py", f"cinn_commit = 'abcdef12'\ncommit           = '{SHA}'", "1.0", SHA),
        ("version.py", f'git_revision: str = "{SHA}"', "1.0", SHA),
        ("_version.py", f'{{\n "full-revisionid": "{SHA}",\n}}', "1.0", SHA),
        ("_version.py", "__commit_id__ = commit_id = 'gcf30153c4'", "1.0", "cf30153c4"),
        ("_version.py", "", "1.1.dev3+gcf30153c4.d20250101", "cf30153c4"),
        ("version.py", "git_version = 'Unknown'", "1.0+cpu", None),
        ("version.py", f"commit = '{'0' * 40}'", "1.0", None),
        ("vendored/version.py", f"commit = '{SHA}'", "1.0", None),
    ],
)
def test_a_build_tells_its_commit(tmp_path, path, text, version, expected):
    record = {"lib-1.0.dist-info/RECORD": f"lib/{path},,\n", "lib-1.0.dist-info/METADATA": "Name: lib\n"}
    write(tmp_path / "lib/python3/site-packages", {f"lib/{path}": text} | record)
    origin = built_from(Installed(Environment(tmp_path / "bin/python", "3.11", {"lib": version})), "lib")
    assert (origin and origin.commit) == expected
