"""Makes a new environment in the cache, and installs a resolution's pins into it."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reproof.environments.cache import eviction
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Entry, Manifest, read_record, update_record
from reproof.environments.cache.usage import LINKED_TO_STORE
from reproof.environments.context import Context
from reproof.environments.index.locations import stamp
from reproof.environments.install import bytecode, downloads, uv_messages
from reproof.environments.install.resolution import Resolution, version_in
from reproof.environments.install.uv import AllowedBuilds, run_uv_with_builds, write_requirements
from reproof.environments.python import interpreters
from reproof.environments.python.existing import packages_in
from reproof.environments.python.platforms import platform_named
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, url_of


def fill(entry: Entry, spec: EnvironmentSpec, resolution: Resolution, context: Context) -> None:
    """It does nothing where the entry is complete already."""
    eviction.limit()  # a mistake in it should not wait behind a download
    base_python, version = interpreters.obtain(resolution.interpreter, context)
    platform = platform_named(spec.platform)
    if spec.cuda:
        context = context.past_the_first_index()

    def create() -> Manifest:
        site, destination = platform.create(base_python, version, entry.path, context)
        if resolution.pins:
            _install(spec, resolution, destination, context)
        platform.finish(entry.path)
        packages = packages_in([site])
        if missing := resolution.pins.keys() - packages.keys():
            raise ReproofError(f"uv's settings kept {min(missing)} from being installed; run again with UV_NO_CONFIG=1")
        manifest = {
            "python": version,
            "packages": packages,
            "site": str(site.relative_to(entry.path)),
            "sizes": eviction.sizes_in(site),
            LINKED_TO_STORE: True,
        }
        bytecode.inherit(entry, manifest, context.cache)
        return manifest

    entry.ensure(create, context.progress, sound=platform.python_in(entry.path).exists)


def _install(spec: EnvironmentSpec, resolution: Resolution, destination: list[str | Path], context: Context) -> None:
    """`destination` has the options that tell uv where to install."""
    builds = AllowedBuilds(
        isolated=spec.allowance.isolates_builds,
        asked=tuple(name for name in resolution.build if name in spec.allowance.builds),
        pure=tuple(name for name in resolution.build if name not in spec.allowance.builds),
    )
    store = PackageStore(context.cache)
    versions = {name: "" if url_of(pin) else version_in(pin) for name, pin in resolution.pins.items()}
    with tempfile.TemporaryDirectory(prefix="reproof-") as folder, store.claimed(versions):
        wanted = [_exactly(resolution.located(pin)) for pin in resolution.pins.values()]
        pins_file = write_requirements(Path(folder, "pins.txt"), wanted)
        command = ["pip", "install", *destination, "--no-deps", "--no-sources", "-r", pins_file]

        def to_download() -> set[str]:
            plan = run_uv_with_builds([*command, "--dry-run", "--verbose"], builds, context)
            return uv_messages.to_download_in(plan, set(resolution.pins))

        download_size = downloads.approve(spec, resolution, context, to_download)
        with store.claimed(growth=downloads.UNPACKS_TO * download_size):
            if download_size:
                eviction.make_room(context)
            context.progress(f"installing {len(resolution.pins)} packages for Python {resolution.interpreter.version}")
            with _rebuilt_locally(resolution, context) as names:
                run_uv_with_builds([*command, *(f"--refresh-package={name}" for name in names)], builds, context)


def _exactly(pin: str) -> str:
    """With "==", a plain version would be met by a +cpu build that the resolution passed over."""
    return pin if url_of(pin) else pin.replace("==", "===")


@contextlib.contextmanager
def _rebuilt_locally(resolution: Resolution, context: Context) -> Iterator[set[str]]:
    """The packages whose find-links file has changed since we last installed it. uv would use its old copy."""
    record_path = context.cache.folder("find-links.json")
    old_stamps = read_record(record_path) or {}
    local_pins = context.sources.local_pins()
    names = set()
    new_stamps = {}
    for pin in resolution.pins.values():
        for file in local_pins.get(pin, []):
            if old_stamps.get(str(file)) != list(stamp(file)):
                names.add(name_of(pin))
                new_stamps[str(file)] = stamp(file)
    yield names
    if new_stamps:
        update_record(record_path, new_stamps)
