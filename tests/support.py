import gc
import os
import signal
import sys
import threading
import time

import pytest

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="Windows has no fork, and on macOS it is unsafe")


def press_ctrl_c():
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)  # in this thread, as the console does; os.kill would end the process
    else:
        os.kill(os.getpid(), signal.SIGINT)


def assert_stops_on_ctrl_c(work, after=0.3):
    threads, timer = threading.active_count(), threading.Timer(after, press_ctrl_c)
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
