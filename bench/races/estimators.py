"""The estimators against scikit-learn's, through `fit_transform` and `transform` with default options."""

import pandas as pd
from sklearn import decomposition, manifold
from sklearn.datasets import load_digits

import congruo
from bench.race import Race
from bench.races.pca import decaying, variance_shown
from congruo import estimators


def digits(rows):
    return lambda: (load_digits().data[:rows],)


def stress(embedding, X):
    return congruo.stress(X, embedding).normalized


def race(title, inputs, ours, theirs, target, score):
    runners = {"congruo": ours.fit_transform, "scikit-learn": theirs.fit_transform}
    return Race(f"estimators, {title}", inputs, runners, {"scikit-learn": target}, score)


def frame():
    return (pd.DataFrame(*decaying(200_000, 30)).add_prefix("x"),)


def fitted():
    (X,) = decaying(200_000, 30)
    return estimators.PCA(2).fit(X), decomposition.PCA(2).fit(X), X


RACES = [
    race("PCA of 150 x 4", lambda: decaying(150, 4), estimators.PCA(2), decomposition.PCA(2), 1, None),
    race("PCA of a 200,000 x 30 frame", frame, estimators.PCA(2), decomposition.PCA(2), 2, variance_shown),
    Race(
        "estimators, PCA.transform of 200,000 x 30",
        fitted,
        {"congruo": lambda ours, _, X: ours.transform(X), "scikit-learn": lambda _, theirs, X: theirs.transform(X)},
        {"scikit-learn": 2},
    ),
    race("ClassicalMDS of 1,797 digits", digits(1797), estimators.ClassicalMDS(), manifold.ClassicalMDS(), 2, stress),
    race("MDS of 500 digits", digits(500), estimators.MDS(), manifold.MDS(init="classical_mds"), 2, stress),
]
