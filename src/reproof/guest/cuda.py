"""Asks the CUDA driver itself, so the answers hold for every framework."""

import sys
from typing import Any, List, Optional


def cards() -> List[str]:
    """The names of the visible cards."""
    import ctypes

    driver = _driver()
    if driver is None or driver.cuInit(0) != 0:
        return []
    names = []
    for device in _devices(driver):
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        names.append(name.value.decode(errors="replace"))
    return names


def card_in_use() -> Optional[str]:
    """The card that this process has worked on, which asking a framework for one does not amount to."""
    try:
        import ctypes
    except ImportError:  # a Python built without libffi
        return None

    driver = _driver()
    if driver is None:
        return None
    for device in _devices(driver):
        flags = ctypes.c_uint()
        active = ctypes.c_int()
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        if active.value:
            return cards()[device]
    return None


def _driver() -> Any:
    import ctypes

    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def _devices(driver: Any) -> range:
    import ctypes

    count = ctypes.c_int()
    return range(count.value if driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0)
