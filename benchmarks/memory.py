"""Peak memory of a call, from the kernel's own high-water mark. Linux and glibc only."""

import ctypes
import multiprocessing
import pickle
import re
from pathlib import Path


def _kilobytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _measure(pickled, warm_up):
    call = pickle.loads(pickled)  # By value: a pool would put tensors in shared memory.
    if warm_up:
        warm_up()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, library_code = _kilobytes("VmRSS"), _kilobytes("RssFile")
    _result = call()
    library_code = _kilobytes("RssFile") - library_code
    return (_kilobytes("VmHWM") - before - library_code) * 1024 / 1e6


def peak_megabytes(call, warm_up=None):
    """What the first call in a new process adds to the resident set, results included."""
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(_measure, (pickle.dumps(call), warm_up))
