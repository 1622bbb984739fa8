"""What the machine can do, and how to ask it for its fastest arithmetic."""

import ctypes
import gc
import mmap
import os
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

from isogloss.errors import UserError, first_line
from isogloss.torch_private import cpu_has_bfloat16


def pick_device(name: str | int | torch.device = "auto") -> torch.device:
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise UserError(f"device={name} cannot be used ({first_line(error)}); try device=auto") from error


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 products run in hardware. Emulated ones are slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    limit = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "DEFAULT").upper()
    allowed = limit in ("DEFAULT", "ALL") or any(name in limit for name in ("BF16", "FP16", "AMX", "AVX10"))
    return allowed and cpu_has_bfloat16()


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The floating-point type that a model runs in. Beside it, its large products may run in int8."""
    if precision in ("auto", "int8", "float"):
        return torch.bfloat16 if has_native_bfloat16(device) else torch.float32
    return getattr(torch, precision)


def one_to_a_core[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, with a core for each item if there are plenty: cores that share every operation wait for one another."""
    cores = torch.get_num_threads()
    if cores == 1 or len(items) < 3 * cores:
        yield from map(function, items)
        return

    def alone() -> None:
        torch.get_num_threads()  # a thread's first call resets its count
        torch.set_num_threads(1)

    pool = ThreadPoolExecutor(cores, initializer=alone)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # the count that new threads start with


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing large blocks back to the system, only to fault them in again on the next batch."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 1 << 30)


def release_memory() -> None:
    """Hand back what `keep_freed_memory` has kept, when the work to come is of another kind."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def page_out(tensor: torch.Tensor) -> None:
    """Let Linux take back the memory of weights that are mapped from a file. Any part that is used again is reread."""
    if sys.platform == "linux" and tensor.is_cpu:
        madv_pageout, start = 21, tensor.data_ptr() - tensor.data_ptr() % mmap.PAGESIZE  # from mman.h
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(tensor.nbytes), madv_pageout)
