"""What is known of PyTorch's indexes, and when Reproof turns to the one with CPU builds."""

import functools
import re
import sys
from urllib.parse import urlsplit

from reproof.environments.index.sources import Sources
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import is_index_for_a_device

BUILT_TOGETHER = ("torch", "torchvision", "torchaudio")  # a CUDA build of one fails beside a CPU build of another


def wants_a_cpu_build(spec: EnvironmentSpec, sources: Sources) -> bool:
    """Whether torch is to come from PyTorch's CPU index: no GPU is in use, and the user has chosen no index."""
    if spec.cuda or spec.platform or sys.platform != "linux":  # elsewhere, the plain build is a CPU build
        return False
    if sources.index or sources.extra_indexes or sources.find_links or sources.no_index:
        return False
    return not sources.setting("torch-backend") and uses_no_gpu(spec)


def uses_no_gpu(spec: EnvironmentSpec) -> bool:
    from reproof.guest import cuda

    return spec.hides_gpus or not cuda.cards()


@functools.cache
def has_storage_dates(index: str) -> bool:
    """Whether it looks like an index of PyTorch's, or a mirror of one.

    These give a file's last change in their storage as its upload time. That can be years after its release.
    """
    parts = urlsplit(index)
    return is_index_for_a_device(parts.path) or bool(re.search(r"pytorch|/whl(/|$)", f"{parts.hostname}{parts.path}"))


def may_meet_storage_dates(sources: Sources) -> bool:
    indexes = (sources.index or "", *sources.extra_indexes)
    return bool(sources.setting("torch-backend")) or any(map(has_storage_dates, indexes))
