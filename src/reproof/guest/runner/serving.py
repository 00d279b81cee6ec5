"""Imports once, and then forks a copy of itself for each job, so that a try does not pay for the imports."""

import gc
import importlib
import linecache
import os

from reproof.protocol import codec
from reproof.protocol.confinement import ForkOrder, Serving
from reproof.protocol.job import Job


def serve(job: Job, serving: Serving) -> str:
    """Returns only in a child, with the file of its job. Each child has the same paths, and new files behind them."""
    with open(serving.answers, "w", buffering=1) as answers, open(serving.orders) as orders:
        _do_the_imports(job, serving)
        print("ready", file=answers)
        for line in orders:
            child = os.fork()
            if child == 0:
                return _become(codec.read(line, ForkOrder))
            print(child, file=answers)
            print(_returncode_of(child), file=answers)
    os._exit(0)


def _do_the_imports(job: Job, serving: Serving) -> None:
    if serving.mounts:  # the keeper cannot make the layers, since each fork needs new ones
        from reproof.guest.confinement import namespaces

        namespaces.keep_a_way_back()
        namespaces.enter(serving.mounts)
    os.chdir(serving.folder)
    exec(serving.opening, {"__name__": "__opening__", "__file__": job.target.path})
    importlib.import_module(".script" if job.target.is_script else ".recorder", __package__)
    getattr(gc, "freeze", gc.collect)()  # or each child's first collection copies the whole heap


def _become(order: ForkOrder) -> str:
    os.setsid()
    if order.mounts:
        from reproof.guest.confinement import namespaces

        namespaces.enter(order.mounts)
        namespaces.drop_privileges(is_isolated=False)
    os.chdir(order.folder)
    linecache.clearcache()
    return order.job


def _returncode_of(child: int) -> int:
    _, status = os.waitpid(child, 0)
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
