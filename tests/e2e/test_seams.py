"""A new kind of signature is one file, and so is a new axis."""

import contextlib
import shutil
from dataclasses import replace

import pytest

from reproof import Overrides
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.repro.environment import Dating
from reproof.repro.experiment import resolve
from reproof.search.axis import Axis
from reproof.search.bisecting import bisect_along
from reproof.search.prober import Prober
from tests.user import HERE, ROOT

IMPORTS = """
import atexit, sys
from reproof.guest.kinds.keys import read_text
from reproof.guest.kinds.kind import Key, Kind

class Imports(Kind):
    keys = (Key("imports-too", "MODULE", "this module gets imported", read_text),)

    def watch(self, signature, job):
        from reproof.guest.watching.failures import notice
        atexit.register(lambda: signature.imports_too in sys.modules and notice(self.name, "imported it"))
"""


@pytest.mark.slow
def test_a_kind_is_a_flag_a_header_key_and_a_verdict(user):
    shutil.copytree(ROOT / "src", user.outside / "src")
    kinds = user.outside / "src/reproof/guest/kinds"
    (kinds / "imports.py").write_text(IMPORTS)
    listing = (kinds / "signature.py").read_text()
    listing = listing.replace("import re\n", "import re\nfrom reproof.guest.kinds.imports import Imports\n")
    listing = listing.replace("    Leak(),\n", "    Leak(),\n    Imports(),\n")
    listing = listing.replace("    grows:", "    imports_too: Optional[str] = None\n    grows:")
    (kinds / "signature.py").write_text(listing)
    user.variables["PYTHONPATH"] = str(user.outside / "src")
    header = '[[tool.reproof.signature]]\nimports-too = "wave"'
    assert user.judge("import wave", header=header)["verdict"] == "reproduced"
    assert "bug: absent" in user("run", "bug.py", *HERE, "--imports-too", "curses").out


class Days(Axis):
    unit = "day"

    def __init__(self, spec, context):
        self.points = ["2020-01-01", "2020-01-02", "2020-01-03"]
        self.spec = spec
        self.context = context

    def recipe(self, point, conditions):
        return contextlib.nullcontext(
            Recipe(replace(self.spec, dating=Dating(until=f"{point}T23:00:00Z")), self.context)
        )


@pytest.mark.slow
def test_an_axis_gets_learning_and_the_search(user, index, monkeypatch):
    index.add("lib", "1.0", day="2020-01-01")
    index.add("lib", "2.0", "int('x')", day="2020-01-03")
    monkeypatch.setattr("os.environ", user.variables)
    experiment = resolve(user.write("bug.py", "import lib", 'dependencies = ["lib"]'), Overrides(repeat=1))
    context = Context.default()
    result = bisect_along(Days(experiment.spec, context), Prober(experiment, context))
    assert result.learned.raises == "ValueError"
    assert result.windows[0].first_bad == "2020-01-03"
