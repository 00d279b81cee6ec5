"""Puts the marks into each of the user's files, however it is loaded: imported, run as a script, or by pytest."""

import ast
import builtins
import contextlib
import importlib.machinery
import os
import runpy
import sys
import types
import warnings
from typing import Any, Dict, Iterable, Optional, Tuple

from reproof.guest import report
from reproof.guest.watching import caught, compilers, counting, failures, handed_over, marks, syntax, user_files
from reproof.guest.watching.flow import Flow
from reproof.guest.watching.hooks import around
from reproof.guest.watching.owners import Owner, Owners
from reproof.guest.watching.script_loader import ScriptLoader
from reproof.guest.watching.sites import Sites
from reproof.protocol import events
from reproof.protocol.job import Job
from reproof.protocol.sites import MarkedFile, Site, digest_of

_LONGEST_QUOTE = 200
_repro = ""


def prepare(job: Job) -> None:
    """Before any of the user's code is loaded."""
    global _repro
    _repro = job.target.path
    _Builtins().provide()
    if job.extras.campaign or job.extras.only_time:
        return
    user_files.owners = owners = Owners(job)
    compilers.watch()
    _mark_what_runpy_runs()

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def load_with_marks(load: Any, loader: Any, fullname: str) -> Any:
        if owners.note_loaded(fullname, loader.path) is not Owner.USER:
            return load(loader, fullname)
        code = load(loader, fullname)  # others watch this call too, and it raises what Python would
        return compiled(loader.get_data(loader.path), loader.path, is_script=_is_run_with_dash_m()) or code


def start_counting(job: Job) -> None:
    """Once the report is open. A fork server has loaded files before that."""
    counting.start(job.folder)
    caught.watch()
    for file in user_files.loaded.values():
        report.send(file.marked)


def is_the_users(name: str, path: str) -> bool:
    return user_files.owners is not None and user_files.owners.of_module(name, path) is Owner.USER


def compiled(source: bytes, path: str, is_script: bool) -> Optional[types.CodeType]:
    """None where the marks do not fit. Raises the SyntaxError of the source itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python gives them once, as it compiles the plain source
        module = ast.parse(source, path)
        try:
            mark(module, source, path, is_script)
            return compile(module, path, "exec", dont_inherit=True)
        except (RecursionError, SyntaxError):
            report.send(events.Doubt(f"{os.path.basename(path)} is nested too deeply to be watched", weak=False))
            return None


def mark(module: ast.Module, source: bytes, path: str, is_script: bool, under_pytest: bool = False) -> None:
    is_the_script = is_script and path == _repro
    if user_files.owners is None:  # only the clock is watched
        if is_the_script:
            marks.add_clock(module)
        return
    digest = digest_of(source)
    flow = Flow(module, user_files.owners.of_import, is_the_repro=path == _repro)
    sites = Sites(module, digest, flow, is_script, under_pytest)
    marked = MarkedFile(path, digest, sites.all(), tuple(flow.modules), _quotes(source, sites.all()))
    user_files.loaded[path] = user_files.LoadedFile(marked, source)
    report.send(marked)
    marks.add_marks(module, path, sites, is_the_script)


def _quotes(source: bytes, sites: Iterable[Site]) -> Tuple[Tuple[int, str], ...]:
    """A long line is left out and not cut, since half of a secret would escape redaction."""
    wanted = {site.line for site in sites}
    quotes = []
    for number, line in enumerate(source.splitlines(), 1):
        if number in wanted and len(line) <= _LONGEST_QUOTE:
            quotes.append((number, line.decode("utf-8-sig", "replace").strip()))
    return tuple(quotes)


def note_unmarked_code(code: Any) -> Any:
    """Code in a string gets no marks. That is harmless unless a part of it may be skipped."""
    with contextlib.suppress(SyntaxError, ValueError):
        if isinstance(code, (str, bytes)) and not syntax.runs_straight_through(ast.parse(code)):
            reason = "code that is given to exec or `python -c` cannot be watched, and has branches; put it in a file"
            failures.doubt(reason, settled_by_evidence=False)
    return code


def take_over_the_script() -> None:
    """In a child Python. Python asks the path hooks about its script, in case that is a zip file, and we say yes."""

    def hook(path: str) -> Any:
        is_pythons_own_question = sys._getframe().f_back is None
        if not (is_pythons_own_question and path.endswith(".py") and os.path.isfile(path)):
            raise ImportError
        sys.path_hooks.remove(hook)
        if not is_the_users("__main__", os.path.abspath(path)):
            raise ImportError
        return _WatchedScript(path)

    sys.path_hooks.insert(0, hook)


class _WatchedScript(ScriptLoader):
    def run(self, namespace: Dict[str, Any]) -> None:
        loader = self.prepare(namespace)
        path = loader.path
        source = loader.get_data(path)
        plain = compile(source, path, "exec", dont_inherit=True)
        exec(compiled(source, path, is_script=True) or plain, namespace)


def _is_run_with_dash_m() -> bool:
    frame: Any = sys._getframe()
    while frame.f_globals.get("__name__", "").startswith("reproof."):
        frame = frame.f_back
    return bool(frame.f_globals.get("__name__") == "runpy")


def _mark_what_runpy_runs() -> None:
    """A spawned worker loads the script in this way, and so do launchers."""

    def compile_marked(source: bytes, path: str, *rest: Any, **options: Any) -> Any:
        plain = compile(source, path, *rest, **options)
        if not is_the_users("__main__", os.path.abspath(path)):
            return plain
        return compiled(source, os.path.abspath(path), is_script=True) or plain

    vars(runpy)["compile"] = compile_marked


class _Builtins:
    """What the marks call."""

    def provide(self) -> None:
        calls: Any = types.ModuleType(marks.CALLS)
        calls.enter = counting.enter
        calls.leave = counting.leave
        calls.passing = caught.passing
        calls.handed_over = handed_over.note
        calls.unmarked_code = note_unmarked_code
        calls.defined = compilers.defined
        calls.defined_lambda = compilers.defined_lambda
        calls.clock = lambda is_running: report.send(events.Clock(is_running))
        self._builtins = vars(builtins)
        self._names = {marks.CALLS: calls, marks.HOT: counting.hot}
        self._builtins.update(self._names, __reproof_keeper__=self)

    def __del__(self) -> None:
        """As Python ends it resets the builtins, before it runs the last finalizers. That drops this object."""
        self._builtins.update(self._names)
