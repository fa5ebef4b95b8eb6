"""Real data, and peers, from R. It needs the packages that CONTRIBUTING.md lists."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.distance import squareform

import congruo
from bench.race import Timed


def rscript(code):
    return subprocess.run(["Rscript", "-e", code], check=True, capture_output=True, text=True).stdout


@functools.cache
def dataset(name, package="mlbench"):
    """The digits of scikit-learn, or the numeric columns and complete rows of a table in an R package."""
    if name == "digits":
        from sklearn.datasets import load_digits  # not above, where it would count in the peaks of bench.large

        return load_digits().data
    columns = "data.matrix(DNA[1:180])" if name == "DNA" else f"Filter(is.numeric, {name})"  # its bits are factors
    text = rscript(f"data({name}, package = '{package}'); write.csv(na.omit({columns}), row.names = FALSE)")
    return np.loadtxt(text.splitlines(), delimiter=",", skiprows=1)


def run_r(call, deltas):
    """Time a call that maps the dissimilarities `d`. It gets the classical map, `start`, for free."""
    start = congruo.classical_mds(deltas, metric="precomputed").embedding
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        np.r_[squareform(deltas).ravel(), start.T.ravel()].tofile(path)
        output = rscript(
            f"n <- {len(start)}; all <- matrix(readBin('{path}', 'double', n * (n + 2)), n); "
            "d <- as.dist(all[, 1:n]); start <- all[, n + 1:2]; invisible(lapply(c('MASS', 'vegan'), loadNamespace)); "
            f"times <- c(); while (sum(times) < 0.2) {{ began <- Sys.time(); points <- {call}; "
            "times <- c(times, as.numeric(Sys.time() - began, units = 'secs')) }; seconds <- median(times); "
            "cat(format(c(seconds, t(points)), digits = 17))"
        )
    numbers = np.array(output.split(), float)
    return Timed(numbers[0], numbers[1:].reshape(start.shape))
