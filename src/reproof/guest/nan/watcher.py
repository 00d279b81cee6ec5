"""The cheap watch over losses, weights and printed text. It needs no job, and runs in any environment."""

import sys
from typing import Any, Dict, Iterator, Mapping

from reproof.guest.nan import variables
from reproof.guest.nan.alarm import Sound
from reproof.guest.nan.printing import Printing
from reproof.guest.nan.training import Training
from reproof.guest.watching.hooks import is_installed
from reproof.protocol.failure import Raised

STEPS_BETWEEN_CHECKS = 64  # of the weights


class Watcher:
    def __init__(self, sound: Sound) -> None:
        self.training = Training(sound, STEPS_BETWEEN_CHECKS)
        self.printing = Printing(sound, self._check_the_callers_losses)
        self._sound = sound
        self._warned_frames: Dict[Any, Any] = {}  # by their code

    def finish(self, script_variables: Mapping[str, Any]) -> None:
        """Call it when the program ends: the last steps' weights have not been read yet."""
        self.printing.finish()
        self.training.check_weights()
        for alarm in (*variables.spoiled_losses(script_variables), *variables.spoiled_weights(script_variables)):
            self._sound(alarm)
        while self._warned_frames:
            self._check_losses_in(self._warned_frames.popitem()[1])

    def hear_of_a_warning(self, warning: Raised) -> None:
        """NumPy warns as it makes a NaN. The functions that are running are kept, for the losses that they end with."""
        if warning.name == "RuntimeWarning" and " encountered in " in warning.message:
            for frame in _users_frames():
                if variables.names_a_loss(frame.f_code.co_varnames):
                    self._warned_frames[frame.f_code] = frame

    def _check_the_callers_losses(self) -> None:
        """A loop that finds its loss to be NaN often says so in words, and leaves before the backward pass."""
        for frame in _users_frames():
            self._check_losses_in(frame)

    def _check_losses_in(self, frame: Any) -> None:
        for alarm in variables.spoiled_losses(frame.f_locals):
            self._sound(alarm)


def _users_frames() -> Iterator[Any]:
    frame: Any = sys._getframe()
    while frame is not None:
        if not is_installed(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def watch(sound: Sound) -> Watcher:
    """`sound` is called in the thread that met the value, each time, with the user's code still on the stack."""
    watcher = Watcher(sound)
    watcher.training.install()
    watcher.printing.install()
    return watcher
