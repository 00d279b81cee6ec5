"""A shell, or one command, in a repro's environment.

The user's files are the real ones, and the packages are not. An isolated repro's shell is isolated as its runs are.
"""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reproof.environments.cache.copies import private_copy
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.execution.confinement.folders import new_workspace, run_folder
from reproof.execution.confinement.layers import Layers, MountTable
from reproof.execution.launch import Launch, launch_for
from reproof.execution.running import environment_for
from reproof.execution.stage import Stage
from reproof.execution.variables import for_one_repeat
from reproof.processes.host import this_host
from reproof.processes.tree import ProcessTree
from reproof.progress import Progress, quiet
from reproof.protocol import codec
from reproof.protocol.suite import PROJECT_VARIABLE
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.repro.values import HOST

_OF_THE_TERMINAL = ("TERM", "COLORTERM")
_OF_THE_SESSION = (
    *_OF_THE_TERMINAL,
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "USER", "LOGNAME", "SHELL", "EDITOR", "VISUAL", "PAGER"),
    *("TERMINFO", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMPDIR", "TEMP", "TMP"),
)
# A start-up file may put another Python first on the path.
_WITHOUT_START_UP = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"], "tcsh": ["-f"], "csh": ["-f"]}

Preparation = Callable[[], None] | None  # what the child does before it starts the command


class _Command(NamedTuple):
    words: list[str]
    variables: Mapping[str, str]


def shell(
    target: Target,
    command: Sequence[str] = (),
    overrides: Overrides | None = None,
    *,
    progress: Progress = quiet,
    ready: Callable[[Environment], None] = lambda _: None,
) -> int:
    """The exit code of the command, which has our standard streams. `ready` is called just before it starts."""
    experiment = resolve(target, overrides)
    context = Context.default(progress)
    if experiment.platform != HOST and command and command[0] != "python":
        raise UsageError(f"{command[0]}: with --platform {experiment.platform}, the command must be python")
    if experiment.before and not experiment.isolated:
        context.announce(
            f"this shell has your real files, not those of {experiment.before.script.name}; see --isolated"
        )
        experiment = experiment.without_before()
    run = _run_isolated if experiment.isolated else _run_on_the_real_files
    with environment_for(experiment, context) as environment:
        code = run(environment, experiment, context, command, ready)
    return 128 - code if code < 0 else code


def _run_isolated(
    environment: Environment,
    experiment: Experiment,
    context: Context,
    words: Sequence[str],
    ready: Callable[[Environment], None],
) -> int:
    launch = launch_for(environment, experiment, context)
    with new_workspace() as workspace, Stage(launch, workspace, repeat=0) as stage:
        view = stage.view
        variables = stage.variables | _of_the_user(_OF_THE_TERMINAL)
        variables |= _of_the_shell(environment, launch.platform.inside(view.inside(experiment.repro.root)))
        variables = _with_the_project(variables, launch, lambda path: launch.platform.inside(view.inside(Path(path))))
        command = _command(words or ["sh"], variables, launch, workspace.scratch)
        ready(environment)
        folder = view.inside(experiment.folder)
        tree = ProcessTree(command.words, folder, command.variables, lambda _: None, view.confinement(), (0, 1, 2))
        with tree:
            tree.wait()
    return tree.returncode


def _run_on_the_real_files(
    environment: Environment,
    experiment: Experiment,
    context: Context,
    words: Sequence[str],
    ready: Callable[[Environment], None],
) -> int:
    with run_folder() as scratch, contextlib.ExitStack() as stack:
        prepare = None
        if not experiment.overrides.interpreter:
            environment, prepare = stack.enter_context(_editable(environment, scratch, context))
        launch = launch_for(environment, experiment, context)
        # Models go to the user's own cache, in their real HOME. What all runs share is not to be edited.
        variables = {name: value for name, value in launch.variables.items() if name not in launch.model_variables}
        variables = for_one_repeat(variables, scratch, scratch, 0) | _of_the_user(_OF_THE_SESSION)
        variables |= _of_the_shell(environment, launch.platform.inside(experiment.repro.root))
        variables["REPROOF_PYTHON"] = sys.executable  # for a pytest in the shell, which asks the harness
        if launch.checkout:
            variables["REPROOF_CHECKOUT"] = launch.platform.inside(launch.checkout)
        variables = _with_the_project(variables, launch, lambda path: launch.platform.inside(Path(path)))
        command = _command(words or _users_shell(), variables, launch, scratch)
        ready(environment)
        return _call(command, prepare)


def _of_the_user(names: Sequence[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _of_the_shell(environment: Environment, root: str) -> dict[str, str]:
    variables = {"REPROOF_ROOT": root, "PS1": "(reproof) $ "}
    if (environment.root / "pyvenv.cfg").exists():
        variables["VIRTUAL_ENV"] = str(environment.root)
    return variables


def _with_the_project(variables: dict[str, str], launch: Launch, inside: Callable[[str], str]) -> dict[str, str]:
    """For a project's test, the shell's Pythons import the project as the test does, and its scripts are there."""
    if launch.job.target.suite is None:
        return variables
    code = launch.job.target.suite.code.with_paths(inside)
    search_path = os.pathsep.join([variables["PATH"], *code.scripts])
    return variables | {PROJECT_VARIABLE: codec.write(code), "PATH": search_path}


def _command(words: Sequence[str], variables: dict[str, str], launch: Launch, scratch: Path) -> _Command:
    name, *arguments = words
    if launch.platform.name != HOST:
        python, platforms_variables = launch.platform.command(launch.python, variables, scratch, launch.context)
        return _Command([*map(str, python), *(arguments if name == "python" else [])], platforms_variables)
    program = shutil.which(name, path=variables["PATH"])
    if not program:
        raise UsageError(f"{name}: there is no such program in the environment; add its package with --with")
    return _Command([program, *arguments], variables)


@contextlib.contextmanager
def _editable(environment: Environment, scratch: Path, context: Context) -> Iterator[tuple[Environment, Preparation]]:
    """An environment whose changes no other run sees."""
    prepare = _layer_on(environment.root.resolve(), scratch)
    if prepare:
        yield environment, prepare
        return
    with private_copy(environment, context.cache) as copy:
        _break_hard_links(copy.root)
        yield copy.environment, None


def _break_hard_links(root: Path) -> None:
    """An editor would write through one, into uv's cache and the user's own environments.

    Compiled libraries are most of an environment's size, and installers replace them without writing into them.
    """
    for parent, _, names in os.walk(root):
        for file in (Path(parent, name) for name in names):
            is_compiled = not {".so", ".pyc", ".pyd", ".dll", ".dylib", ".a"}.isdisjoint(file.suffixes)
            if not is_compiled and not file.is_symlink():
                copy = file.with_name(f"{file.name}.copy")
                shutil.copy2(file, copy)
                copy.replace(file)


def _layer_on(root: Path, scratch: Path) -> Preparation:
    """None where the host has no overlays."""
    if not this_host().has_namespaces or not MountTable().can_cover(root):
        return None
    from reproof.guest.confinement import namespaces

    layers = Layers([root], scratch)
    try:
        subprocess.run(["/bin/sh", "-c", ""], preexec_fn=functools.partial(namespaces.cover, layers.for_one_process()))
    except subprocess.SubprocessError:
        return None
    return functools.partial(namespaces.cover, layers.for_one_process())


def _users_shell() -> list[str]:
    if HOST == "windows":
        return [os.environ.get("COMSPEC", "cmd")]
    program = os.environ.get("SHELL") or "sh"
    return [program, *_WITHOUT_START_UP.get(Path(program).name, [])]


def _call(command: _Command, prepare: Preparation) -> int:
    with subprocess.Popen(command.words, env=command.variables, preexec_fn=prepare) as child:
        try:
            with _leaving_ctrl_c_to_the_child():
                return child.wait()
        finally:
            child.kill()


@contextlib.contextmanager
def _leaving_ctrl_c_to_the_child() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ValueError):  # this is not the main thread
            previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, previous_handler)
        yield
