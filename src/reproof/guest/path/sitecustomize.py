"""Python runs this as it starts, so each Python that a repro starts joins the run. Any version may read it."""

import os
import sys

_HERE = os.path.dirname(__file__)


def _share_bytecode(store, wanted):
    """A run writes no bytecode that others would load. It lists what it had to compile, and the harness does that anew.

    Bytecode that cannot go beside its source is in `store`, under the path that it would have had.
    """
    from importlib.machinery import SourceFileLoader

    read = SourceFileLoader.get_data
    open_file = os.open
    can_access = os.access

    def get_data(loader, path):
        if path != loader.path and str(path).endswith(".pyc"):
            stored = store + os.path.splitdrive(os.path.abspath(path))[1]
            if can_access(stored, os.R_OK):  # for an isolated run, a failed `open` would cost far more
                return read(loader, stored)
        return read(loader, path)

    def set_data(loader, path, data, **_):
        try:
            descriptor = open_file(wanted, os.O_WRONLY | os.O_APPEND)
            os.write(descriptor, os.fsencode(os.path.abspath(loader.path)) + b"\0")
            os.close(descriptor)
        except OSError:
            pass

    SourceFileLoader.get_data = get_data
    SourceFileLoader.set_data = set_data


def _run_the_environments_own():
    import importlib.util
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != _HERE])
    if spec is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def _only_stand_guard(text):
    """For a script that must run as it would without Reproof. It cannot import Reproof afterwards."""
    from reproof.guest.confinement.guard import stand_guard
    from reproof.protocol import codec, confinement

    stand_guard(codec.read(text, confinement.Guard))
    sys.path.remove(_HERE)
    for name in list(sys.modules):
        if name.partition(".")[0] == "reproof":
            del sys.modules[name]


def _start():
    if os.environ.get("REPROOF_BYTECODE_STORE"):
        _share_bytecode(os.environ["REPROOF_BYTECODE_STORE"], os.environ.get("REPROOF_BYTECODE_WANTED", ""))
    _run_the_environments_own()
    if os.environ.get("REPROOF_PROJECT"):  # in `reproof shell`, for a project's test
        from reproof.guest.runner.project_code import provide_in_a_shell

        provide_in_a_shell()
    elif os.environ.get("REPROOF_ROOT"):  # in `reproof shell`. It goes last, as in a run, so that pinned packages win
        sys.path.append(os.environ["REPROOF_ROOT"])
    if os.environ.get("REPROOF_GUARD"):
        _only_stand_guard(os.environ["REPROOF_GUARD"])
    elif os.environ.get("REPROOF_JOB"):
        from reproof.guest.runner.main import join

        join()
    elif os.environ.get("REPROOF_CAPTURE"):
        from reproof.guest.capture.loading import start

        start(os.environ["REPROOF_CAPTURE"])


if sys.version_info >= (3, 6):  # noqa: UP036
    _start()
