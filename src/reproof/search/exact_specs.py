"""The spec of a mixture of two environments."""

from collections.abc import Collection
from dataclasses import replace

from reproof.environments.install.resolution import Resolution
from reproof.repro.environment import EnvironmentSpec, Listing


def mixed(base: Resolution, other: Resolution, taken: Collection[str]) -> Resolution:
    """`base`, with the packages that are `taken` as `other` has them. One that `other` lacks is removed."""
    pins = {}
    build = []
    for name in sorted(base.pins.keys() | other.pins.keys()):
        source = other if name in taken else base
        if name in source.pins:
            pins[name] = source.pins[name]
            if name in source.build:
                build.append(name)
    return Resolution(base.interpreter, pins, tuple(build))


def exact_spec(model: EnvironmentSpec, resolution: Resolution) -> EnvironmentSpec:
    """Just these pins, whatever their metadata asks for. The model's Python, platform, limits and refusals stay."""
    return EnvironmentSpec(
        python=model.python,
        platform=model.platform,
        cuda=model.cuda,
        hides_gpus=model.hides_gpus,
        requirements=tuple(resolution.pins.values()),
        no_deps=tuple(resolution.pins),
        listing=Listing(unavailable=model.listing.unavailable),
        allowance=replace(model.allowance, builds=resolution.build),
    )
