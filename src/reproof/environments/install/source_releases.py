"""Tells a pure-Python source release, which is safe to build unasked, from one that would start a compiler."""

import tarfile
import tempfile
import zipfile

from packaging.requirements import Requirement

from reproof.environments.checkout.trees import is_native
from reproof.environments.index import listing
from reproof.environments.index.sources import Sources


def is_pure(requirement: Requirement, sources: Sources) -> bool:
    """No release has a platform's wheel, and the newest fitting source archive holds nothing to compile."""
    files = listing.files_of(requirement.name, sources)
    if any(tag.platform != "any" for file in files for tag in file.tags):
        return False
    archives = [file for file in files if not file.tags and requirement.specifier.contains(file.version, True)]
    if not archives:
        return False
    newest = max(archives, key=lambda file: file.version)
    with tempfile.TemporaryFile() as copy:
        listing.download(newest, copy, sources)
        copy.seek(0)
        try:
            if newest.name.endswith(".zip"):
                names = zipfile.ZipFile(copy).namelist()
            else:
                with tarfile.open(fileobj=copy) as archive:
                    names = archive.getnames()
        except (zipfile.BadZipFile, tarfile.TarError):
            return False
    return not any(map(is_native, names))
