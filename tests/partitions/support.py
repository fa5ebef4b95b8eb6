"""Tables and strategies that several test files use."""

import pickle

import numpy as np
from hypothesis import strategies as st

import congruo as cg
from congruo.partitions.indices.registry import INDICES

PAPER = [[248, 0, 0, 2], [1, 198, 27, 9], [2, 6, 43, 202], [0, 58, 192, 12]]
LABEL_FREE = [name for name in INDICES if name != "kappa"]
EDGES = [edge + step for edge in (2, 8, 16, 64, 256, 512, 2048, 8192) for step in (-1, 0, 1)]
LAYOUTS = {
    "contiguous": lambda x: x,
    "strided": lambda x: x.repeat(3)[::3],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1),
    "column": lambda x: x[:, None],
}

# Every public function of two partitions, reduced to numbers that do not depend on the labels' type.
CALLS = {
    "indices": lambda a, b: list(every_index(a, b).values()),
    "kappa": cg.kappa,
    "contingency": lambda a, b: cg.contingency(a, b).to_dense(),
    "compare": lambda a, b: cg.compare(a, b).j_index,
    "pairwise": lambda a, b: cg.pairwise([a, b], index="homogeneity"),
    "match_classes": lambda a, b: cg.kappa(a, cg.match_classes(a, b).relabel(b)),
    "kappa_test": lambda a, b: list(vars(cg.kappa_test(a, b)).values()),
    "independence_test": lambda a, b: cg.independence_test(a, b, n_resamples=9, rng=0).samples,
    "confidence_interval": lambda a, b: list(cg.confidence_interval(a, b)),
}

table = cg.Contingency.from_counts
seeds = st.integers(0, 2**32 - 1)


def related(n, p, q, seed=0, copied=0.5):
    rng = np.random.default_rng(seed)
    a = rng.integers(p, size=n)
    return a, np.where(rng.random(n) < copied, a % q, rng.integers(q, size=n))


def random_counts(rng, most_classes=5):
    """A table of any shape, from nearly empty to full and from balanced to lopsided, with no empty class."""
    shape = rng.integers(1, most_classes + 1, size=2)
    shares = rng.dirichlet(np.full(shape.prod(), rng.choice([0.1, 0.5, 5])))
    counts = rng.multinomial(rng.choice([3, 8, 20, 100]), shares).reshape(shape)
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def is_identical(counts):
    return np.count_nonzero(counts) == max(np.shape(counts)) == min(np.shape(counts))


def every_index(a, b=None, **options):
    return {name: getattr(cg, name)(a, b, **options) for name in LABEL_FREE}


def by_label(counted):
    cells = counted.to_sparse().tocoo()
    labels = zip(counted.row_labels[cells.row].tolist(), counted.col_labels[cells.col].tolist(), strict=True)
    return dict(zip(labels, cells.data.tolist(), strict=True))


def unpickled_unaligned(value):
    """A copy whose arrays lie at odd addresses, as they may on a Dask worker."""
    buffers = []
    header = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(header, buffers=[memoryview(b"\0" + bytes(buffer.raw()))[1:] for buffer in buffers])


@st.composite
def label_pairs(draw):
    classes = st.integers(0, draw(st.integers(0, 6))), st.integers(0, draw(st.integers(0, 6)))
    return tuple(np.array(draw(st.lists(st.tuples(*classes), min_size=1, max_size=40))).T.copy())
