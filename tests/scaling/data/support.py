import numpy as np

from congruo._threads import Team
from congruo.scaling.data.reading import read_objects


def as_read(data, metric, workers=None):
    """The square matrix of dissimilarities that the kernels see."""
    with Team(workers) as team:
        pairs = read_objects(data, metric, team).pairs(team)
    return np.ldexp(pairs.source.rows(np.arange(pairs.n)), pairs.exponent)
