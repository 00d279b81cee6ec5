"""The text that lets an exported file run without Reproof."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reproof.commands.export.before_step import BeforeStep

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
_UNPACK = """\
def _unpack():
    # Writes out the files at the end of this one: a line after "#|" is text, and one after "#=" is base64.
    import base64, pathlib, re
{choosing_the_folder}    text = pathlib.Path(__file__).read_text(encoding="utf-8")
    for name, lines in re.findall(r"(?m)^#> (.+)\\n((?:#[|=].*\\n)*)", text[text.rindex("\\n# The files") :]):
        content = re.sub(r"(?m)^#[|=] ?", "", lines).encode()
        path = pathlib.Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.write_bytes(base64.b64decode(content) if lines.startswith("#=") else content)
    sys.path.append(folder)
    return folder


"""
_NEW_FOLDER = """\
    import atexit, shutil, tempfile

    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
"""
_SHARED_FOLDER = "\n    folder = _shared_folder()\n"
_AMONG_THE_DATA = """\
def _move_to(folder):
    # The code looks for its data in the current folder, or beside its own file.
    import shutil

    script = os.path.join(folder, {script})
    os.makedirs(os.path.dirname(script), exist_ok=True)
    shutil.copyfile(__file__, script)
    os.chdir(folder)
    os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"  # or pytest would refuse the new __file__
    return script


__file__ = _move_to(_unpack())
"""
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


@dataclass(frozen=True, kw_only=True)
class Prelude:
    """What goes before the repro's own code."""

    restart: str
    secrets: str  # the code that puts them back
    runs_pytest: bool
    has_files: bool
    plugins: Sequence[str]
    script_among_data: str | None  # where data is embedded: the script's own path among it
    before: BeforeStep | None = None

    def text(self) -> str:
        parts = ["import os\nimport sys\n", self.restart, self.secrets]
        if self.before:
            unpack = _UNPACK.format(choosing_the_folder=_SHARED_FOLDER)
            parts.append(f"\n{self.before.folder_code}{unpack}{self.before.running_code}")
        if self.runs_pytest:
            parts.append(_PYTEST)
        if self.has_files:
            parts.append(self.unpacking())
        return "\n".join(filter(None, parts)) + "\n"

    def unpacking(self) -> str:
        code = "" if self.before else _UNPACK.format(choosing_the_folder=_NEW_FOLDER)
        if self.script_among_data:
            code += _AMONG_THE_DATA.format(script=repr(self.script_among_data))
        else:
            code += "_unpack()\n"
        if self.plugins:
            code += f"pytest_plugins = {json.dumps(self.plugins)}\n"
        return code


def appendix(files: Mapping[str, bytes]) -> str:
    """The files as comments, in which any text is safe."""
    if not files:
        return ""
    lines = ["", "", "# The files that the code above needs."]
    for name, content in files.items():
        lines += ["", f"#> {name}", *_as_comments(content)]
    return "\n".join(lines) + "\n"


def _as_comments(content: bytes) -> list[str]:
    """Text stays readable where comments can give it back byte for byte."""
    text = content.decode(errors="replace")
    is_plain_text = text.endswith("\n") and not re.search("[\x00-\x08\x0b-\x1f\ufffd]", text)
    if is_plain_text:
        return [f"#| {line}" if line else "#|" for line in text[:-1].split("\n")]
    encoded = base64.b64encode(content).decode()
    return [f"#= {encoded[start : start + 100]}" for start in range(0, len(encoded), 100)]
