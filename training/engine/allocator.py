"""The C allocator's settings. They hold for the whole process, so only commands change them."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, which must zero it for the next step.

    Call it before torch is imported. The heap still grows at times, and huge pages make that cheap.
    """
    if platform.libc_ver()[0] == "glibc":
        if os.path.exists("/sys/kernel/mm/transparent_hugepage"):  # Without them torch would warn.
            os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
