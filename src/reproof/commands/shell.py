"""A shell, or one command, in a repro's environment. The user's files are the real ones, and the packages are not."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from reproof.environments.cache.copies import private_copy
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.execution.files import Access, Overlay, run_folder, view_of
from reproof.execution.launch import launch_for
from reproof.execution.running import environment_for
from reproof.execution.variables import for_one_repeat
from reproof.progress import Progress, quiet
from reproof.repro.environment import Environment
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.repro.values import HOST

_OF_THE_SESSION = (
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "USER", "LOGNAME", "SHELL", "EDITOR", "VISUAL", "PAGER"),
    *("TERM", "TERMINFO", "COLORTERM", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMPDIR", "TEMP", "TMP"),
)
# A start-up file may put another Python first on the path.
_WITHOUT_START_UP = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"], "tcsh": ["-f"], "csh": ["-f"]}


def shell(
    target: Target,
    command: Sequence[str] = (),
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    ready: Callable[[Environment], None] = lambda _: None,
) -> int:
    """The exit code of the command, which has our standard streams. `ready` is called just before it starts."""
    experiment, context = resolve(target, overrides), Context.default(progress)
    if experiment.platform != HOST and (command := command or ["python"])[0] != "python":
        raise UsageError(f"{command[0]}: with --platform {experiment.platform}, the command must be python")
    with contextlib.ExitStack() as stack:
        environment, enter = stack.enter_context(environment_for(experiment, context)), None
        scratch = stack.enter_context(run_folder())
        if not experiment.overrides.interpreter:
            environment, enter = stack.enter_context(_protected(environment, scratch, context))
        launch = launch_for(environment, experiment, context)
        variables = for_one_repeat(launch.variables, scratch, 0)
        variables |= {name: os.environ[name] for name in _OF_THE_SESSION if name in os.environ}
        variables |= {"VIRTUAL_ENV": str(environment.root)} if (environment.root / "pyvenv.cfg").exists() else {}
        variables |= {"REPROOF_CHECKOUT": launch.platform.inside(launch.checkout)} if launch.checkout else {}
        variables["REPROOF_ROOT"] = launch.platform.inside(experiment.repro.root)
        variables["REPROOF_PYTHON"] = sys.executable  # for a pytest in the shell, which asks the harness
        variables["PS1"] = "(reproof) $ "
        if experiment.platform != HOST:
            python, own = launch.platform.command(launch.python, variables, scratch, context)
            words, variables = [*map(str, python), *command[1:]], dict(own)
        else:
            name, *rest = command or _users_shell()
            if not (program := shutil.which(name, path=variables["PATH"])):
                raise UsageError(f"{name}: there is no such program in the environment; add its package with --with")
            words = [program, *rest]
        ready(environment)
        return _call(words, variables, enter)


@contextlib.contextmanager
def _protected(environment: Environment, scratch: Path, context: Context) -> Iterator[tuple[Environment, Any]]:
    """An environment that may be edited, and what a child calls to get it. Other runs share the original."""
    if enter := _overlay_on(environment.root.resolve(), scratch):
        yield environment, enter
        return
    with private_copy(environment, context.cache) as copy:
        for file in copy.root.rglob("*.py"):  # an editor would write through a hard link
            if not file.is_symlink():
                shutil.copy2(file, own := file.with_suffix(".py-own"))
                own.replace(file)
        yield copy.environment, None


def _overlay_on(root: Path, scratch: Path) -> Callable[[], None] | None:
    """None where the host has no overlays."""
    if sys.platform != "linux":
        return None
    from reproof.guest.confinement import kernel

    with contextlib.suppress(subprocess.SubprocessError), run_folder() as trial:
        if isinstance(view := view_of(Access(root, (root,)), trial), Overlay):
            subprocess.run(["/bin/sh", "-c", ""], preexec_fn=functools.partial(kernel.enter, view.plan(trial)))
            return functools.partial(kernel.enter, Overlay(view.access, scratch, []).plan(scratch))
    return None


def _users_shell() -> list[str]:
    program = os.environ.get("COMSPEC", "cmd") if HOST == "windows" else os.environ.get("SHELL") or "sh"
    return [program, *_WITHOUT_START_UP.get(Path(program).name, [])]


def _call(words: list[str], variables: dict[str, str], enter: Any) -> int:
    with subprocess.Popen(words, env=variables, preexec_fn=enter) as child, contextlib.ExitStack() as stack:
        with contextlib.suppress(ValueError):  # not the main thread
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))  # the child's
        stack.callback(child.kill)
        code = child.wait()
    return 128 - code if code < 0 else code
