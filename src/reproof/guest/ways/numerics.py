"""What may part two ways without any bug: a coarser dtype, and other random numbers."""

import atexit
import hashlib
from typing import Any

from reproof.guest import report
from reproof.guest.watching.hooks import after_import, around
from reproof.guest.watching.measuring import watcher
from reproof.guest.ways.facts import note
from reproof.protocol.ways import Sighting


def watch() -> None:
    after_import("torch", _watch_autocast)
    after_import("torch._inductor.config", _draw_as_eager_does)
    for module in ("numba.cpython.randomimpl", "numba.targets.randomimpl"):
        after_import(module, _watch_numba_generator)
    if report.is_open():
        after_import("torch", _watch_torch_generator)


def _watch_autocast(torch: Any) -> None:
    """Under it, a result in float32 has the errors of a coarser dtype."""

    @around(torch.autocast, "__init__")
    def note_dtype(start: Any, autocast: Any, *arguments: Any, **options: Any) -> None:
        start(autocast, *arguments, **options)
        if getattr(autocast, "_enabled", False) and not watcher().is_importing:
            note(Sighting.AUTOCAST, str(getattr(autocast, "fast_dtype", "")).rpartition(".")[2])


def _draw_as_eager_does(inductor_settings: Any) -> None:
    inductor_settings.fallback_random = True


def _watch_numba_generator(module: Any) -> None:
    @around(module, "get_state_ptr")
    def note_draw(get_state: Any, *arguments: Any, **options: Any) -> Any:
        note(Sighting.OWN_GENERATOR, "numba")
        return get_state(*arguments, **options)


def _watch_torch_generator(torch: Any) -> None:
    """A card has a generator of its own, and float64 takes more bits of the CPU's. Either leaves another state."""
    get_state = torch.get_rng_state

    @atexit.register
    def note_state() -> None:
        state = bytes(get_state().tolist())
        note(Sighting.GENERATOR_STATE, hashlib.sha256(state).hexdigest())
