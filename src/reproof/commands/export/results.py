"""What `export` answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import Untestable
from reproof.execution.result import RunResult
from reproof.execution.running import untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment

_MOST_NAMED = 8  # files, in a message


@dataclass(frozen=True)
class Export:
    check: RunResult  # of the exported text, alone in a folder. For a test, of the repro that it was made from
    path: Path | None = None  # None unless that reproduced the bug
    files: tuple[str, ...] = ()  # that it holds
    needs: tuple[Path, ...] = ()  # the user's files, for want of which it was not written
    passes_with: tuple[str, ...] = ()  # the releases on which a test was seen to pass


def lacking(experiment: Experiment, needs: Sequence[Path], ignored: Collection[Path] = ()) -> Export:
    """Nothing was written, for want of these files. Git ignores some of them."""
    folder = experiment.folder
    names = []
    for path in needs[:_MOST_NAMED]:
        name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        names.append(f"{name} (which git ignores)" if path in ignored else name)
    if len(needs) > _MOST_NAMED:
        names.append(f"and {len(needs) - _MOST_NAMED} more")
    advice = "add --embed FILE for each small one that others may see, or make the data in the script"
    reason = Untestable(f"the file would still need your {', '.join(names)}; {advice}", Obstacle.NOT_STANDALONE)
    return Export(untestable(experiment, reason), needs=tuple(needs))
