"""Whether a replay failed in the same way and at the same place as the real run, and the signature that says so."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from reproof.commands.capture.inputs import MADE_UP_CELL
from reproof.commands.capture.literals import MADE_UP_STRING
from reproof.commands.capture.plan import Script
from reproof.guest.kinds.patterns import VARYING, escape
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame, Raised
from reproof.protocol.recording import Recording

_NUMBER = r"(?<![\w.])-?\d+(?:\.\d*)?(?:e[-+]?\d+)?(?!\w)"
_LONGEST = 120  # characters of a message
_TELLING = 12  # letters of a message, from which it needs no place beside it


class Likeness:
    def __init__(self, recording: Recording, copy: Path, repro: Path) -> None:
        """`copy` is the folder where replays find the project, and `repro` is their file."""
        self._recording = recording
        self._real = recording.chain[0]
        self._copy = copy
        self._repro = repro.as_posix()

    def is_same(self, raised: Raised, script: Script) -> bool:
        if raised.name != self._real.name or not raised.frames or raised.frames[0].path != self._repro:
            return False
        real_frames = self._recording.frames[script.plan.call.depth :]
        if not self._is_the_same_way(real_frames, raised.frames[1:]):
            return False
        return re.match(_pattern_for(raised.message, script), self._real.message.strip(), re.DOTALL) is not None

    def _is_the_same_way(self, real: Sequence[Frame], replayed: Sequence[Frame]) -> bool:
        """The same lines of the user's, and the same last line. A library may get there by other wrappers."""
        if not real or not replayed:
            return not real and not replayed
        real_way = [frame for frame in real[:-1] if frame.path in self._recording.user_modules]
        way = list(filter(self._is_users, replayed[:-1]))
        if len(real_way) != len(way):
            return False
        return all(map(self._is_the_same_line, [*real_way, real[-1]], [*way, replayed[-1]]))

    def _is_users(self, frame: Frame) -> bool:
        """A project that is installed as editable runs from its own folder."""
        return frame.path in self._recording.user_modules or Path(frame.path).is_relative_to(self._copy)

    def _is_the_same_line(self, real: Frame, replayed: Frame) -> bool:
        if replayed.path == self._repro:  # a copied definition
            return real.function == replayed.function and _bare(real.source) == _bare(replayed.source)
        is_same_file = PurePosixPath(real.path).name == PurePosixPath(replayed.path).name
        return is_same_file and (real.function, real.line) == (replayed.function, replayed.line)

    def signature(self, raised: Raised | None, script: Script) -> Signature:
        """Only a replay's message is used, since that has seen no real value. Without one, the place must do."""
        pattern = _pattern_for(raised.message, script) if raised and not script.usage.real else ""
        pattern = re.sub(r"^(\.\*)+|(\.\*)+$", "", pattern)
        letters = len(re.findall(r"[^\W\d_]", pattern.replace(r"\S", "")))
        match = pattern if letters else None
        return Signature(
            raises=self._real.name, match=match, where=None if letters >= _TELLING else self._place(script)
        )

    def _place(self, script: Script) -> str | None:
        frames = self._recording.frames[script.plan.call.depth :]
        if not frames:
            return None
        is_users = frames[-1].path in self._recording.user_modules
        if is_users and not (script.usage.project_names or script.usage.copied):
            return None
        return escape(f":{frames[-1].function}: ")


def _bare(source: str) -> list[str]:
    """The first name in a line. Copying changes its strings, and may join it with the next."""
    without_strings = re.sub(r"""f?(["']).*?\1|#.*""", "", source)
    return re.findall(r"[^\W\d]\w*", without_strings)[:1]


def _pattern_for(message: str, script: Script) -> str:
    """The first line, with wildcards for the numbers, the paths and all that we made up."""
    line = message.strip().partition("\n")[0].strip()
    if len(line) > _LONGEST:
        line = line[:_LONGEST].rpartition(" ")[0]
    made_up = "|".join([MADE_UP_STRING, MADE_UP_CELL, *_masks_in(script)])
    anything = [rf"[\[{{][^\[\]{{}}]*(?:{made_up}).*?(?:[\]}}]|$)", rf"""['"]?(?:{made_up})['"]?"""]
    anything.append(r"\[[-+\d\s.,e]+(?:\]|$)")  # an array's values, of which there may be any number
    if script.usage.real:
        anything += [r"""(['"]).*?(?:\1|$)"""]
    anything.append(r"(?:\S*[/\\].*[/\\]\S*|\S*[/\\]\S+)")  # a path, which may have spaces in it
    pieces = []
    position = 0
    for found in re.finditer(f"(?:{'|'.join(anything)})|(?P<word>{VARYING.pattern}|{_NUMBER})", line):
        pieces += [escape(line[position : found.start()]), r"\S+" if found["word"] else ".*"]
        position = found.end()
    return "".join([*pieces, escape(line[position:])])


def _masks_in(script: Script) -> list[str]:
    sources = [source for source in script.usage.made_up.values() if not source.startswith("(")]
    return [rf"(?<!\w){re.escape(ast.literal_eval(source))}(?!\w)" for source in sources]
