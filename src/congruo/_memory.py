"""Refusing work that cannot fit in memory, before it allocates. Free memory never chooses how work is done."""

from congruo._cgroups import memory_limits

ALWAYS_FITS = 2**25  # bytes; smaller work would spend much of its time on asking


def available_memory() -> int:
    """Bytes this process could still take, under the machine's size, its control groups' limits and its own.

    What other processes hold is not counted, so that a busy machine refuses nothing that an idle one accepts.
    """
    import psutil  # type: ignore[import-untyped]  # takes 20 ms, which small work never pays

    process = psutil.Process()
    used = process.memory_info()
    size = min([psutil.virtual_memory().total, *memory_limits()])
    if not psutil.LINUX:
        return size - used.rss
    room = [size - (used.rss - used.shared)]  # pages of mapped files can be dropped
    for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        limit, _ = process.rlimit(kind)
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - taken)
    return min(room)


def fits_in_memory(size: float) -> bool:
    return size <= ALWAYS_FITS or size <= available_memory()


def require_memory(size: float, what: str, way_out: str) -> None:
    if size > ALWAYS_FITS and size > (available := available_memory()):
        raise ValueError(
            f"{what} would need {size / 2**30:,.2f} GiB of memory, and {max(available, 0) / 2**30:,.2f} GiB is "
            f"available; {way_out}"
        )
