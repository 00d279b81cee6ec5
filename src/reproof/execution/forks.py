"""Starts a guest that does the imports once, and whose forked copies each stand in for a new process."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from reproof.execution.confinement.folders import new_workspace
from reproof.execution.confinement.isolated_view import IsolatedView
from reproof.execution.confinement.view import KEEPERS_RECORD
from reproof.execution.forking import GATE, ForkFailed, Forks
from reproof.execution.launch import Launch
from reproof.execution.log import Log
from reproof.execution.process import start, write_job
from reproof.execution.stage import Stage
from reproof.guest.report import PATH_ENTRY
from reproof.processes.tree import KernelRefused
from reproof.protocol.confinement import Confinement, Serving


@contextlib.contextmanager
def forks_after(opening: str, launch: Launch, log: Log) -> Iterator[Forks]:
    with new_workspace() as workspace, Stage(launch, workspace, repeat=0) as stage, contextlib.ExitStack() as stack:
        view = stage.view
        folder = workspace.scratch / "server"
        working_directory = view.inside(launch.access.folder)
        confinement = view.confinement()
        mounts = confinement.mounts if confinement and view.layers.folders else None
        serving = Serving(opening, str(folder / "orders"), str(folder / "answers"), str(working_directory), mounts)
        job_file = write_job(stage, launch.job._replace(serving=serving), folder)
        orders = stack.enter_context(_named_pipe(serving.orders))
        answers = stack.enter_context(_named_pipe(serving.answers))
        if confinement:
            confinement = _for_serving(confinement, serving, workspace.control / GATE)
        try:
            server = stack.enter_context(start(stage, [Path(PATH_ENTRY), job_file], confinement, folder, log))
        except KernelRefused:
            raise ForkFailed from None
        forks = Forks(server, workspace, working_directory, orders, answers)
        forks.record = workspace.control / KEEPERS_RECORD
        forks.wait_for_the_imports()
        forks.restore_before_each_copy(workspace.scratch, {folder, *folder.iterdir()})
        if isinstance(view, IsolatedView) and view.root:
            forks.restore_before_each_copy(view.root, set(view.root.rglob("*")))
        yield forks


def _for_serving(confinement: Confinement, serving: Serving, gate: Path) -> Confinement:
    """Each copy needs new layers, which only the guest itself can mount."""
    if serving.mounts:
        confinement = confinement._replace(mounts=None, mounts_by_itself=True)
    return confinement._replace(closed_while=str(gate))


@contextlib.contextmanager
def _named_pipe(path: str) -> Iterator[int]:
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
