"""Refusing work that cannot fit in memory, before it allocates."""

import os
import resource
from pathlib import Path

ALWAYS_FITS = 2**25
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Bytes this process could still take, under the machine's size, its container's and its own limits."""
    page = os.sysconf("SC_PAGE_SIZE")
    usage = Path("/proc/self/statm")
    mapped, resident, shared, _, _, data, _ = (
        [int(pages) * page for pages in usage.read_text().split()] if usage.exists() else [0] * 7
    )
    caps = [Path(path).read_text().strip() for path in CGROUP_LIMITS if os.path.exists(path)]
    size = min([os.sysconf("SC_PHYS_PAGES") * page, *(int(cap) for cap in caps if cap.isdecimal())])
    limits = [(resource.getrlimit(resource.RLIMIT_AS)[0], mapped), (resource.getrlimit(resource.RLIMIT_DATA)[0], data)]
    return min([size - resident + shared, *(cap - used for cap, used in limits if cap != resource.RLIM_INFINITY)])


def fits_in_memory(size: float) -> bool:
    return size <= ALWAYS_FITS or size <= available_memory()


def require_memory(size: float, what: str, way_out: str) -> None:
    if not fits_in_memory(size):
        raise ValueError(
            f"{what} would need {size / 2**30:,.2f} GiB of memory, and {available_memory() / 2**30:,.2f} GiB is "
            f"available; {way_out}"
        )
