"""The limits that Linux control groups put on this process, in a container, a Slurm job or a systemd unit.

A limit on any ancestor of the process's group binds it too. psutil reads no such limits, and joblib's `cpu_count` reads
only those of the root, which is the process's own group in a container but not on a host.
"""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def _read(path: Path) -> str:
    """Empty if there is no such file: each version has its own, and other systems have none."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""


def _folders(controller: str) -> Iterator[Path]:
    """The folders of the process's group and of its ancestors. The two files' formats are in cgroups(7) and proc(5)."""
    groups = {}  # by controller; the one hierarchy of version 2 names none
    for line in _read(PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        groups.update(dict.fromkeys(controllers.split(","), PurePosixPath(path)))

    for line in _read(PROCESS / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        if filesystem.startswith("cgroup2 "):
            group = groups.get("")
        elif filesystem.startswith("cgroup ") and controller in filesystem.split()[-1].split(","):
            group = groups.get(controller)
        else:
            continue
        # A container may mount only its own branch of the hierarchy. Unit names have backslashes, which are escaped.
        branch, mount_point = (field.replace(r"\040", " ").replace(r"\134", "\\") for field in mount.split()[3:5])
        if group is not None and group.is_relative_to(branch) and ".." not in group.parts:
            inside = group.relative_to(branch)
            yield from (Path(mount_point, level) for level in (inside, *inside.parents))


def cpu_limits() -> list[int]:
    """Each quota of processor time, rounded up to whole CPUs."""
    limits = []
    for folder in _folders("cpu"):
        version_1 = [_read(folder / "cpu.cfs_quota_us"), _read(folder / "cpu.cfs_period_us")]
        quota, period = _read(folder / "cpu.max").split() or version_1
        if quota.isdecimal():  # "max" and -1 mean none
            limits.append(-(-int(quota) // int(period)))
    return limits


def memory_limits() -> list[int]:
    """Each limit on memory, in bytes."""
    texts = (_read(folder / name) for folder in _folders("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return [int(text) for text in texts if text.isdecimal()]
