"""The CPUs and the memory that a process may use, on mock trees of control groups."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

import congruo as cg
from congruo import _cgroups, _threads
from congruo._memory import available_memory

GIB = 2**30
UNLIMITED = 9223372036854771712  # as version 1 writes it

# Each has the process's groups, the mounts as (branch, folder, type, options), the files, and the least limits.
SYSTEMS = {
    "container, version 2": (
        "0::/",
        [("/", "all", "cgroup2", "rw,nsdelegate")],
        {"all/cpu.max": "150000 100000", "all/memory.max": 3 * GIB},
        (2, 3 * GIB),
    ),
    "container, version 1, with its own branch mounted": (
        "5:cpuset:/docker/ab\n4:cpu,cpuacct:/docker/ab\n3:memory:/docker/ab",
        [("/docker/ab", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"), ("/docker/ab", "memory", "cgroup", "rw,memory")],
        {
            "cpu,cpuacct/cpu.cfs_quota_us": 20000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 2 * GIB,
        },
        (1, 2 * GIB),
    ),
    "Slurm, version 2, limited above the task": (
        "0::/slurm/job_7/step_0/task_0",
        [("/", "all", "cgroup2", "rw")],
        {
            "all/slurm/cpu.max": "3200000 100000",
            "all/slurm/job_7/cpu.max": "200000 50000",
            "all/slurm/job_7/memory.max": 2 * GIB,
            "all/slurm/job_7/step_0/memory.max": 8 * GIB,
            "all/slurm/job_7/step_0/task_0/cpu.max": "max 100000",
            "all/slurm/job_7/step_0/task_0/memory.max": "max",
            "all/slurm/job_8/cpu.max": "100000 100000",
            "all/slurm/job_8/memory.max": GIB,
        },
        (4, 2 * GIB),
    ),
    "Slurm, version 1 beside an empty version 2": (
        "4:memory:/slurm/job_7/step_0\n1:cpu:/\n0::/",
        [("/", "cpu", "cgroup", "rw,cpu"), ("/", "memory", "cgroup", "rw,memory"), ("/", "unified", "cgroup2", "rw")],
        {
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": UNLIMITED,
            "memory/slurm/job_7/memory.limit_in_bytes": 3 * GIB,
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": UNLIMITED,
        },
        (None, 3 * GIB),
    ),
    "systemd, with escapes in the names": (
        r"0::/a\x2db.slice/run:1.scope",
        [(r"/a\134x2db.slice", r"my\040groups", "cgroup2", "rw")],
        {"my groups/run:1.scope/cpu.max": "300000 100000", "my groups/run:1.scope/memory.max": 2 * GIB},
        (3, 2 * GIB),
    ),
    "another group's branch mounted": (
        "0::/mine",
        [("/theirs", "all", "cgroup2", "rw")],
        {"all/cpu.max": "100000 100000", "all/memory.max": GIB},
        (None, None),
    ),
    "no control groups": ("", [], {}, (None, None)),
}


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    def pretend(groups, mounts, files):
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for branch, folder, kind, options in mounts:
            lines.append(f"30 22 0:26 {branch} {tmp_path}/{folder} rw,nosuid shared:4 - {kind} cgroup {options}")
        for name, text in (files | ({"cgroup": groups, "mountinfo": "\n".join(lines)} if groups else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        _threads._cpu_quotas.cache_clear()

    monkeypatch.setattr(_cgroups, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    yield pretend
    _threads._cpu_quotas.cache_clear()


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the mocks are Linux's files")


@on_linux
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_least_limit_of_the_group_and_its_ancestors_holds(system, pretend):
    *tree, (cpus, memory) = SYSTEMS[system]
    pretend(*tree)
    assert _threads.Team().size == (cpus or 64)
    assert min(_cgroups.memory_limits(), default=None) == memory
    total, used = psutil.virtual_memory().total, psutil.Process().memory_info()
    assert available_memory() == pytest.approx(min(memory or total, total) - used.rss + used.shared, abs=2**24)


@on_linux
@pytest.mark.parametrize(("setting", "expected"), [("2", 2), ("3,1", 3), ("9", 4), ("0", 4), ("many", 4)])
def test_omp_num_threads_lowers_the_default_but_not_a_request(setting, expected, pretend, monkeypatch):
    pretend("0::/", [("/", "all", "cgroup2", "rw")], {"all/cpu.max": "400000 100000"})
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert _threads.Team().size == expected
    assert _threads.Team(6).size == 6


@on_linux
def test_work_too_large_for_the_job_is_refused(pretend):
    pretend("0::/job", [("/", "all", "cgroup2", "rw")], {"all/job/memory.max": GIB // 2})
    with pytest.raises(ValueError, match=r"GiB of memory, and 0\.[0-4]\d GiB is available"):
        cg.pca(np.broadcast_to(1.0, (10**7, 10)))


def test_importing_congruo_needs_nothing_that_windows_lacks():
    script = """
import os, sys, numpy
sys.modules["resource"] = None
for name in ("sysconf", "sched_getaffinity"):
    vars(os).pop(name, None)
import congruo
print(congruo.pca([[0], [2]]).eigenvalues[0], congruo._threads.available_cpus() > 0, "psutil" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1.0", "True", "False"]
