"""A mirror is a folder of links to the user's files. Each link is replaced by a private copy before it is changed."""

import contextlib
import os
import stat
from typing import Iterator, Optional

_MARK = "/."  # starts the target of each link that we made, which tells it from a link of the user's own
_OF_THE_KERNEL = ("/proc/", "/sys/", "/dev/")


def link_to(original: str, link: str) -> None:
    os.symlink(_MARK + original, link)


def original_behind(target: str) -> Optional[str]:
    """The file that a link of ours stands for, given the link's target. None for any other link."""
    return target[len(_MARK) :] if target.startswith(_MARK + "/") else None


def original_of(path: str) -> Optional[str]:
    try:
        return original_behind(os.readlink(path))
    except (OSError, ValueError):
        return None


def fill(folder: str, original: str, mirror: Optional[str]) -> None:
    """Makes `folder`, with a link for each entry of `original`."""
    os.mkdir(folder)
    with contextlib.suppress(PermissionError), os.scandir(original) as entries:
        for entry in entries:
            link = os.path.join(folder, entry.name)
            if entry.is_symlink():
                os.symlink(mirrored_target(os.readlink(entry.path), mirror), link)
            elif entry.name == "HEAD" and entry.is_file() and os.access(entry.path, os.R_OK):
                _copy(entry.path, link, with_content=True)  # with a link there, git sees no repository
            else:
                link_to(entry.path, link)


def mirrored_target(target: str, mirror: Optional[str]) -> str:
    """A link of the user's keeps its meaning inside the mirror, so that a write through it is private too."""
    is_the_kernels = target.startswith(_OF_THE_KERNEL) and not target.startswith("/dev/shm/")
    if mirror and os.path.isabs(target) and not is_the_kernels:
        return mirror + target
    return target


def make_private(link: str, mirror: Optional[str], with_content: bool = True) -> bool:
    """Replaces a link to a folder by a folder of links, and a link to a file by a copy.

    False where the link stands for something else, such as a device or a file that is gone.
    """
    original = original_of(link)
    if original is None or not (os.path.isdir(original) or os.path.isfile(original)):
        return False
    draft = os.path.join(os.path.dirname(link), f".reproof-{os.urandom(6).hex()}")
    with unlocked(os.path.dirname(link)):
        if os.path.isdir(original):
            fill(draft, original, mirror)
            os.chmod(draft, private_mode(original))
            os.unlink(link)
        else:
            _copy(original, draft, with_content)
        os.replace(draft, link)
    return True


def private_mode(original: str) -> int:
    """The mode for a copy that we own. It gives us the rights that we have on the original, and no more."""
    mode = stat.S_IMODE(os.stat(original).st_mode)
    if not hasattr(os, "geteuid") or os.stat(original).st_uid == os.geteuid():
        return mode
    rights = {os.R_OK: stat.S_IRUSR, os.W_OK: stat.S_IWUSR, os.X_OK: stat.S_IXUSR}
    ours = sum(bit for right, bit in rights.items() if os.access(original, right))
    return mode & ~stat.S_IRWXU | ours


@contextlib.contextmanager
def unlocked(folder: str) -> Iterator[None]:
    """Lets us change a private folder that is read-only, as its original is."""
    if os.access(folder, os.W_OK):
        yield
        return
    mode = os.stat(folder).st_mode
    os.chmod(folder, mode | stat.S_IRWXU)
    try:
        yield
    finally:
        os.chmod(folder, mode)


def _copy(original: str, copy: str, with_content: bool) -> None:
    import shutil

    if with_content:
        shutil.copy2(original, copy)
    else:
        open(copy, "x").close()
    os.chmod(copy, private_mode(original))
