"""Runs one repro as its job file says, and reports what happens."""

import atexit
import faulthandler
import os
import signal
import sys
import threading
from typing import Optional

from reproof.guest import report
from reproof.guest.kinds.signature import KINDS, Signature, hang_limit
from reproof.guest.runner import debugging, imports
from reproof.guest.watching import children, failures, loading, stdin, tasks, unfinished
from reproof.guest.watching.hooks import INSTALLED
from reproof.protocol import codec, events
from reproof.protocol.failure import GUEST
from reproof.protocol.job import JOB_FILE, REPORT_FILE, STACK_FILE, CampaignOrder, Job


def main() -> None:
    job = _read(sys.argv[1])
    _set_import_path(job)
    _control_files(job)
    loading.prepare(job)
    is_fork = job.serving is not None
    if job.serving:
        from reproof.guest.runner.serving import serve

        job = _read(serve(job, job.serving))
    report.open_report(os.path.join(job.folder, REPORT_FILE))
    report.send(events.Started("{}.{}.{}".format(*sys.version_info)))
    _watch(job)
    if not job.extras.debugger:
        stdin.watch()
    if job.extras.trace:
        from reproof.guest.watching.tracing import Tracer

        tracer = Tracer(job.extras.trace)
        _run(job)
        tracer.finish()
    else:
        _run(job)
    children.report_cuda()
    unfinished.report_processes()
    report.send(events.Finished())
    if is_fork:  # tearing a framework down takes longer than most tries
        threading._shutdown()  # type: ignore[attr-defined]
        _report_at_exit()
        os._exit(0)


def join() -> None:
    """In a new Python that the repro has started."""
    if not os.path.exists(os.environ[report.JOB_VARIABLE]):
        return
    job = _read(os.environ[report.JOB_VARIABLE])
    failures.muted = children.MUTED_VARIABLE in os.environ or job.extras.campaign is not None
    report.open_report(os.path.join(job.folder, REPORT_FILE), main=False)
    _control_files(job)
    loading.prepare(job)
    loading.take_over_the_script()
    _watch(job)
    atexit.register(children.report_cuda)
    atexit.register(_report_uncaught)


def _report_uncaught() -> None:
    """Python leaves an uncaught exception here, whoever has replaced sys.excepthook."""
    error = getattr(sys, "last_value", None)
    if isinstance(error, Exception) and "pytest" not in sys.modules:
        failures.fail(error)


def _report_at_exit() -> None:
    tasks.report_silent_ones()
    unfinished.report_the_rest(is_main=report.is_open())


def _read(path: str) -> Job:
    with open(path, encoding="utf-8") as file:
        return codec.read(file.read(), Job)


def _set_import_path(job: Job) -> None:
    """The repro's folders go last: a source tree beside it must not take the place of the pinned package."""
    usual = list(job.target.import_path or sys.path[1:])
    sys.path[:] = usual + [folder for folder in job.target.folders if folder not in usual and not job.target.suite]


def _control_files(job: Job) -> None:
    imports.keep_bytecode_for_installed_code()
    if job.target.suite:
        from reproof.guest.runner.project_code import prepare

        prepare(job, job.target.suite)
    elif job.code.installed is not None:
        imports.RightCode(job).install()
    if job.guard:
        from reproof.guest.confinement.guard import stand_guard

        stand_guard(job.guard)


def _watch(job: Job) -> None:
    signatures = [Signature.of(table) for table in job.signatures]
    atexit.register(_report_at_exit)  # first, so that it runs last
    if not failures.muted:
        _record_crashes(job, hang_limit(signatures))
    failures.watch(signatures, job.target.is_script)
    tasks.watch()
    unfinished.watch(job.folder)
    if not job.extras.campaign:
        loading.start_counting(job)
    for signature in signatures:
        signature.kind.watch(signature, job)
    if job.extras.measure_all:
        for kind in KINDS:
            kind.watch(None, job)
    debugging.prepare(job)
    children.follow(os.path.join(job.folder, JOB_FILE))
    if job.extras.track_files:
        from reproof.guest.watching.tracking import track_files

        track_files([*INSTALLED, os.path.dirname(os.path.dirname(GUEST)), *job.untracked])
    if job.extras.track_loads:
        from reproof.guest.watching.loads import report_loads

        report_loads([tree for tree in (job.code.application, job.code.checkout) if tree])


def _run(job: Job) -> None:
    with open(job.target.path, "rb") as file:
        source = file.read()
    try:
        plain = compile(source, job.target.path, "exec", dont_inherit=True)
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        report.send(events.CannotRun(f"Python {version} cannot compile the repro: {error}"))
        return
    if job.extras.campaign:
        sys.argv = [job.target.path, *job.target.arguments]
        _run_campaign(job.target.path, job.extras.campaign)
    elif job.target.is_script:
        from reproof.guest.runner.script import run_script

        run_script(job, source, plain)
    else:
        _run_module(job)


def _run_campaign(path: str, order: CampaignOrder) -> None:
    try:
        from reproof.guest.fuzzing.engine import run_campaign
    except ImportError as error:
        report.send(events.CannotRun(f"hypothesis cannot be imported in this environment: {error}"))
        return
    run_campaign(path, order)


def _run_module(job: Job) -> None:
    try:
        import pytest
    except ImportError as error:
        report.send(events.CannotRun(f"pytest cannot be imported in this environment: {error}"))
        return
    if not hasattr(pytest, "version_tuple"):
        version = getattr(pytest, "__version__", "of an unknown version")
        report.send(events.CannotRun(f"this environment has pytest {version}; install pytest 7 or later"))
        return
    if job.target.suite:
        from reproof.guest.runner.suite import run_suite

        run_suite(job, job.target.suite)
        return
    from reproof.guest.runner.recorder import run_tests

    run_tests(job)


def _record_crashes(job: Job, hang: Optional[float]) -> None:
    descriptor = os.open(os.path.join(job.folder, STACK_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.enable(descriptor)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if report.is_open():
            faulthandler.register(signal.SIGUSR2, descriptor)  # the harness asks where we are before it kills us
    elif hang:  # Windows has no signal to ask by, so we say it unasked, just after the harness has decided

        def restart_timer(event: object) -> None:
            if isinstance(event, (events.Began, events.Clock, events.Ended)):
                faulthandler.dump_traceback_later(hang + 0.5, file=descriptor)

        report.listeners.append(restart_timer)
