"""Says how much an install will download before it starts, and holds a command to its limit."""

from collections.abc import Callable, Mapping

from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.environments.install.remembered import is_built, resolution_of
from reproof.environments.install.resolution import Resolution, cuda_builds
from reproof.environments.python.platforms import platform_named
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of

GB = 2**30
UNPACKS_TO = 3  # about how many times its size a wheel takes when installed
_MB = 2**20
_SMALL = 100 * _MB  # installed bytes, below which one version's size stands for another's
_ABOUT_THE_SAME = 1.5  # a yes also covers downloads up to this many times as large, as a bisect has many
_CPU_ADVICE = (
    " That is a CUDA build; for a CPU build of torch from its makers' index, set UV_TORCH_BACKEND=cpu,"
    " or set PIP_FIND_LINKS to a folder with its wheel."
)


class TooLarge(Untestable):
    """The environment needs more downloads than the user allows."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, Obstacle.TOO_LARGE)


def is_heavy(spec: EnvironmentSpec, context: Context) -> bool:
    """Whether the spec needs a CUDA build that no cached environment has. It may resolve, but installs nothing."""
    if spec.cuda or is_built(spec, context):
        return False
    needed = cuda_builds(resolution_of(spec, context).pins, spec)
    present = installed(context)
    return any(pin not in present for pin in needed)


def installed(context: Context) -> dict[str, int]:
    """The size of each pin that a cached environment has."""
    environments = eviction.builds(context.cache).values()
    return {f"{name}=={version}": size for builds in environments for name, version, size in builds}


def approve(
    spec: EnvironmentSpec, resolution: Resolution, context: Context, to_download: Callable[[], set[str]]
) -> int:
    """Count the downloads, say so where they are large, or raise `TooLarge`. Gives about how many bytes they are.

    `to_download` asks uv which packages its cache lacks. That takes time, so it is asked only where it matters.
    """
    so_far = context.downloads
    sizes = _sizes(spec, resolution, context)
    threshold = GB if spec.allowance.max_download is None else min(GB, GB * spec.allowance.max_download)
    if sum((so_far.paid | sizes).values()) > threshold:
        names = to_download()
        sizes = {pin: size for pin, size in sizes.items() if name_of(pin) in names}
    with so_far.lock:
        unpaid = {pin: size for pin, size in sizes.items() if pin not in so_far.paid}
        has_cuda_build = any(pin in unpaid for pin in cuda_builds(resolution.pins, spec))
        advice = _CPU_ADVICE if has_cuda_build and not spec.cuda else ""
        if spec.allowance.max_download is not None:
            _hold_to_limit(unpaid, spec.allowance.max_download, advice, context)
        _announce(unpaid, spec.allowance.max_download is None, advice, context)
        so_far.paid |= unpaid
    return sum(sizes.values())


def _hold_to_limit(sizes: Mapping[str, int], gigabytes: float, advice: str, context: Context) -> None:
    spent = sum(context.downloads.paid.values())
    size = max(1, sum(sizes.values()))  # a size that the index does not give is not nothing
    if sizes and spent + size > GB * gigabytes:
        needs = _describe(sizes, spent)
        raise TooLarge(f"it {needs}, which is more than --max-download {gigabytes:g} (gigabytes).{advice}")


def _announce(sizes: Mapping[str, int], may_ask: bool, advice: str, context: Context) -> None:
    """When the command's downloads pass a gigabyte, and for each one that is larger than that by itself."""
    so_far = context.downloads
    size = sum(sizes.values())
    spent = sum(so_far.paid.values())
    if not size or spent + size <= GB:
        return
    if so_far.announced and size <= GB:
        return
    needs = _describe(sizes, spent)
    notice = f"the environment {needs}.{advice}"
    must_ask = may_ask and size > _ABOUT_THE_SAME * so_far.announced
    if not must_ask:
        context.announce(notice)
    elif so_far.declined or not context.announce(notice, ask=True):
        so_far.declined = True
        raise TooLarge(f"it {needs}, which was declined; --max-download GB allows it.{advice}")
    so_far.announced = max(so_far.announced, size, GB)


def _describe(sizes: Mapping[str, int], spent: int) -> str:
    text = f"needs about {_amount(sum(sizes.values()))} of downloads"
    largest = sorted(sizes, key=lambda pin: sizes[pin], reverse=True)[:3]
    parts = [f"{name_of(pin)} {_amount(sizes[pin])}" for pin in largest if sizes[pin] >= _MB]
    if parts:
        text += f" ({', '.join(parts)})"
    if spent >= _MB:
        text += f", after {_amount(spent)} so far"
    return text


def _amount(size: int) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{max(1, size / _MB):,.0f} MB"


def _sizes(spec: EnvironmentSpec, resolution: Resolution, context: Context) -> dict[str, int]:
    """Of the pins that are not on this machine. Without a limit to keep, a small package is not looked up again."""
    present = installed(context)
    on_this_machine = {*present, *context.sources.local_pins()}
    new_pins = [pin for pin in resolution.pins.values() if pin not in on_this_machine and "@ file:" not in pin]
    guessed = _guessed_sizes(new_pins, present)
    to_look_up = new_pins
    if spec.allowance.max_download is None:
        to_look_up = [pin for pin in new_pins if pin not in guessed]
    if not to_look_up:
        return guessed

    from reproof.environments.index.sizes import download_sizes  # most of a bisect's installs need no HTTP client

    context.progress("looking up the size of the downloads")
    platforms = platform_named(spec.platform).wheel_tags()
    pins = {resolution.located(pin): pin for pin in to_look_up}
    sizes = download_sizes(list(pins), resolution.interpreter.minor, platforms, context.sources)
    return guessed | {pins[located]: size for located, size in sizes.items()}


def _guessed_sizes(pins: list[str], present: Mapping[str, int]) -> dict[str, int]:
    """By the largest version of the same package that is installed, if that is small."""
    largest: dict[str, int] = {}
    for pin, size in present.items():
        largest[name_of(pin)] = max(size, largest.get(name_of(pin), 0))
    small = {name: size for name, size in largest.items() if size < _SMALL}
    return {pin: small[name_of(pin)] // UNPACKS_TO for pin in pins if name_of(pin) in small}
