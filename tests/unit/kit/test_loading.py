"""Loading a part of a package whose __init__ files cannot run."""

import importlib
import sys
from importlib.machinery import PathFinder

import pytest

from reproof.kit.loading import load_alone, skip_inits

FILES = {
    "heavy/__init__.py": "import a_missing_framework",
    "heavy/models/__init__.py": "import a_missing_framework",
    "heavy/models/vae.py": "CHANNELS = 96",
    "heavy/models/broken.py": "raise KeyError('half way')",
    "heavy/models/wide.py": "from .vae import CHANNELS\nWIDTH = 4 * CHANNELS",
    "heavy/no_init/layer.py": "DEPTH = 2",
    "heavy_too/__init__.py": "RAN = True",
}


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield tmp_path
    for name in list(sys.modules):
        if name.startswith("heavy"):
            del sys.modules[name]


def test_a_file_loads_without_the_packages_above_it():
    assert load_alone("heavy.models.vae").CHANNELS == 96
    assert "heavy" not in sys.modules


def test_a_file_loads_from_a_folder_with_no_init():
    assert load_alone("heavy.no_init.layer").DEPTH == 2


def test_a_file_is_loaded_once():
    assert load_alone("heavy.models.vae") is load_alone("heavy.models.vae")


def test_a_file_that_fails_to_load_fails_every_time():
    for _ in range(2):
        with pytest.raises(KeyError, match="half way"):
            load_alone("heavy.models.broken")


@pytest.mark.parametrize(("name", "missing"), [("heavy.models.gan", "heavy.models.gan"), ("light.models", "light")])
def test_a_missing_module_raises_what_an_import_would(name, missing):
    with pytest.raises(ModuleNotFoundError, match=f"^No module named '{missing}'$"):
        load_alone(name)


@pytest.mark.parametrize(("name", "advice"), [("heavy", "inside a package"), ("heavy.models", "skip_inits")])
def test_a_package_is_refused_with_advice(name, advice):
    with pytest.raises(ValueError, match=advice):
        load_alone(name)


def test_with_inits_skipped_a_file_can_import_its_neighbours():
    skip_inits("heavy")
    assert importlib.import_module("heavy.models.wide").WIDTH == 384


def test_skipping_twice_does_no_harm():
    skip_inits("heavy")
    skip_inits("heavy")
    assert importlib.import_module("heavy.no_init.layer").DEPTH == 2


def test_a_package_with_a_longer_name_keeps_its_init():
    skip_inits("heavy")
    assert importlib.import_module("heavy_too").RAN


def test_inits_are_skipped_in_a_package_that_only_its_own_finder_knows(site):
    class EditableFinder:
        def find_spec(self, name, path=None, target=None):
            return PathFinder.find_spec(name, [str(site)]) if name == "heavy" else None

    sys.path.remove(str(site))
    sys.meta_path.append(EditableFinder())
    skip_inits("heavy")
    assert importlib.import_module("heavy.models.vae").CHANNELS == 96
