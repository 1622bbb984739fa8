"""This process: its place among those that were started together, and the memory that it has used."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from isogloss.errors import UserError


class Rank(NamedTuple):
    number: int = 0
    total: int = 1


ALONE = Rank()


def launched_rank() -> Rank:
    """This process's place among those that torchrun, Lightning or SLURM started."""
    for keys in (("RANK", "WORLD_SIZE"), ("LOCAL_RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_NTASKS")):
        number, count = (os.environ.get(key, "") for key in keys)
        # A shell inside an allocation has SLURM's variables too, but is one process.
        interactive = keys[0] == "SLURM_PROCID" and os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive")
        if number and count and not interactive:
            if not (number.isdecimal() and count.isdecimal() and int(number) < int(count)):
                raise UserError(f"{keys[0]}={number} does not fit {keys[1]}={count}; correct or unset them")
            return Rank(int(number), int(count))
    return ALONE


def is_first_process() -> bool:
    return launched_rank().number == 0


def peak_memory_gb() -> float:
    if sys.platform == "linux":  # where getrusage would count the parent's memory too
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kilobytes) * 1024 / 1e9
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
