"""Imports once, and then forks a copy of itself for each job, so that a try does not pay for the imports."""

import gc
import importlib
import json
import os
from typing import Any, Dict


def serve(job: Dict[str, Any]) -> Dict[str, Any]:
    """Returns only in a child, with that child's job. Each has the same paths, and new files behind them."""
    options = job["serve"]
    with open(options["answers"], "w", buffering=1) as answers, open(options["orders"]) as orders:
        _enter(job)
        exec(options["opening"], {"__name__": "__opening__", "__file__": job["repro"]})
        importlib.import_module(".script" if job["script"] else ".recorder", __package__)
        getattr(gc, "freeze", gc.collect)()  # or each child's first collection copies the whole heap
        print("ready", file=answers)
        for line in orders:
            child = os.fork()
            if child == 0:
                return _become(json.loads(line))
            print(child, file=answers)
            status = os.waitpid(child, 0)[1]
            print(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), file=answers)
    os._exit(0)


def _become(order: Dict[str, Any]) -> Dict[str, Any]:
    import linecache

    os.setsid()
    _enter(order, for_good=True)
    linecache.clearcache()
    with open(order["job"], encoding="utf-8") as file:
        return dict(json.load(file), job=order["job"], forked=True)


def _enter(order: Dict[str, Any], for_good: bool = False) -> None:
    """The keeper cannot make the overlays here, as each fork needs new ones."""
    if order["overlays"]:
        from reproof.guest.confinement import kernel

        kernel.enter(order["overlays"])
        if for_good:
            kernel.drop_privileges()
    os.chdir(order["folder"])
