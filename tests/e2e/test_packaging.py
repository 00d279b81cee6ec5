"""What ships: the wheel and the workflow."""

import shutil
import subprocess
import sys

import pytest

from tests.user import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel. uv builds it from the source distribution, so a file that either lacks is missing here."""
    folder = tmp_path_factory.mktemp("build")
    build = [sys.executable, "-m", "uv", "-q", "build", "--no-config", "--python", sys.executable]
    subprocess.run([*build, "-o", folder, ROOT], check=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    return folder / "site"


@pytest.mark.index
def test_the_wheel_lists_its_own_repros_and_has_their_locks(online_user, site):
    online_user.variables["PYTHONPATH"] = str(site)
    listed = [repro["path"] for repro in online_user("list", "--json").documents]
    shipped = [str(site / "reproof/corpus/repros" / path.name) for path in sorted(ROOT.glob("repros/[!_]*.py"))]
    assert listed == shipped
    assert online_user("lock", "--check", *listed).code == 0


@pytest.mark.index
@pytest.mark.parametrize(
    ("source_folder", "pattern", "wheel_folder"),
    [
        (".", "conftest.py", "reproof/corpus"),
        (".", "fixtures/**/*.py", "reproof/corpus"),
        (".", "fixtures/*.c", "reproof/corpus"),
        ("src", "reproof/kit/*.py", "."),
        ("src", "reproof/cli/matrix/page.*", "."),
        ("src", "reproof/commands/SKILL.md", "."),
        (".", "repros/_*.py", "reproof/corpus"),
    ],
)
def test_the_wheel_has_the_files_that_the_harness_never_imports(site, source_folder, pattern, wheel_folder):
    def matches_in(folder):
        return {path.relative_to(folder) for path in folder.glob(pattern)}

    assert matches_in(ROOT / source_folder)
    assert matches_in(site / wheel_folder) == matches_in(ROOT / source_folder)


@pytest.mark.actionlint
def test_the_nightly_workflow_is_valid():
    checked = subprocess.run(["actionlint", ROOT / ".github/workflows/nightly.yml"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
