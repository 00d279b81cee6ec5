"""Python runs this as it starts, so each Python that a repro starts joins the run. Any version may read it."""

import os
import sys

if sys.version_info >= (3, 6):  # noqa: UP036
    import importlib.machinery
    import importlib.util

    _others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    _hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)  # the environment's own
    if _hidden is not None:
        _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
    if os.environ.get("REPROOF_ROOT"):  # in `reproof shell`. Last, as in a run, so that the pinned packages win
        sys.path.append(os.environ["REPROOF_ROOT"])
    if os.environ.get("REPROOF_JOB"):
        importlib.import_module("reproof.guest.runner.main").join()
