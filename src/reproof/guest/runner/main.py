"""Runs one repro as its job file says, and reports what happens."""

import ast
import atexit
import faulthandler
import json
import os
import signal
import sys
import threading
from typing import Any, Dict

from reproof.guest import report
from reproof.guest.kinds import KINDS
from reproof.guest.kinds.signature import Signature
from reproof.guest.runner import debugging, imports
from reproof.guest.watching import children, failures, marks
from reproof.guest.watching.hooks import INSTALLED


def main() -> None:
    job = _read(sys.argv[1])
    # Last on the path: a source tree beside the repro must not take the place of the pinned package.
    usual = job.get("path", sys.path[1:])
    sys.path[:] = usual + [folder for folder in job["folders"] if folder not in usual]
    _control_files(job)
    if job.get("serve"):
        from reproof.guest.runner.serving import serve

        job = serve(job)
    report.open_report(job["report"])
    report.send("fact", python="{}.{}.{}".format(*sys.version_info))
    _watch(job)
    if job.get("trace"):
        from reproof.guest.watching.tracing import Tracer
    tracer = Tracer(job["trace"]) if job.get("trace") else None
    _run(job)
    if tracer:
        tracer.finish()
    children.report_cuda()
    report.send("fact", finished=True)
    if job.get("forked"):  # tearing a framework down takes longer than most tries
        threading._shutdown()  # type: ignore[attr-defined]
        failures.report_uncollected()
        os._exit(0)


def join() -> None:
    """In a new Python that the repro has started."""
    import runpy

    if not os.path.exists(os.environ[report.JOB_VARIABLE]):
        return
    job = _read(os.environ[report.JOB_VARIABLE])
    failures.muted = children.MUTED_VARIABLE in os.environ or bool(job.get("fuzz"))
    report.open_report(job["report"], main=False)
    _control_files(job)
    _watch(job)
    atexit.register(children.report_cuda)
    # Python leaves an uncaught exception here, whoever has replaced sys.excepthook.
    atexit.register(lambda: failures.fail(_if_error(getattr(sys, "last_value", None))))

    def compile_marked(source: Any, path: str, *rest: Any, **options: Any) -> Any:
        if path == job["repro"]:
            source = ast.parse(source, path)
            marks.add_marks(source, job.get("reach", ()), is_script=True)
        return compile(source, path, *rest, **options)

    vars(runpy)["compile"] = compile_marked  # by which a spawned worker loads the script


def _if_error(error: Any) -> Any:
    return error if isinstance(error, Exception) and "pytest" not in sys.modules else None


def _read(path: str) -> Dict[str, Any]:
    with open(path, encoding="utf-8") as file:
        return dict(json.load(file), job=path)


def _control_files(job: Dict[str, Any]) -> None:
    imports.keep_bytecode_for_installed_code()
    if job.get("packages") is not None:
        imports.RightCode(job).install()
    if job.get("guard"):
        from reproof.guest.confinement.guard import stand_guard

        stand_guard(**job["guard"])


def _watch(job: Dict[str, Any]) -> None:
    if not failures.muted:
        _record_crashes(job)
    marks.provide()
    signatures = [Signature.of(each) for each in job.get("signatures", ())]
    failures.watch(signatures, job["script"])
    for signature in signatures:
        signature.kind.watch(signature, job)
    for kind in KINDS if job.get("measure") else ():
        kind.watch(None, job)
    debugging.prepare(job)
    children.follow(job["job"])
    if job.get("track"):
        from reproof.guest.watching.tracking import track_files

        track_files([*INSTALLED, os.path.dirname(os.path.dirname(report.PATH_ENTRY)), *job["untracked"]])
    if job.get("loads") is not None:
        from reproof.guest.watching.loads import report_loads

        report_loads(job["loads"])


def _run(job: Dict[str, Any]) -> None:
    with open(job["repro"], "rb") as file:
        source = file.read()
    try:
        compile(source, job["repro"], "exec", dont_inherit=True)
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        report.send("fact", untestable=f"Python {version} cannot compile the repro: {error}")
        return
    if job.get("fuzz"):
        try:
            from reproof.guest.fuzzing.engine import run_campaign
        except ImportError as error:
            report.send("fact", untestable=f"hypothesis cannot be imported in this environment: {error}")
            return
        run_campaign(job["repro"], job["fuzz"])
    elif job["script"]:
        from reproof.guest.runner.script import run_script

        run_script(job, source)
    else:
        try:
            import pytest
        except ImportError as error:
            report.send("fact", untestable=f"pytest cannot be imported in this environment: {error}")
            return
        if not hasattr(pytest, "version_tuple"):
            found = getattr(pytest, "__version__", "of an unknown version")
            report.send("fact", untestable=f"this environment has pytest {found}; install pytest 7 or later")
            return
        from reproof.guest.runner.recorder import run_tests

        run_tests(job)


def _record_crashes(job: Dict[str, Any]) -> None:
    descriptor, hang = os.open(job["stack"], os.O_WRONLY | os.O_CREAT | os.O_APPEND), job.get("hang")
    faulthandler.enable(descriptor)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if report.is_open():
            faulthandler.register(signal.SIGUSR2, descriptor)  # the harness asks where we are before it kills us
    elif hang:  # Windows has no signal to ask by, so we say it unasked, just after the harness has decided

        def restart_timer(event: str, _: Any) -> None:
            if event in ("begin", "clock", "end"):
                faulthandler.dump_traceback_later(hang + 0.5, file=descriptor)

        report.listeners.append(restart_timer)
