"""Running fixed blocks of work on threads that live for one call."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Self

from congruo._cgroups import cpu_limits
from congruo._checks import check_count, import_extra
from congruo._types import Array

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Flag = bytes | bytearray
NEVER = bytes(1)  # for kernels that run outside a team

_cpu_quotas = cache(cpu_limits)  # reading them takes longer than a small call


def available_cpus() -> int:
    """The CPUs that this process may run on, within its quotas and OMP_NUM_THREADS."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min([count, *_cpu_quotas()])
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(count, int(cap)) if cap.isdecimal() and int(cap) > 0 else count


def blocks(size: int, longest: float) -> list[slice]:
    """Cut range(size) into nearly equal slices of at most `longest` items: one slice, or an even number."""
    count = -(-size // max(int(longest), 1))
    count = min(count + count % 2, size) if count > 1 else count
    return [slice(size * k // count, size * (k + 1) // count) for k in range(count)]


class Team:
    """The calling thread and its helpers. Results come in the order of the items, whichever thread made them."""

    def __init__(self, workers: int | None = None, progress: bool = False) -> None:
        self._workers = None if workers is None else check_count("workers", workers)
        self._progress = progress
        self._on_wave: Callable[[int], object] = int
        self._pool: ThreadPoolExecutor | None = None
        self.stop = bytearray(1)  # raised at the end, so that helpers give up after Ctrl-C; kernels can read it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop[0] = 1
        if self._pool is not None:
            self._pool.shutdown()

    @property
    def size(self) -> int:
        if self._workers is None:
            self._workers = available_cpus()
        return self._workers

    def _submit(self, work: Callable[[], None]) -> Future[None]:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.size - 1, "congruo")
        return self._pool.submit(work)

    @contextmanager
    def standing_by(self, most: int, assist: Callable[[], None], dismiss: Callable[[], None]) -> Iterator[None]:
        """Have up to `most` helpers `assist` a kernel that shares out its own work, until it can `dismiss` them."""
        try:
            for _ in range(most and min(most, self.size - 1)):
                self._submit(assist)
            yield
        finally:
            dismiss()

    def map[Item, Result](self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if len(items) < 2 or self.size == 1:
            return [function(item) for item in items]
        results: dict[int, Result] = {}
        waiting = list(range(len(items)))[::-1]
        lock = threading.Lock()

        def take() -> int | None:
            with lock:
                return waiting.pop() if waiting else None

        def abandon() -> None:
            with lock:
                waiting.clear()

        def work() -> None:
            try:
                while (position := take()) is not None:
                    results[position] = function(items[position])
            finally:
                abandon()

        try:
            helpers = [self._submit(work) for _ in range(min(self.size, len(items)) - 1)]
            work()
        finally:
            abandon()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[position] for position in range(len(items))]

    def stream[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], ahead: int = 8
    ) -> Iterator[Result]:
        """Like `map`, but holding at most `ahead` results per thread at a time."""
        wave = len(items) if len(items) <= ahead else ahead * self.size
        for start in range(0, len(items), max(wave, 1)):
            results = self.map(function, items[start : start + wave])
            self._on_wave(len(results))
            yield from results

    @contextmanager
    def bar(self, description: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
        """Yield a function that advances a progress bar, which shows only if one was asked for."""
        if not self._progress:
            yield int
            return

        class Bar(import_extra("tqdm.auto", "progress").tqdm):  # type: ignore[misc]
            monitor_interval = 0  # tqdm's monitor thread would outlive the call

        with Bar(total=total, desc=description) as bar:
            yield bar.update

    @contextmanager
    def counting_blocks(self) -> Iterator[Self]:
        """The team, with a bar that counts what it streams: for work that has no steps of its own."""
        with self, self.bar("blocks") as self._on_wave:
            yield self


SERIAL = Team(1)


def sort_in_place(keys: Array, team: Team) -> None:
    """Split around medians until each thread has a part, and no part is long enough to hold up Ctrl-C."""

    def halve(part: Array) -> tuple[Array, Array]:
        middle = len(part) // 2
        part.partition(middle)
        return part[:middle], part[middle:]

    parts = [keys]
    while len(parts[0]) > 2**25 or (len(parts[0]) > 2**19 and len(parts) < team.size):
        parts = [half for halves in team.map(halve, parts) for half in halves]
    team.map(lambda part: part.sort(), parts)
