"""The search for a consensus: k-means on the partitions' indicators, with classes split and merged between runs.

A class's centre is the share of its members in each class of each partition, so no classes are matched, and the
partitions may have any numbers of them. All that is needed of pairs of individuals comes from the same tables.
"""

from collections.abc import Callable, Iterator

import numpy as np

from congruo._kernels.profiles import SIDE_BY_SIDE, best_of_all, best_of_listed
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.partitions.ensembles.profiles import Ensemble, Profiles

MOST_CLASSES = 500  # that are split and merged, at a cost that grows with their cube
MOST_GAINS = 2**22  # in a dense array of columns by classes
MOST_CANDIDATES = 64  # for the members of one column; a giant class would otherwise list every singleton
BLOCK_VOTES = 2**20
MOST_STEPS, MOST_ROUNDS = 30, 20
MOST_STARTS, START_VOTES = 5, 2**15  # with few individuals, one start of k-means can stop 4% below the best
SETTLED = 1e-3  # the share of individuals that may still move when k-means stops
NO_GAIN = 1e-4  # relative
ROUNDING = 1e-9
# The mean confidence under which a class must show that it stands apart. In k-means runs on wine and digits, stray
# individuals had 0.03, and small groups that some runs found 0.14 to 0.46.
DOUBTFUL = 0.1


def _listed_by_column(profiles: Profiles) -> tuple[Array, Array]:
    """Where each column's list starts, and the cells in it: those with the most members."""
    lengths = np.bincount(profiles.columns, minlength=len(profiles.ensemble.owners))
    cells = np.argsort(profiles.columns, kind="stable")
    if lengths.max() > MOST_CANDIDATES:
        cells = np.lexsort((-profiles.counts, profiles.columns))
        ranks = np.arange(len(cells)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        cells, lengths = cells[ranks < MOST_CANDIDATES], np.minimum(lengths, MOST_CANDIDATES)
    return np.concatenate([[0], np.cumsum(lengths)]), cells


def _nearest(profiles: Profiles, team: Team, by_majority: bool) -> Array:
    """Each individual's nearest centre. In one partition, the squared distance is 1 - 2 share + the centre's square.

    `by_majority` first sends it to the largest class with which most partitions put it. That does the work of merging
    where there are too many classes for it: k-means alone shares out a large class among its own stray members.
    """
    ensemble, n_classes = profiles.ensemble, profiles.n_classes
    squares = np.bincount(profiles.rows, profiles.shares**2) / np.count_nonzero(profiles.present, axis=1)
    nearest = np.empty(ensemble.n, np.int32)
    shape = len(ensemble.owners), -(-n_classes // SIDE_BY_SIDE) * SIDE_BY_SIDE
    if not by_majority and n_classes <= 2 * MOST_CLASSES and shape[0] * shape[1] <= MOST_GAINS:
        gains = np.zeros(shape, np.float32)
        gains[profiles.columns, profiles.rows] = 2 * profiles.shares
        parts = blocks(ensemble.n, BLOCK_VOTES / ensemble.n_partitions)
        team.map(lambda part: best_of_all(ensemble.codes[part], gains, squares, nearest[part]), parts)
    else:
        starts, cells = _listed_by_column(profiles)
        ranks = profiles.sizes * float(by_majority)
        listed = starts, profiles.rows[cells].astype(np.int32), 2 * profiles.shares[cells], squares, ranks
        parts = blocks(ensemble.n, max(BLOCK_VOTES, len(cells) / 4) / ensemble.n_partitions)
        team.map(lambda part: best_of_listed(ensemble.codes[part], *listed, nearest[part]), parts)
    return nearest


def _kmeans(profiles: Profiles, team: Team, most_steps: int = MOST_STEPS, by_majority: bool = False) -> Profiles:
    for _ in range(most_steps):
        nearest = _nearest(profiles, team, by_majority)
        n_moved = np.count_nonzero(nearest != profiles.labels)
        if n_moved:
            profiles = Profiles(profiles.ensemble, nearest)
        if n_moved <= SETTLED * len(nearest):
            break
    return profiles


def _split(profiles: Profiles) -> Profiles:
    """From each class take its least typical member, and those whom the partitions most often put with that one."""
    members, starts, sizes = profiles.members, profiles.starts[:-1], profiles.sizes
    n_votes = profiles.ensemble.n_votes[members]
    typicality = profiles.sum_by_individual(profiles.shares)[members] / n_votes
    least = np.flatnonzero(typicality == np.minimum.reduceat(typicality, starts).repeat(sizes))
    chosen = least[np.searchsorted(least, starts)]

    agreement = profiles.agreement_with(members[chosen])[members] / n_votes
    agreement[chosen] = 0  # its agreement with itself says nothing of the others'
    mean = np.add.reduceat(agreement, starts) / np.maximum(sizes - 1, 1)
    halfway = (mean + np.maximum.reduceat(agreement, starts)) / 2
    leaving = agreement > halfway.repeat(sizes) + ROUNDING  # if all agree with it equally, it leaves alone
    leaving[chosen] = True
    labels = profiles.labels.copy()
    labels[members[leaving]] += profiles.n_classes
    return Profiles(profiles.ensemble, labels)


def _pooled_rand(profiles: Profiles, together: Floats | float, within: Floats | float) -> Floats:
    """The adjusted Rand index with all the partitions, their pairs pooled.

    Of the `within` ordered pairs that share a class and are both labelled, the partitions put `together` so many.
    """
    selves = profiles.counts.sum()
    pairs = (profiles.present.sum(axis=0) ** 2).sum() - selves
    theirs, ours = profiles.counts @ profiles.column_totals - selves, within - selves
    chance = ours * theirs / max(pairs, 1)
    room = (ours + theirs) / 2 - chance
    return np.where(room > 0, (together - selves - chance) / np.where(room > 0, room, 1), 1.0)


def _merge(profiles: Profiles, n_classes: int | None) -> Profiles:
    """Down to `n_classes` by Ward's criterion; or else by average linkage, to where the pooled index is highest.

    Classes that most partitions put together are always merged then. The index would keep apart the less typical
    members of a dominant class.
    """
    from scipy.sparse import csr_array

    count = profiles.n_classes
    table = csr_array((profiles.counts, profiles.columns, profiles.cell_starts))
    together, seen = (table @ table.T).toarray(), profiles.present @ profiles.present.T
    sizes, merged_into = profiles.sizes.astype(np.float64), np.arange(count)
    own_together, own_seen = together.diagonal(), seen.diagonal()

    def costs_of(j: int) -> Floats:
        between = together[j] / np.maximum(seen[j], 1)
        if n_classes is None:
            costs = -between
        else:
            inside = own_together / own_seen
            costs = (inside[j] + inside - 2 * between) * sizes[j] * sizes / (sizes[j] + sizes)
        costs[merged_into != np.arange(count)] = costs[j] = np.inf
        return costs

    costs = np.array([costs_of(j) for j in range(count)])
    steps, sums = [merged_into.copy()], [(together.trace(), seen.trace())]
    fewest = 0
    for step in range(1, count - (n_classes or 1) + 1):
        j, other = divmod(int(costs.argmin()), count)
        if 2 * together[j, other] > seen[j, other]:
            fewest = step
        sums.append((sums[-1][0] + 2 * together[j, other], sums[-1][1] + 2 * seen[j, other]))
        for pairs in (together, seen):
            pairs[j] += pairs[other]
            pairs[:, j] += pairs[:, other]
        sizes[j] += sizes[other]
        merged_into[merged_into == other] = j
        costs[other] = costs[:, other] = np.inf
        costs[j] = costs[:, j] = costs_of(j)
        steps.append(merged_into.copy())
    last = -1 if n_classes else fewest + int(_pooled_rand(profiles, *np.transpose(sums[fewest:])).argmax())
    return Profiles(profiles.ensemble, np.append(steps[last], -1).astype(np.int32)[profiles.labels])


def _quality(profiles: Profiles, n_classes: int | None) -> float:
    if n_classes is None:
        return float(_pooled_rand(profiles, profiles.counts @ profiles.counts, (profiles.present**2).sum()))
    return float(profiles.counts @ profiles.shares)  # the number of votes, less the criterion of k-means


def _starts(ensemble: Ensemble, n_classes: int | None) -> Iterator[Array]:
    """The partitions whose numbers of classes are nearest to that wanted, or else to the median."""
    usable = np.flatnonzero(ensemble.n_classes)
    counts = ensemble.n_classes[usable]
    nearest = np.argsort(np.abs(counts - (n_classes or np.median(counts))), kind="stable")
    n_starts = min(max(START_VOTES // ensemble.codes.size, 1), MOST_STARTS) if n_classes else 1
    for number in usable[nearest[:n_starts]].tolist():
        labels = ensemble.partition(number)
        if n_classes is not None:
            largest = np.argsort(-np.bincount(labels + 1)[1:], kind="stable")[:n_classes]
            labels = np.where(np.isin(labels, largest), labels, -1)
        yield labels


def _improve(start: Profiles, n_classes: int | None, team: Team, advance: Callable[[int], object]) -> Profiles:
    best = _kmeans(start, team, by_majority=start.n_classes > MOST_CLASSES)
    if n_classes is None and best.n_classes <= MOST_CLASSES:
        best = _merge(best, None)
    quality = _quality(best, n_classes)
    for _ in range(MOST_ROUNDS):
        if best.n_classes > MOST_CLASSES:
            break
        rival = _merge(_kmeans(_split(best), team, most_steps=2), n_classes)
        rival = _kmeans(rival, team)
        gain = _quality(rival, n_classes) - quality
        lacks_classes = best.n_classes < min(rival.n_classes, n_classes or 0)
        if gain > 0 or lacks_classes:
            best, quality = rival, quality + gain
        advance(1)
        if gain <= NO_GAIN * abs(quality) and not lacks_classes:
            break
    return best


def _lodges_in_larger(profiles: Profiles) -> Array:
    """Whether, in most partitions, a class's commonest column is also that of a larger class."""
    by_count = np.lexsort((-profiles.counts, profiles.pairs))
    commonest = by_count[np.flatnonzero(np.diff(profiles.pairs[by_count], prepend=-1))]
    rows, columns = profiles.rows[commonest], profiles.columns[commonest]
    largest = np.zeros(len(profiles.ensemble.owners), np.intp)
    np.maximum.at(largest, columns, profiles.sizes[rows])
    return 2 * np.bincount(rows, largest[columns] > profiles.sizes[rows]) > np.bincount(rows)


def _without_strays(profiles: Profiles, team: Team) -> Profiles:
    """Give away the members of classes that only lie between others, put now with one and now with another.

    A rare class among noise has a low confidence too, but the partitions give it a label of its own.
    """
    overlaps = profiles.counts**2 / np.maximum(profiles.row_totals, profiles.column_totals)
    doubtful = np.bincount(profiles.rows, overlaps) < DOUBTFUL * profiles.present.sum(axis=1)
    if not doubtful.any() or not (strays := doubtful & _lodges_in_larger(profiles)).any():
        return profiles
    leaving = np.append(strays, False)[profiles.labels]
    rest = Profiles(profiles.ensemble, np.where(leaving, -1, profiles.labels))
    return Profiles(profiles.ensemble, np.where(leaving, _nearest(rest, team, by_majority=False), rest.labels))


def find_consensus(ensemble: Ensemble, n_classes: int | None, team: Team) -> Profiles:
    """With a given number of classes, k-means gains more by cutting a large class's noise than by keeping small ones.

    So the classes found freely, if they are enough, are merged down to that number and compete by the pooled index.
    """
    with team.bar("rounds") as advance:

        def search(n_classes: int | None) -> Profiles:
            starts = (Profiles(ensemble, labels) for labels in _starts(ensemble, n_classes))
            found = [_improve(start, n_classes, team, advance) for start in starts]
            return max(found, key=lambda each: _quality(each, n_classes))

        free = search(None)
        if free.n_classes <= MOST_CLASSES:
            free = _without_strays(free, team)
        if n_classes is None:
            return free
        rivals = [search(n_classes)]
    if n_classes <= free.n_classes <= MOST_CLASSES:
        rivals.append(_merge(free, n_classes))
    return max(rivals, key=lambda each: _quality(each, None))
