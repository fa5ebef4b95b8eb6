"""A report of what this installation runs on."""

import platform

import numpy as np

from congruo._kernels import SIMD
from congruo._kernels.cpu import SUPPORTED
from congruo._threads import available_cpus

__version__ = "0.3.0"


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads."""
    print(f"congruo {__version__}, Python {platform.python_version()}, NumPy {np.__version__}, {platform.machine()}")
    print(f"instruction set: {SIMD} (this processor runs {', '.join(SUPPORTED)})")
    print(f"default workers: {available_cpus()}")
