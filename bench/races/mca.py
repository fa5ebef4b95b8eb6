"""Multiple correspondence analysis, against FactoMineR. Both get categoricals and keep five axes, its default."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import congruo
from bench.data import rscript
from bench.race import Race, Timed
from tests.oracles.pca import svd_mca


def questionnaire(n, n_questions):
    """Five answers to each question, from four classes that each have a favourite."""
    rng = np.random.default_rng(0)
    favourites = rng.integers(5, size=(4, n_questions))[rng.integers(4, size=n)]
    codes = np.where(rng.random(favourites.shape) < 0.4, favourites, rng.integers(5, size=favourites.shape))
    return (pd.DataFrame(codes).astype("category"),)


def factominer(answers):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        answers.to_csv(path, index=False)
        output = rscript(
            f"answers <- read.csv('{path}', colClasses = 'factor'); library(FactoMineR); times <- c(); "
            "while (sum(times) < 0.5) { began <- Sys.time(); result <- MCA(answers, graph = FALSE); "
            "times <- c(times, as.numeric(Sys.time() - began, units = 'secs')) }; "
            "cat(format(c(median(times), result$eig[1:5, 1]), digits = 17))"
        )
    seconds, *eigenvalues = map(float, output.split())
    return Timed(seconds, eigenvalues)


def race(n, n_questions, target, plain=False):
    runners = {"congruo": lambda answers: congruo.mca(answers, 5).eigenvalues, "FactoMineR": factominer}
    if plain:
        runners["Python and NumPy's SVD"] = lambda answers: svd_mca(answers.to_numpy().tolist(), 5).eigenvalues
    inputs, targets = partial(questionnaire, n, n_questions), {"FactoMineR": target}
    return Race(f"mca, {n:,} x {n_questions}", inputs, runners, targets, lambda eigenvalues, _: sum(eigenvalues))


RACES = [race(300, 18, 2, plain=True), race(100_000, 20, 10)]
