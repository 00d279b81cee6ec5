"""The cheap watch over losses, weights and printed text. It needs no job, and runs in any environment."""

import sys
from typing import Any, Mapping

from reproof.guest.nan import variables
from reproof.guest.nan.alarm import Sound
from reproof.guest.nan.printing import Printing
from reproof.guest.nan.training import Training
from reproof.guest.watching.hooks import is_installed

STEPS_BETWEEN_CHECKS = 64  # of the weights


class Watcher:
    def __init__(self, sound: Sound) -> None:
        self.training = Training(sound, STEPS_BETWEEN_CHECKS)
        self.printing = Printing(sound, self._check_the_callers_losses)
        self._sound = sound

    def finish(self, script_variables: Mapping[str, Any]) -> None:
        """Call it when the program ends: the last steps' weights have not been read yet."""
        self.printing.finish()
        self.training.check_weights()
        for alarm in (*variables.spoiled_losses(script_variables), *variables.spoiled_weights(script_variables)):
            self._sound(alarm)

    def _check_the_callers_losses(self) -> None:
        """A loop that finds its loss to be NaN often says so in words, and leaves before the backward pass."""
        frame: Any = sys._getframe()
        while frame is not None:
            if not is_installed(frame.f_code.co_filename):
                for alarm in variables.spoiled_losses(frame.f_locals):
                    self._sound(alarm)
            frame = frame.f_back


def watch(sound: Sound) -> Watcher:
    """`sound` is called in the thread that met the value, each time, with the user's code still on the stack."""
    watcher = Watcher(sound)
    watcher.training.install()
    watcher.printing.install()
    return watcher
