"""Keeping the threads of BLAS asleep. Once woken they spin for a tenth of a second, against ours in the next pass."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# OpenBLAS has one setting for the whole process, so two threads at once would restore each other's limit.
_LOCK = threading.RLock()
if sys.platform != "win32":
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes 3 ms. SciPy brings a BLAS of its own, so they are found again once it is loaded."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For a short stretch of algebra. Other threads wait to enter, so never wait for a team inside it."""
    with _LOCK, _libraries("scipy.linalg" in sys.modules).limit(limits=1):
        yield
