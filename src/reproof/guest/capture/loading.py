"""Starts the recorder in a new Python, and marks each of the user's files as it is loaded."""

import ast
import atexit
import builtins
import importlib.machinery
import os
import runpy
import sys
import warnings
from types import CodeType
from typing import Any, Dict

from reproof.guest.capture import failures, marks, program
from reproof.guest.capture.watch import WATCH
from reproof.guest.watching import compilers, user_files
from reproof.guest.watching.hooks import around
from reproof.guest.watching.script_loader import ScriptLoader
from reproof.protocol import codec
from reproof.protocol.recording import CaptureOrder
from reproof.protocol.sites import MarkedFile


def start(order_text: str) -> None:
    order = codec.read(order_text, CaptureOrder)
    if not os.path.isdir(order.folder):  # the command has ended, and this process outlived it
        return
    program.order = order
    os.close(os.open(os.path.join(order.folder, "started"), os.O_WRONLY | os.O_CREAT, 0o600))
    compilers.watch()
    vars(runpy)["compile"] = _compile_for_runpy
    sys.path_hooks.insert(0, _take_over_the_script)
    atexit.register(failures.note_last_exception)
    if order.wants_nan:
        from reproof.guest.nan.capturing import NanRecorder

        atexit.register(NanRecorder().finish)

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def load_with_marks(load: Any, loader: Any, fullname: str) -> Any:
        plain = load(loader, fullname)
        if not program.is_users(loader.path, fullname):
            return plain
        return _marked(loader.get_data(loader.path), loader.path, plain)


def _marked(source: bytes, path: str, plain: CodeType) -> CodeType:
    program.sources[path] = source
    user_files.loaded[path] = user_files.LoadedFile(MarkedFile(path, "", (), ()), source)  # for `compilers`
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python gave them as it compiled the plain source
        try:
            module = marks.marked(ast.parse(source, path), path, WATCH.add)
            return compile(module, path, "exec", dont_inherit=True)
        except (RecursionError, SyntaxError):  # it is nested too deeply
            return plain


def _compile_for_runpy(source: Any, path: str, *rest: Any, **options: Any) -> Any:
    """A spawned worker loads the script in this way, and so do some launchers."""
    plain = builtins.compile(source, path, *rest, **options)
    return _marked(source, path, plain) if program.is_users(path) else plain


def _take_over_the_script(path: str) -> ScriptLoader:
    """Python asks the path hooks about its script, in case that is a zip file."""
    is_pythons_own_question = sys._getframe().f_back is None
    if not (is_pythons_own_question and os.path.isfile(path)):
        raise ImportError
    sys.path_hooks.remove(_take_over_the_script)
    if os.path.splitext(path)[1] not in (".py", "") or not program.is_users(path):
        raise ImportError
    return _RecordedScript(path)


class _RecordedScript(ScriptLoader):
    """Python starts it through runpy, whose traces are taken out again."""

    def run(self, namespace: Dict[str, Any]) -> None:
        loader = self.prepare(namespace)
        path = loader.path
        try:
            source = loader.get_data(path)
            exec(_marked(source, path, compile(source, path, "exec", dont_inherit=True)), namespace)
        except BaseException:
            _print_tracebacks_from(path)
            raise


def _print_tracebacks_from(script: str) -> None:
    show = sys.excepthook

    def show_without_our_frames(error_class: Any, error: BaseException, entry: Any) -> None:
        while entry and entry.tb_frame.f_code.co_filename != script:
            entry = entry.tb_next
        show(error_class, error.with_traceback(entry), entry)

    sys.excepthook = show_without_our_frames
