"""Tells a pure-Python source release, which is built unasked, from one that would start a compiler."""

import tarfile
import tempfile
import zipfile
from typing import IO

from packaging.requirements import Requirement

from reproof.environments.checkout.trees import is_native
from reproof.environments.index import listing
from reproof.environments.index.sources import Sources


def is_pure(requirement: Requirement, sources: Sources) -> bool:
    """No release has a platform's wheel, and the newest fitting source archive holds nothing to compile."""
    with listing.connect(sources) as client, tempfile.TemporaryFile() as copy:
        files = listing.files_through(client, requirement.name, sources)
        if any(tag.platform != "any" for file in files for tag in file.tags):
            return False
        archives = [file for file in files if not file.tags]
        fitting = [file for file in archives if requirement.specifier.contains(file.version, prereleases=True)]
        if not fitting:
            return False
        newest = max(fitting, key=lambda file: file.version)
        listing.download(client, newest, copy)
        copy.seek(0)
        try:
            return not any(map(is_native, _paths_in(copy, newest.name)))
        except (zipfile.BadZipFile, tarfile.TarError):
            return False


def _paths_in(archive: IO[bytes], filename: str) -> list[str]:
    if filename.endswith(".zip"):
        return zipfile.ZipFile(archive).namelist()
    with tarfile.open(fileobj=archive) as opened:
        return opened.getnames()
