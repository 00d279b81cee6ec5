"""Imports once, and then forks a copy of itself for each job, so that a try does not pay for the imports."""

import gc
import json
import os
import tempfile
from typing import Any, Dict


def serve(options: Dict[str, Any]) -> Dict[str, Any]:
    """Returns only in a child, with that child's job."""
    with open(options["answers"], "w", buffering=1) as answers, open(options["orders"]) as orders:
        exec(options["opening"], {"__name__": "__opening__", "__file__": options["file"]})
        getattr(gc, "freeze", gc.collect)()  # or each child's first collection copies the whole heap
        print("ready", file=answers)
        for line in orders:
            child = os.fork()
            if child == 0:
                return _become(**json.loads(line))
            print(child, file=answers)
            status = os.waitpid(child, 0)[1]
            print(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), file=answers)
    os._exit(0)


def _become(job: str, folder: str, variables: Dict[str, str]) -> Dict[str, Any]:
    os.setsid()
    os.chdir(folder)
    os.environ.update(variables)
    tempfile.tempdir = None
    with open(job, encoding="utf-8") as file:
        return dict(json.load(file), forked=True)
