"""The compiled metrics, for single pairs, for runs of doubles and for tiles of floats alike.

A metric adds up a term over the features and then finishes the sum. To add one, name it in the enum and in
`metric_names`, and give it a branch in `measure` and `finish`; a new kind of term also takes an empty type in `term_t`
and a branch in `add_term`. The Python side learns of it from `metric_names`.

Objects lie in panels, [panel][feature][32 objects], so that a vector holds one feature of several objects. The shares
(Bray-Curtis, Jaccard, Dice) read each object's total from one more column after the features. Jaccard and Dice
take 32 presences to a feature, as the whole number that they spell plus 2^52.

Squared gaps take two operations a feature, and dot products one. So wide rows may go by PRODUCTS and `from_products`,
which leaves to the gaps each pair so near that it would lose its digits.
"""

from congruo._kernels.lanes cimport LANES, vector
from congruo._kernels.vectors cimport (bits_apart, if_above, if_unequal, lanes_t, magnitude, maximum, root, scalar,
                                       singles, spread)

cdef enum:
    PANEL = 32
    GROUP = 4  # points that share each reading of a panel
    FLOAT_GROUP = 8  # the same for floats, which take half the registers

cdef enum:
    EUCLIDEAN, SQEUCLIDEAN, CITYBLOCK, CHEBYSHEV, HAMMING, GOWER, BRAYCURTIS, JACCARD, DICE, PRODUCTS


cdef inline tuple metric_names():
    return "euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming", "gower", "braycurtis", "jaccard", "dice"


# How Gower's coefficient treats one feature.
cdef struct Column:
    double weight
    double cap  # of the gap: 1 for the codes of categories
    double floor  # a pair counts if its sum is above this, which two absences or a missing value are not


cdef struct Formula:
    int metric
    Py_ssize_t n_features, width  # the width includes the column of totals
    const Column* columns


cdef inline Formula read_formula(str metric, Py_ssize_t width, const double[:, ::1] columns) except *:
    cdef Formula formula = Formula(metric_names().index(metric), width, width, NULL)
    if formula.metric in (BRAYCURTIS, JACCARD, DICE):
        formula.n_features -= 1
    if formula.n_features < 1:
        raise ValueError("there are no features")
    if formula.metric == GOWER:
        if columns is None or columns.shape[0] != width or columns.shape[1] != 3:
            raise ValueError("gower needs a weight, a cap and a floor for each feature")
        formula.columns = <const Column*>&columns[0, 0]
    return formula


# Empty types, which have the loop over features compiled once for each term and each height.
ctypedef struct Squares:
    char unused
ctypedef struct Products:
    char unused
ctypedef struct Sizes:
    char unused
ctypedef struct Largest:
    char unused
ctypedef struct Unequal:
    char unused
ctypedef struct Mixed:
    char unused
ctypedef struct Bits:
    char unused
ctypedef struct Single:
    char unused
ctypedef struct Grouped:
    char unused

ctypedef fused term_t:
    Squares
    Products
    Sizes
    Largest
    Unequal
    Mixed
    Bits

ctypedef fused height_t:
    Single
    Grouped


cdef inline void add_term(term_t* _term, const Formula* formula, Py_ssize_t feature, lanes_t a, lanes_t b,
                          lanes_t* total, lanes_t* weight) noexcept nogil:
    cdef lanes_t gap = b - a, share
    if term_t is Squares:
        total[0] += gap * gap
    elif term_t is Products:
        total[0] += a * b
    elif term_t is Sizes:
        total[0] += magnitude(gap)
    elif term_t is Largest:
        total[0] = maximum(total[0], magnitude(gap))
    elif term_t is Unequal:
        total[0] += if_unequal(a, b, spread(a, 1))
    elif term_t is Bits:
        total[0] += bits_apart(a, b)
    else:
        share = spread(a, formula.columns[feature].weight)
        gap = -maximum(-magnitude(gap), spread(a, -formula.columns[feature].cap))
        total[0] += if_above(a + b, spread(a, formula.columns[feature].floor), share * gap)
        weight[0] += if_above(a + b, spread(a, formula.columns[feature].floor), share)


cdef inline lanes_t finish(term_t* _term, const Formula* formula, lanes_t total, lanes_t whole) noexcept nogil:
    """`whole` is the weight of the features compared, or the sum of the two objects' totals. 0 of 0 is 0."""
    if term_t is Squares:
        if formula.metric == EUCLIDEAN:
            total = root(total)
    elif term_t is Unequal:
        whole = spread(total, formula.n_features)
        total = total / whole
    elif term_t is Bits and formula.metric == JACCARD:  # what is in common counts once
        total = if_unequal(whole, spread(whole, 0), (total + total) / (whole + total))
    elif term_t is Bits or term_t is Mixed or (term_t is Sizes and formula.metric == BRAYCURTIS):
        total = if_unequal(whole, spread(whole, 0), total / whole)
    return total


cdef inline void from_products(const Formula* formula, double own, const lanes_t* norms, double nearest,
                               Py_ssize_t n_vectors, lanes_t* values) noexcept nogil:
    """Given squared norms. A pair whose square is not over `nearest` times their sum becomes 0."""
    cdef lanes_t whole, square, distance, share = spread(norms[0], nearest)
    cdef Py_ssize_t k
    for k in range(n_vectors):
        whole = spread(share, own)
        whole += norms[k]
        square = whole - (values[k] + values[k])
        distance = finish(<Squares*>NULL, formula, square, whole)
        values[k] = if_above(square, share * whole, distance)


cdef inline lanes_t coordinate(lanes_t like, const void* point, Py_ssize_t feature) noexcept nogil:
    """In every lane. A point of floats lies in a panel, and one of doubles in a row."""
    if lanes_t is singles:
        return spread(like, (<const float*>point)[feature * PANEL])
    else:
        return spread(like, (<const double*>point)[feature])


cdef inline void measure_strips(term_t* term, height_t* _height, const Formula* formula, const void** points,
                                lanes_t* panels, size_t size, lanes_t* out, size_t out_step) noexcept nogil:
    """The points against as many objects at a time as keeps the sums in registers."""
    cdef int lanes = 1 if lanes_t is scalar else LANES if lanes_t is vector else 2 * LANES
    cdef int across = 1 if lanes_t is scalar else PANEL // lanes  # vectors in one feature of a panel
    cdef int height = 1 if height_t is Single else FLOAT_GROUP if lanes_t is singles else GROUP
    cdef int row, k, width = min(across, 4 if LANES == 8 else 8 // height)
    cdef lanes_t totals[FLOAT_GROUP][8]
    cdef lanes_t wholes[FLOAT_GROUP][8]
    cdef lanes_t a, zero = spread(panels[0], 0)
    cdef lanes_t* strip
    cdef Py_ssize_t feature, n_features = formula.n_features
    cdef size_t done = 0  # in vectors
    while done * lanes < size:
        strip = panels + (done - done % across) * formula.width + done % across
        for row in range(height):
            for k in range(width):
                totals[row][k], wholes[row][k] = zero, zero
        for feature in range(n_features):
            for row in range(height):
                a = coordinate(zero, points[row], feature)
                for k in range(width):
                    add_term(term, formula, feature, a, strip[feature * across + k], &totals[row][k], &wholes[row][k])
        for row in range(height):
            for k in range(width):
                if (term_t is Sizes or term_t is Bits) and formula.width > n_features:
                    wholes[row][k] = coordinate(zero, points[row], n_features) + strip[n_features * across + k]
                out[row * (out_step // lanes) + done + k] = finish(term, formula, totals[row][k], wholes[row][k])
        done += width


cdef inline void measure(height_t* height, const Formula* formula, const void** points, lanes_t* panels, size_t size,
                         lanes_t* out, size_t out_step) noexcept nogil:
    """One point, or a group, against `size` objects, rounded up to a panel at most. Scalars take a row for a panel.

    Each point's results start `out_step` numbers after the last one's.
    """
    if formula.metric in (EUCLIDEAN, SQEUCLIDEAN):
        measure_strips(<Squares*>NULL, height, formula, points, panels, size, out, out_step)
    elif formula.metric == PRODUCTS:
        measure_strips(<Products*>NULL, height, formula, points, panels, size, out, out_step)
    elif formula.metric in (CITYBLOCK, BRAYCURTIS):
        measure_strips(<Sizes*>NULL, height, formula, points, panels, size, out, out_step)
    elif formula.metric == CHEBYSHEV:
        measure_strips(<Largest*>NULL, height, formula, points, panels, size, out, out_step)
    elif formula.metric == HAMMING:
        measure_strips(<Unequal*>NULL, height, formula, points, panels, size, out, out_step)
    elif formula.metric == GOWER:
        measure_strips(<Mixed*>NULL, height, formula, points, panels, size, out, out_step)
    else:
        measure_strips(<Bits*>NULL, height, formula, points, panels, size, out, out_step)
