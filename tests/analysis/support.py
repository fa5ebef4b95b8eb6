import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from congruo._permutations import Permutations


def survey(n, seed=0):
    """Counts of species, and what is known of their sites."""
    rng, sites = np.random.default_rng(seed), [f"site{k}" for k in range(n)]
    env = pd.DataFrame(
        {
            "use": rng.permutation(np.resize(["hay", "pasture", "hay", "wood"], n)),
            "depth": rng.normal(size=n),
            "wet": rng.permutation(np.arange(n) % 2 == 0),
        },
        index=sites,
    )
    counts = 1 + rng.poisson(np.exp(1 + 0.2 * np.outer(env["depth"], rng.normal(size=6))))
    return pd.DataFrame(counts, index=sites, columns=list("abcdef")), env


def bray_curtis(counts):
    return squareform(pdist(counts, "braycurtis"))


def orders_drawn(n, count, strata=None):
    """The permutations that a test takes with ``rng=0``."""
    return Permutations(n, count, strata, 0).orders(1, count + 1).tolist()


def as_lists(frame):
    return [frame[column].tolist() for column in frame]
