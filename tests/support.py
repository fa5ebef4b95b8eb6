import gc
import os
import signal
import threading
import time

import pytest


def assert_stops_on_ctrl_c(work, after=0.3):
    threads, timer = threading.active_count(), threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    gc.disable()  # Hypothesis watches collections with a callback, in which an interrupt would be lost
    try:
        start = time.perf_counter()
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            work()
        assert time.perf_counter() - start < after + 1
    finally:
        timer.cancel()
        timer.join()
        gc.enable()
    assert threading.active_count() <= threads
