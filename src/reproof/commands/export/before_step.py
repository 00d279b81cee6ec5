"""Makes one exported file hold both steps: the script that saves, and the repro that loads."""

from dataclasses import dataclass
from typing import Any, Self

from reproof.errors import UsageError
from reproof.execution.saving import Saving
from reproof.repro.before import ITSELF
from reproof.repro.requirements import minor_of, name_of, public, retarget, url_of

_SHARED_FOLDER = """\
def _shared_folder():
    # Both steps work in one temporary folder. The first runs this file again, under the releases that save.
    import atexit, shutil, subprocess, tempfile

    if "REPROOF_BEFORE" not in os.environ:
        tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, tempfile.tempdir, ignore_errors=True)
        command = [os.environ.get("UV", "uv"), "run", "--no-project", "--isolated", "--python", {python}]
        for requirement in {requirements}:
            command += ["--with", requirement]
        if subprocess.call([*command, "python", __file__], env=dict(os.environ, REPROOF_BEFORE="running")):
            sys.exit("saving failed, so the bug was not tried. For an index of your own, set UV_DEFAULT_INDEX")
        os.environ["REPROOF_BEFORE"] = "done"
    return os.path.join(tempfile.gettempdir(), "both-steps")


"""
_FIRST_STEP = """\
if os.environ.get("REPROOF_BEFORE") == "running":
    import runpy

    os.chdir(_unpack())
    sys.argv = [os.path.abspath({script}), *{arguments}]
    runpy.run_path(sys.argv[0], run_name="__main__")
    sys.exit()
"""


@dataclass(frozen=True)
class BeforeStep:
    script: str  # its name among the embedded files
    arguments: tuple[str, ...]
    python: str
    has_the_repros_python: bool
    pins: tuple[str, ...]  # of every package, so that the same files are saved on another day

    @classmethod
    def of(cls, saving: Saving, script: str, repros_python: str) -> Self:
        spec = saving.saver.spec
        from_urls = [name_of(requirement) for requirement in spec.requirements if url_of(requirement)]
        if from_urls:
            raise UsageError(f"export: {from_urls[0]} is a file or a URL, which others cannot get; pin a release")
        if spec.no_deps:
            raise UsageError(f"export: `uv run` cannot leave out the dependencies of {spec.no_deps[0]} for {script}")
        versions = saving.environment.packages
        names = sorted(versions, key=lambda name: (name != saving.saver.package, name))
        pins = tuple(retarget(spec.requirements, name, f"=={public(versions[name])}") for name in names)
        python = minor_of(saving.environment.python)
        return cls(script, saving.saver.arguments, python, python == minor_of(repros_python), pins)

    @property
    def header_keys(self) -> dict[str, Any]:
        return {"before": ITSELF, "before-with": [*self.pins, f"python=={self.python}"]}

    @property
    def folder_code(self) -> str:
        python = "sys.executable" if self.has_the_repros_python else repr(self.python)
        return _SHARED_FOLDER.format(python=python, requirements=repr(list(self.pins)))

    @property
    def running_code(self) -> str:
        return _FIRST_STEP.format(script=repr(self.script), arguments=repr(list(self.arguments)))
