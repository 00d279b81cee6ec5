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
    os.execve(sys.executable, [sys.executable, __file__], {{**os.environ, **{variables}}})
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
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(pytest.main([os.path.basename(__file__), "--rootdir=.", "--import-mode=importlib", *options]))
"""


def prelude(variables: Mapping[str, str], unpacks: bool, plugins: Sequence[str], is_script: bool) -> str:
    """What goes before the repro's own code."""
    parts = [_RESTART.format(variables=repr(dict(variables)))] * bool(variables) + [_PYTEST] * (not is_script)
    parts += [_UNPACK + f"pytest_plugins = {json.dumps(plugins)}\n" * bool(plugins)] * unpacks
    return "\n".join(["import os\nimport sys\n", *parts, ""]) if parts else ""


def appendix(files: Mapping[str, str]) -> str:
    """The files as comments, in which any text is safe."""
    lines = ["", "", "# The modules that the code above imports."]
    for path, text in files.items():
        lines += ["", f"#> {path}", *(f"#| {line}" if line else "#|" for line in text.rstrip("\n").split("\n"))]
    return "\n".join(lines) + "\n" if files else ""
