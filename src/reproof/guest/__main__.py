"""`python -m reproof.guest JOB`: run one repro as the job file says, and report what happens."""

import ast
import faulthandler
import importlib.machinery
import json
import os
import signal
import site
import sys
import threading
from typing import Any, Dict, Optional, Tuple

from . import cuda, report
from .raised import describe


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    # Last on the path: a source tree beside the repro must not take the place of the pinned package.
    usual = job.get("path", sys.path[1:])
    sys.path[:] = usual + [folder for folder in job["folders"] if folder not in usual]
    _keep_bytecode_for_installed_code()
    if job.get("serve"):
        from .serving import serve

        job = serve(job["serve"])
    report.open_report(job["report"])
    report.send("started", python="{}.{}.{}".format(*sys.version_info))
    _record_crashes(job["stack"], job.get("hang"))
    _record_failing_threads()
    if job.get("track") or job.get("trace"):
        from . import tracking
    if job.get("track"):
        own = filter(None, [os.path.dirname(__file__), os.environ.get("REPROOF_CHECKOUT")])  # each has its own mark
        tracking.track_files([*_installed(), os.path.dirname(job["scratch"]), *own])
    tracer = tracking.Tracer(job["trace"]) if job.get("trace") else None
    _run(job)
    if tracer:
        tracer.finish()
    report.send("finished", card=None if report.requested_device() == "cpu" else cuda.card_in_use())
    if job.get("forked"):  # tearing a framework down takes longer than most tries
        threading._shutdown()  # type: ignore[attr-defined]
        os._exit(0)


def _run(job: Dict[str, Any]) -> None:
    with open(job["repro"], "rb") as file:
        source = file.read()
    try:
        module = ast.parse(source, job["repro"])
        compile(module, job["repro"], "exec", dont_inherit=True)
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        report.send("untestable", reason=f"Python {version} cannot compile the repro: {error}")
        return
    if job.get("fuzz"):
        try:
            from .fuzzing.engine import run_campaign
        except ImportError as error:
            report.send("untestable", reason=f"hypothesis cannot be imported in this environment: {error}")
            return
        run_campaign(job["repro"], job["fuzz"])
        return
    if job["script"]:
        from .script import run_script

        run_script(job["repro"], module, job.get("values", False))
        return
    try:
        from .recorder import run_tests
    except ImportError as error:
        report.send("untestable", reason=f"pytest cannot be imported in this environment: {error}")
        return
    run_tests(job)


def _installed() -> Tuple[str, ...]:
    folders = (sys.prefix, os.path.dirname(os.__file__), site.getusersitepackages())
    return tuple(os.path.normcase(os.path.join(folder, "")) for folder in folders)


def _keep_bytecode_for_installed_code() -> None:
    """Frameworks import three times as fast from bytecode. The user's own files get none: we must not write to
    their folders, and bytecode hides an edit that keeps a file's size and second."""
    installed = _installed()
    loader: Any = importlib.machinery.SourceFileLoader
    load = loader.get_code

    def get_code(self: Any, fullname: str) -> Any:
        sys.dont_write_bytecode = not os.path.normcase(self.path).startswith(installed)
        try:
            return load(self, fullname)
        finally:
            sys.dont_write_bytecode = True

    loader.get_code = get_code
    sys.dont_write_bytecode = True


def _record_crashes(path: str, hang: Optional[float]) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.enable(descriptor)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.register(signal.SIGUSR2, descriptor)  # the harness asks where we are before it kills us
    elif hang:  # Windows has no signal to ask by, so we say it unasked, just after the harness has decided

        def restart_timer(event: str) -> None:
            if event in ("begin", "clock", "end"):
                faulthandler.dump_traceback_later(hang + 0.5, file=descriptor)

        report.listeners.append(restart_timer)


def _record_failing_threads() -> None:
    """An exception in a thread leaves the exit code at 0, and may well be the bug."""
    thread: Any = threading.Thread
    start = thread.start

    def start_recorded(self: Any) -> None:
        run = self.run

        def run_recorded() -> None:
            try:
                run()
            except Exception as error:
                report.send("failed", chain=describe(error))
                raise

        self.run = run_recorded
        start(self)

    if hasattr(threading, "excepthook"):
        show = threading.excepthook

        def hook(failure: Any) -> None:
            if not isinstance(failure.exc_value, SystemExit):
                report.send("failed", chain=describe(failure.exc_value))
            show(failure)

        threading.excepthook = hook
    else:  # before Python 3.8
        thread.start = start_recorded


if __name__ == "__main__":
    main()
