"""What ships: the wheel and the workflow."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.user import ROOT


@pytest.mark.index
def test_a_built_wheel_brings_its_corpus(online_user):
    uv, folder = [sys.executable, "-m", "uv", "-q"], online_user.folder
    subprocess.run([*uv, "build", "--no-config", "--python", sys.executable, "-o", folder, ROOT], check=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    online_user.variables["PYTHONPATH"] = str(folder / "site")
    paths = [each["path"] for each in online_user("list", "--json").documents]
    assert paths == [
        str(folder / "site/reproof/corpus" / path.relative_to(ROOT)) for path in sorted(ROOT.glob("repros/*.py"))
    ]
    assert online_user("lock", "--check", *paths).code == 0
    assert all((folder / "site/reproof/corpus" / name).exists() for name in ("conftest.py", "fixtures/dl_sym.c"))


@pytest.mark.index
def test_the_wheel_has_the_pages_template(tmp_path):
    build = [sys.executable, "-m", "uv", "-q", "build", "--wheel", "--no-config", "--python", sys.executable]
    subprocess.run([*build, "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {f"reproof/cli/matrix/page.{kind}" for kind in ("html", "css", "js")} <= set(wheel.namelist())


@pytest.mark.actionlint
def test_the_nightly_workflow_is_valid():
    checked = subprocess.run(["actionlint", ROOT / ".github/workflows/nightly.yml"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
