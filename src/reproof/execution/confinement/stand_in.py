"""Stands in for the Python of a source build.

uv starts it in two ways: by its own path, to ask about the Python, and as the `python` of a build's environment.
"""

import json
import subprocess
import sys
from pathlib import Path


def main() -> None:
    python, stand_in, store, started_as, *arguments = sys.argv[1:]
    if not Path(started_as).is_symlink():
        _describe(python, stand_in, arguments)
        return
    from reproof.execution.confinement.building import Hook, run_isolated  # uv asks far more often than it builds

    hook = Hook(environment=Path(started_as).parents[1].resolve(), source=Path.cwd(), arguments=tuple(arguments))
    sys.exit(run_isolated(hook, Path(python).resolve(), Path(store).resolve(), Path(stand_in).parent.resolve()))


def _describe(python: str, stand_in: str, arguments: list[str]) -> None:
    answer = subprocess.run([python, *arguments], stdout=subprocess.PIPE, check=True)
    facts = json.loads(answer.stdout)
    # uv links each new environment's `python` to the base executable. For a standalone build it would look further.
    print(json.dumps(facts | {"sys_base_executable": stand_in, "standalone": False}))


if __name__ == "__main__":
    main()
