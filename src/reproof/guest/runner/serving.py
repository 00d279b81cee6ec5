"""Imports once, and then forks a copy of itself for each job, so that a try does not pay for the imports."""

import gc
import importlib
import linecache
import os
from typing import Any, Dict, Optional

from reproof.protocol import codec
from reproof.protocol.confinement import ForkOrder, Serving
from reproof.protocol.job import Job


def serve(job: Job, serving: Serving) -> str:
    """Returns only in a child, with the file of its job. Each has the same paths, and new files behind them."""
    with open(serving.answers, "w", buffering=1) as answers, open(serving.orders) as orders:
        _enter(serving.folder, serving.overlays)
        exec(serving.opening, {"__name__": "__opening__", "__file__": job.target.path})
        importlib.import_module(".script" if job.target.is_script else ".recorder", __package__)
        getattr(gc, "freeze", gc.collect)()  # or each child's first collection copies the whole heap
        print("ready", file=answers)
        for line in orders:
            child = os.fork()
            if child == 0:
                return _become(codec.read(line, ForkOrder))
            print(child, file=answers)
            status = os.waitpid(child, 0)[1]
            print(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), file=answers)
    os._exit(0)


def _become(order: ForkOrder) -> str:
    os.setsid()
    _enter(order.folder, order.overlays, for_good=True)
    linecache.clearcache()
    return order.job


def _enter(folder: str, overlays: Optional[Dict[str, Any]], for_good: bool = False) -> None:
    """The keeper cannot make the overlays here, as each fork needs new ones."""
    if overlays:
        from reproof.guest.confinement import kernel

        kernel.enter(overlays)
        if for_good:
            kernel.drop_privileges()
    os.chdir(folder)
