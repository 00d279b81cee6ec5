"""Says how much an install will download before it starts, and holds a command to its limit."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from reproof.environments.cache import eviction
from reproof.environments.context import Announcing, Context
from reproof.environments.python.platforms import platform_named
from reproof.errors import Untestable
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, url_of

if TYPE_CHECKING:
    from reproof.environments.install.resolving import Resolution

GB = 2**30
HAVE_CPU_BUILDS = ("torch",)  # on Linux, the plain build of these is the CUDA one
_UNPACKS_TO = 3  # about how many times its size a wheel takes when installed
_SMALL = 100 * 2**20  # installed bytes, below which one version's size stands for another's
_CPU_ADVICE = (
    "That is a CUDA build; for a CPU build, set PIP_EXTRA_INDEX_URL to the CPU index that its makers publish,"
    " or PIP_FIND_LINKS to a folder with its wheel."
)


class TooLarge(Untestable):
    """The environment needs more downloads than the user allows."""


def cuda_builds(pins: Mapping[str, str], spec: EnvironmentSpec) -> list[str]:
    """The pins that are CUDA builds or CUDA's libraries."""
    plain = HAVE_CPU_BUILDS if sys.platform == "linux" and not spec.platform else ()
    return [
        pin
        for name, pin in pins.items()
        if re.match(r"nvidia-(cu|nccl)|.*\+cu\d", pin) or (name in plain and "+" not in pin and not url_of(pin))
    ]


def is_heavy(spec: EnvironmentSpec, context: Context) -> bool:
    """Whether the spec needs a CUDA build that no cached environment has. It may resolve, but installs nothing."""
    from reproof.environments.install.installing import is_built, resolution_of

    if spec.cuda or is_built(spec, context):
        return False
    return not set(cuda_builds(resolution_of(spec, context).pins, spec)) <= installed(context).keys()


def installed(context: Context) -> dict[str, int]:
    """The size of each pin that a cached environment has."""
    builds = set[eviction.Build]().union(*eviction.builds(context.cache).values())
    return {f"{name}=={version}": size for name, version, size in builds}


def clear(spec: EnvironmentSpec, resolution: "Resolution", context: Context, uncached: Callable[[], set[str]]) -> None:
    """Count the downloads, say so where they are large, or raise `TooLarge`. `uncached` asks uv what it lacks."""
    sizes, so_far = _sizes(spec, resolution, context), context.downloads
    limit = GB * (1 if spec.max_download is None else spec.max_download)
    if sum((so_far.paid | sizes).values()) > min(GB, limit):
        names = uncached()
        sizes = {pin: size for pin, size in sizes.items() if name_of(pin) in names}
    with so_far.lock:
        sizes = {pin: size for pin, size in sizes.items() if pin not in so_far.paid}
        size, spent = sum(sizes.values()), sum(so_far.paid.values())
        said = _describe(sizes, spent)
        advice = f" {_CPU_ADVICE}" if not spec.cuda and sizes.keys() & cuda_builds(resolution.pins, spec) else ""
        # A size that the index does not give counts as one byte.
        if spec.max_download is not None and sizes and spent + max(1, size) > limit:
            raise TooLarge(f"{said}, which is more than --max-download {spec.max_download:g} (gigabytes).{advice}")
        if size and spent + size > GB and (size > GB or not so_far.announced):
            # A yes also covers the next environments of about that size, as a bisect has many.
            is_open = spec.max_download is None and size > 1.5 * so_far.announced
            if is_open and (so_far.declined or not _announce(f"{said}.{advice}", True, context)):
                so_far.declined = True
                raise TooLarge(f"{said}, which was declined; --max-download GB allows it.{advice}")
            if not is_open:
                _announce(f"{said}.{advice}", False, context)
            so_far.announced = max(so_far.announced, size, GB)
        so_far.paid |= sizes


def _announce(notice: str, ask: bool, context: Context) -> bool:
    notice = notice.replace("it needs", "the environment needs", 1)
    if isinstance(context.progress, Announcing):
        return context.progress.announce(notice, ask)
    context.progress(notice)
    return True


def _describe(sizes: Mapping[str, int], spent: int) -> str:
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
    parts = ", ".join(f"{name_of(pin)} {_amount(sizes[pin])}" for pin in largest if sizes[pin] >= 2**20)
    earlier = f", after {_amount(spent)} so far" if spent >= 2**20 else ""
    return f"it needs about {_amount(sum(sizes.values()))} of downloads" + f" ({parts})" * bool(parts) + earlier


def _amount(size: int) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{max(1, size / 2**20):,.0f} MB"


def _sizes(spec: EnvironmentSpec, resolution: "Resolution", context: Context) -> dict[str, int]:
    """Of the pins that are not on this machine. Without a limit to keep, a small package is not looked up again."""
    present = installed(context)
    local = context.sources.local_pins()
    new = [pin for pin in resolution.pins.values() if pin not in present and pin not in local and "@ file:" not in pin]
    similar = {name_of(pin): size for pin, size in sorted(present.items(), key=lambda each: each[1])}
    guessed = {pin: similar[name_of(pin)] // _UNPACKS_TO for pin in new if similar.get(name_of(pin), _SMALL) < _SMALL}
    if unknown := [pin for pin in new if pin not in guessed or spec.max_download is not None]:
        from reproof.environments.index.sizes import download_sizes

        context.progress("looking up the size of the downloads")
        tags = platform_named(spec.platform).wheel_tags() | {"any"}
        return guessed | download_sizes(unknown, resolution.interpreter.minor, tags, context.sources)
    return guessed
