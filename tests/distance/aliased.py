"""An array of many gigabytes that takes a few megabytes, to test 64-bit positions."""

import ctypes
import mmap
import os
from contextlib import contextmanager

import numpy as np

_PIECE = 4 << 20
_MAP_FIXED = 0x10


@contextmanager
def aliased(size, own):
    """Gives `size` float64 values and a view of the last `own`, which alone keep their values.

    The rest is one small piece of memory, mapped again and again.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    with open(os.memfd_create("aliased"), "r+b") as file:
        file.truncate(8 * size)
        out = np.frombuffer(mmap.mmap(file.fileno(), 8 * size))
        access = mmap.PROT_READ | mmap.PROT_WRITE
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE | _MAP_FIXED
        for piece in range(8 * (size - own) // _PIECE):
            at = out.ctypes.data + piece * _PIECE
            if libc.mmap(at, _PIECE, access, flags, file.fileno(), 0) != at:
                raise OSError(ctypes.get_errno(), "mmap failed")
        yield out, out[-own:]
