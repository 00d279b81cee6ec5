"""The text that lets an exported file run without Reproof."""

import json
from collections.abc import Mapping, Sequence

GUEST = '''"""What the repro asks of the tool that it was written for."""

import contextlib


@contextlib.contextmanager
def simulating(what, shape_only=False):
    print("simulated:", what)
    yield


def requested_device():
    return "auto"


def requested_checkout():
    return None
'''
CHECKOUT_FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef checkout():\n    return None\n"

_RESTART = """\
if __name__ == "__main__" and "REPROOF_SEED" not in os.environ:  # these must be set before Python starts
    import subprocess

    os.environ.update({variables})
    again = [sys.executable, __file__, *(sys.argv[1:] or {arguments})]
"""
_HAND_OVER = """\
    sys.exit(subprocess.call(again)) if os.name == "nt" else os.execv(sys.executable, again)
"""
_WATCH = """\
    import re

    # The failure leaves the exit code at 0, so it is looked for in the output.
    ran = subprocess.run(again, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")
    print(ran.stdout, end="")
    sys.exit(ran.returncode or bool(re.search({shown}, ran.stdout)))
"""
_UNPACK = '''\
def _unpack():
    """Make the modules at the end of this file importable."""
    import atexit, pathlib, re, shutil, tempfile

    folder, text = tempfile.mkdtemp(), pathlib.Path(__file__).read_text(encoding="utf-8")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, lines in re.findall(r"(?m)^#> (.+)\\n((?:#\\|.*\\n)*)", text[text.rindex("\\n# The modules") :]):
        pathlib.Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(folder, name).write_text(re.sub(r"(?m)^#\\| ?", "", lines), encoding="utf-8")
    sys.path.append(folder)


_unpack()
'''
_PYTEST = """\
if __name__ == "__main__":  # tests marked "bug" assert the right behaviour, and the others are controls
    import pytest

    options = ["-c", os.devnull, "-o", "markers=bug", "-p", "no:cacheprovider", "--noconftest", "--tb=short", "-v"]
    options += ["--runxfail", "-s"]
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(pytest.main([os.path.basename(__file__), "--rootdir=.", "--import-mode=importlib", *options]))
"""


def restart(variables: Mapping[str, str], arguments: Sequence[str], shown: str | None) -> str:
    """Gives the script what it had under Reproof. `shown` is a regex for a failure that only shows in the output."""
    start = _RESTART.format(variables=repr(dict(variables)), arguments=repr(list(arguments)))
    return start + (_WATCH.format(shown=repr(shown)) if shown else _HAND_OVER)


def prelude(restarting: str, unpacks: bool, plugins: Sequence[str], is_script: bool) -> str:
    """What goes before the repro's own code."""
    parts = [restarting, *[_PYTEST] * (not is_script)]
    parts += [_UNPACK + f"pytest_plugins = {json.dumps(plugins)}\n" * bool(plugins)] * unpacks
    return "\n".join(["import os\nimport sys\n", *parts, ""])


def appendix(files: Mapping[str, str]) -> str:
    """The files as comments, in which any text is safe."""
    lines = ["", "", "# The modules that the code above imports."]
    for path, text in files.items():
        lines += ["", f"#> {path}", *(f"#| {line}" if line else "#|" for line in text.rstrip("\n").split("\n"))]
    return "\n".join(lines) + "\n" if files else ""
