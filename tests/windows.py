"""Reproof installed in a Windows Python, under Wine. Python and the wheels come as they do for `--platform windows`."""

import contextlib
import shutil
import subprocess
from dataclasses import dataclass, field

from reproof.environments.context import Context
from reproof.environments.install.uv import run_uv
from reproof.environments.python.interpreters import candidates, obtain
from reproof.environments.python.platforms.wine import Wine
from tests.user import ROOT, User

# uv.exe asks this library for random bytes, and Wine 8 lacks it.
RANDOM_BYTES = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
inside = Wine().inside


@dataclass
class WindowsUser(User):
    python: list = field(default_factory=list)  # the command that starts it

    def start(self, *words, module="reproof", **options):
        # Windows's Python does not start with a file as one of its streams.
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        program = ["-m", module] if module else []
        command = [*self.python, *program, *map(str, words)]
        return subprocess.Popen(command, env=self.variables, **({"cwd": self.folder} | pipes | options))


@contextlib.contextmanager
def windows_machine(folder):
    """Gives the command that starts its Python, and the variables for it."""
    wine = Wine()
    context = Context.default()
    root = folder / "Program Files/Python"
    base, version = obtain(candidates("==3.11.*", context.cache, wine.conda_subdir)[0], context)
    _, destination = wine.create(base, version, root, context)
    # Other tests make room in the shared cache meanwhile, and this install has no claim on its wheels.
    run_uv(["pip", "install", "--no-cache", *destination, ROOT], context)
    (folder / "random.def").write_text(RANDOM_BYTES)
    link = ["ld", "-m", "i386pep", "--dll", "--entry=0", "-o", root / "bcryptprimitives.dll", folder / "random.def"]
    subprocess.run(link, check=True)

    own = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
    python, variables = wine.command(wine.python_in(root), own, folder, context)
    variables = {name: value for name, value in variables.items() if name != "PYTHONPATH"}
    server = shutil.which("wineserver")
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([server, "--persistent=120"], env=variables, check=True, **silent)
    try:
        # Wine's services keep the first command's output open, so nobody could read a pipe to its end.
        subprocess.run([*python[:-1], "cmd", "/c", "exit"], env=variables, check=True, **silent)
        yield python, variables
    finally:
        subprocess.run([server, "--kill"], env=variables, check=False)  # that of this prefix alone
        subprocess.run([server, "--wait"], env=variables, check=False)
