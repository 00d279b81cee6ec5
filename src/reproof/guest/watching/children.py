"""Follows a repro into the processes that it starts."""

import os
import sys
from typing import Any, Dict, Optional

from reproof.guest import cuda, report
from reproof.guest.watching import counting, failures
from reproof.guest.watching.hooks import after_import, around, called_by_library, is_installed
from reproof.protocol import events
from reproof.protocol.crashes import signal_of
from reproof.protocol.failure import Failure

MUTED_VARIABLE = "REPROOF_MUTED"
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")

_card: Optional[str] = None


def follow(job_path: str) -> None:
    os.environ[report.JOB_VARIABLE] = job_path
    after_import("multiprocessing.process", _follow_processes)
    after_import("subprocess", lambda module: _follow_commands(module, job_path))
    if report.requested_device() == "cuda":
        after_import("multiprocessing.connection", _look_for_cuda_before_answers)

    @around(os, "_exit")
    def report_hidden_error(leave: Any, code: int) -> None:
        """A forked child usually ends so, in a `finally` that hides its error."""
        error = sys.exc_info()[1]
        if isinstance(error, Exception) and not is_installed(sys._getframe(2).f_code.co_filename):
            failures.fail(error)
        if report.requested_device() == "cuda":
            report_cuda()
        leave(code)


def report_cuda() -> None:
    global _card
    if not _card and report.requested_device() != "cpu":
        _card = cuda.card_in_use()
        if _card:
            report.send(events.CardUsed(_card))


def _follow_processes(module: Any) -> None:
    @around(module.BaseProcess, "_bootstrap")
    def watch_process(bootstrap: Any, process: Any, *arguments: Any, **options: Any) -> Any:
        @around(process, "run")
        def run_process(run: Any) -> None:
            try:
                run()
            except SystemExit as leaving:
                if leaving.code and (leaving.__context__ or _is_the_users(leaving)):
                    failures.fail(leaving)
                raise
            except Exception as error:
                failures.fail(error)
                raise
            finally:
                counting.settle_promises()
                report_cuda()

        return bootstrap(process, *arguments, **options)


def _is_the_users(error: BaseException) -> bool:
    trace: Any = error.__traceback__
    while trace is not None and is_installed(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    return trace is not None


def _follow_commands(module: Any, job_path: str) -> None:
    @around(module.Popen, "__init__")
    def start_child(start: Any, child: Any, *arguments: Any, **options: Any) -> None:
        child._of_the_script = not called_by_library()
        # A library that keeps a child's errors to itself is probing something, and says so if that matters.
        muted = not child._of_the_script and options.get("stderr") is not None
        given = options.get("env")
        if len(arguments) < 11:  # or `env` is among them
            options["env"] = _joining(os.environ if given is None else given, job_path, muted) or given
        start(child, *arguments, **options)

    @around(module.Popen, "_handle_exitstatus")
    def report_crash(handle: Any, child: Any, *arguments: Any, **options: Any) -> None:
        handle(child, *arguments, **options)
        code = child.returncode if getattr(child, "_of_the_script", False) and not failures.muted else 0
        if code < 0 and signal_of(code) in _CRASHES:
            report.send(
                events.Failed(Failure(signal=signal_of(code), ending=f"had a child process die of {signal_of(code)}"))
            )


def _joining(variables: Any, job_path: str, muted: bool) -> Dict[str, str]:
    """The variables with which a child Python joins the run; empty where these will do."""
    path = variables.get("PYTHONPATH", "")
    wanted = {report.JOB_VARIABLE: job_path}
    if isinstance(path, str) and path.split(os.pathsep)[0] != report.PATH_ENTRY:
        wanted["PYTHONPATH"] = os.pathsep.join(filter(None, [report.PATH_ENTRY, path]))
    if muted:
        wanted[MUTED_VARIABLE] = "1"
    return {} if all(variables.get(name) == value for name, value in wanted.items()) else {**variables, **wanted}


def _look_for_cuda_before_answers(module: Any) -> None:
    """A pool ends its workers with a signal, so they cannot say it as they leave."""

    @around(module._ConnectionBase, "send_bytes")
    def report_before_sending(send: Any, *arguments: Any, **options: Any) -> None:
        if sys.modules["multiprocessing.process"].current_process().name != "MainProcess":
            report_cuda()
        send(*arguments, **options)
