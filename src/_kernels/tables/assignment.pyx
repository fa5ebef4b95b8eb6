"""The one-to-one pairing of a table's classes with the largest total gain.

Pairing row i with column j gains g(n_ij) - penalty r_i c_j, and every class of the smaller side ("agents") gets a
partner on the larger ("tasks"). This is the shortest augmenting path method, with Dijkstra's search on a heap.
Non-empty cells are explicit edges. The empty ones are never stored, as their cost is a product of totals.
Without a penalty they are all alike, so a search stays within its own connected part of the table.

Prices only rise, so a lower bound on cost plus price stays true. Each agent therefore scans a shortlist of its
cheapest edges, and waits on the heap with the rest, keyed by such a bound: most searches end before it comes up.
Heap items below n_tasks are tasks; the others are waiting agents.

Many classes of similar size are the hard case: the counts tie, and the penalty decides. Such a table, if nearly square,
is padded with empty agents, and starts from the prices that would solve it under the penalty alone.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memset

from congruo._kernels.cells cimport Cells, Margin
from congruo._kernels.interruption cimport check_interrupt

cdef enum:
    UNSEEN = -1
    SETTLED = -2
    SHORTLIST = 16
    MANY_CLASSES = 48
    WORK_BETWEEN_SIGNALS = 20000000

cdef struct Agent:
    double size, potential, offset
    double edge_floor  # bounds the edges past the shortlist
    Py_ssize_t first_edge, task
    Py_ssize_t peer  # the one agent that keeps the fields below for all of this size
    double empty_floor, best_offset
    Py_ssize_t searched

cdef struct Task:
    Py_ssize_t agent, reached_from, place  # `place` in the heap, UNSEEN or SETTLED

cdef struct Sized:
    double size
    Py_ssize_t agent


cdef int smaller_first(const void* left, const void* right) noexcept nogil:
    cdef const Sized* a = <const Sized*>left
    cdef const Sized* b = <const Sized*>right
    if a.size != b.size:
        return -1 if a.size < b.size else 1
    return -1 if a.agent < b.agent else 1


cdef bint is_even(const Margin* margin, double total) noexcept:
    """Whether there are many classes, and none has over three times the mean size."""
    cdef Py_ssize_t k
    for k in range(margin.size):
        if margin.totals[k] * margin.size > 3 * total:
            return False
    return margin.size > MANY_CLASSES


@cython.final
cdef class Assignment:
    """`gain` is "count" (n_ij), "row_share" (n_ij / r_i) or "overlap" (n_ij / max(r_i, c_j)).

    `by_size=False` skips the sorting of classes by size, which only a search with a penalty gains from.
    """

    cdef Py_ssize_t n_classes, n_agents, n_tasks, n_heap, n_seen, sink, searches, work, first_free
    cdef bint transposed, even
    cdef double bound, penalty
    cdef void* memory
    cdef Agent* agents
    cdef Task* tasks
    cdef Sized* order
    cdef Py_ssize_t* heap
    cdef Py_ssize_t* seen
    cdef double* sizes
    cdef double* prices
    cdef double* premiums
    cdef double* distances
    cdef double* gains
    cdef int32_t* targets

    def __cinit__(self, Cells cells not None, str gain="count", bint by_size=True):
        if gain not in ("count", "row_share", "overlap"):
            raise ValueError(f"there is no gain named {gain!r}")
        self.transposed = cells.n_rows > cells.n_cols
        self.n_classes = min(cells.n_rows, cells.n_cols)
        cdef Py_ssize_t m = max(cells.n_rows, cells.n_cols)
        self.even = is_even(&cells.row, cells.total) and is_even(&cells.col, cells.total)
        self.even &= by_size and 8 * self.n_classes >= 7 * m
        cdef Py_ssize_t n = m if self.even else self.n_classes
        self.n_agents, self.n_tasks = n, m
        self.memory = calloc(1, (n + 1) * (sizeof(Agent) + 2 * sizeof(Sized)) + (m + n) * (sizeof(Task) + 48)
                             + cells.n_cells * 12)
        if self.memory == NULL:
            raise MemoryError
        self.agents = <Agent*>self.memory
        self.order = <Sized*>(self.agents + n + 1)
        self.tasks = <Task*>(self.order + 2 * (n + 1))
        self.heap = <Py_ssize_t*>(self.tasks + m + n)
        self.seen = self.heap + m + n
        self.sizes = <double*>(self.seen + m + n)
        self.prices = self.sizes + m
        self.premiums = self.prices + m
        self.distances = self.premiums + m
        self.gains = self.distances + m + n
        self.targets = <int32_t*>(self.gains + cells.n_cells)
        self.read_sizes(cells, by_size)
        self.read_edges(cells, gain == "row_share", gain == "overlap")

    def __dealloc__(self):
        free(self.memory)

    cdef void read_sizes(self, Cells cells, bint by_size) noexcept nogil:
        cdef Py_ssize_t k, peer = 0
        for k in range(self.n_tasks):
            self.sizes[k] = (cells.row if self.transposed else cells.col).totals[k] / cells.total
        for k in range(self.n_classes):
            self.agents[k].size = (cells.col if self.transposed else cells.row).totals[k] / cells.total
        for k in range(self.n_agents):
            self.order[k], self.agents[k].peer = Sized(self.agents[k].size, k), k
        if self.n_agents <= SHORTLIST or not by_size:  # too few for the sorting to pay
            return
        qsort(self.order, self.n_agents, sizeof(Sized), smaller_first)
        for k in range(self.n_agents):
            if k == 0 or self.order[k].size != self.order[k - 1].size:
                peer = self.order[k].agent
            self.agents[self.order[k].agent].peer = peer
        if self.even:
            self.set_premiums()
        # Taken in order of size, each agent would displace a long chain of the earlier ones.
        for k in range(self.n_agents):
            self.order[k].size = <uint32_t>(<uint32_t>k * 2654435769U)
        qsort(self.order, self.n_agents, sizeof(Sized), smaller_first)

    cdef void set_premiums(self) noexcept nogil:
        """The prices, per unit of penalty, at which an empty table would pair small agents with large tasks."""
        cdef Py_ssize_t k, n = self.n_agents
        cdef Sized* tasks = self.order + n
        cdef double slope, premium = 0
        for k in range(n):
            tasks[k] = Sized(-self.sizes[k], k)
        qsort(tasks, n, sizeof(Sized), smaller_first)
        for k in range(1, n):
            slope = (self.order[k - 1].size + self.order[k].size) / 2
            premium += slope * (tasks[k].size - tasks[k - 1].size)
            self.premiums[tasks[k].agent] = premium

    cdef void read_edges(self, Cells cells, bint row_share, bint overlap) noexcept nogil:
        cdef Py_ssize_t i, j, cell, edge
        cdef double whole = cells.total
        if self.transposed:
            for cell in range(cells.n_cells):
                self.agents[cells.columns[cell]].first_edge += 1
            for j in range(self.n_agents):
                self.agents[j + 1].first_edge += self.agents[j].first_edge
        else:
            for i in range(self.n_agents + 1):
                self.agents[i].first_edge = cells.starts[min(i, self.n_classes)]
        for i in range(cells.n_rows):
            for cell in range(cells.starts[i], cells.starts[i + 1]):
                j, edge = cells.columns[cell], cell
                if self.transposed:
                    self.agents[j].first_edge -= 1
                    edge = self.agents[j].first_edge
                if row_share or overlap:
                    whole = max(cells.row.totals[i], cells.col.totals[j] if overlap else 0)
                self.gains[edge] = cells.values[cell] / whole
                self.targets[edge] = <int32_t>(i if self.transposed else j)

    cdef inline void put(self, Py_ssize_t task, Py_ssize_t place) noexcept nogil:
        self.heap[place], self.tasks[task].place = task, place

    cdef void push(self, Py_ssize_t item, double distance) noexcept nogil:
        cdef Py_ssize_t place = self.tasks[item].place
        self.distances[item] = distance
        if place == UNSEEN:
            place, self.seen[self.n_seen] = self.n_heap, item
            self.n_heap, self.n_seen = self.n_heap + 1, self.n_seen + 1
        while place > 0 and self.distances[self.heap[(place - 1) // 2]] > distance:
            self.put(self.heap[(place - 1) // 2], place)
            place = (place - 1) // 2
        self.put(item, place)

    cdef inline void relax(self, Py_ssize_t task, Py_ssize_t agent, double distance) noexcept nogil:
        """Record a shorter path to a task. A free one ends the search, unless something nearer turns up."""
        if distance < self.bound and distance < self.distances[task] and self.tasks[task].place != SETTLED:
            self.tasks[task].reached_from = agent
            if self.tasks[task].agent < 0:
                self.bound, self.sink = distance, task
            else:
                self.push(task, distance)

    cdef Py_ssize_t settle_nearest(self) noexcept nogil:
        self.n_heap -= 1
        cdef Py_ssize_t nearest = self.heap[0], last = self.heap[self.n_heap], place = 0, child = 1
        while child < self.n_heap:
            child += child + 1 < self.n_heap and self.distances[self.heap[child + 1]] < self.distances[self.heap[child]]
            if self.distances[self.heap[child]] >= self.distances[last]:
                break
            self.put(self.heap[child], place)
            place, child = child, 2 * child + 1
        self.put(last, place)
        self.tasks[nearest].place = SETTLED
        return nearest

    cdef inline double cost(self, Py_ssize_t edge, double slope) noexcept nogil:
        return slope * self.sizes[self.targets[edge]] + self.prices[self.targets[edge]] - self.gains[edge]

    cdef void scan_shortlist(self, Py_ssize_t number, double offset) noexcept nogil:
        cdef Agent* agent = self.agents + number
        cdef double slope = self.penalty * agent.size
        cdef double rest = offset + min(agent.edge_floor, self.agents[agent.peer].empty_floor)
        cdef Py_ssize_t edge
        for edge in range(agent.first_edge, min(agent.first_edge + SHORTLIST, agent[1].first_edge)):
            self.relax(self.targets[edge], number, offset + self.cost(edge, slope))
        agent.offset = offset
        if rest < self.bound:
            self.push(self.n_tasks + number, rest)
        self.work += 4 * SHORTLIST

    cdef void scan_edges(self, Py_ssize_t number) noexcept nogil:
        """Relax all the agent's edges, and bring the cheapest to the front."""
        cdef Agent* agent = self.agents + number
        cdef double* gains = self.gains + agent.first_edge
        cdef int32_t* targets = self.targets + agent.first_edge
        cdef double costs[SHORTLIST]
        cdef double cost, slope = self.penalty * agent.size, floor = INFINITY, worst = INFINITY
        cdef Py_ssize_t k, slot = 0, other, n_edges = agent[1].first_edge - agent.first_edge
        self.work += n_edges
        if agent.edge_floor == -INFINITY:  # most agents are scanned only once, so the sorting waits for a second time
            for k in range(SHORTLIST, n_edges):
                cost = self.cost(agent.first_edge + k, slope)
                self.relax(targets[k], number, agent.offset + cost)
                floor = min(floor, cost)
            agent.edge_floor = floor
            return
        for k in range(n_edges):
            cost = self.cost(agent.first_edge + k, slope)
            self.relax(targets[k], number, agent.offset + cost)
            if k >= SHORTLIST:
                floor = min(floor, max(cost, worst))
                if cost >= worst:
                    continue
                gains[k], gains[slot], targets[k], targets[slot] = gains[slot], gains[k], targets[slot], targets[k]
            costs[k if k < SHORTLIST else slot] = cost
            if k >= SHORTLIST - 1:
                worst = -INFINITY
                for other in range(SHORTLIST):
                    slot, worst = other if costs[other] > worst else slot, max(worst, costs[other])
        agent.edge_floor = floor

    cdef void scan_empty_cells(self, Py_ssize_t number) noexcept nogil:
        cdef Agent* peer = self.agents + self.agents[number].peer
        cdef double cost, offset = self.agents[number].offset, slope = self.penalty * peer.size, floor = INFINITY
        cdef Py_ssize_t task
        if self.penalty == 0:  # empty cells cost only their price, and a free task has none
            while self.tasks[self.first_free].agent >= 0:
                self.first_free += 1
            self.relax(self.first_free, number, offset)
            return
        if offset + peer.empty_floor >= self.bound or (peer.searched == self.searches and peer.best_offset <= offset):
            return
        for task in range(self.n_tasks):
            cost = slope * self.sizes[task] + self.prices[task]
            floor = min(floor, cost)
            self.relax(task, number, offset + cost)
        peer.searched, peer.best_offset, peer.empty_floor = self.searches, offset, floor
        self.work += self.n_tasks

    cdef int search(self, Py_ssize_t root) except -1 nogil:
        cdef Py_ssize_t item, agent
        self.searches += 1
        self.bound, self.n_heap, self.n_seen = INFINITY, 0, 0
        self.scan_shortlist(root, 0)
        while self.n_heap and self.distances[self.heap[0]] < self.bound:
            item = self.settle_nearest()
            if item < self.n_tasks:
                agent = self.tasks[item].agent
                self.scan_shortlist(agent, self.distances[item] - self.agents[agent].potential)
            else:
                agent = item - self.n_tasks
                if self.agents[agent].offset + self.agents[agent].edge_floor < self.bound:
                    self.scan_edges(agent)
                self.scan_empty_cells(agent)
            if self.work > WORK_BETWEEN_SIGNALS:
                self.work = check_interrupt()
        return 0

    cdef void augment(self, Py_ssize_t root) noexcept nogil:
        cdef Py_ssize_t k, item, agent, task = self.sink
        cdef double rise
        self.agents[root].potential = self.bound
        for k in range(self.n_seen):
            item = self.seen[k]
            if item < self.n_tasks and self.tasks[item].place == SETTLED:
                rise = max(self.bound - self.distances[item], 0)
                self.prices[item] += rise
                self.agents[self.tasks[item].agent].potential += rise
            self.tasks[item].place, self.distances[item] = UNSEEN, INFINITY
        while task >= 0:
            agent = self.tasks[task].agent = self.tasks[task].reached_from
            task, self.agents[agent].task = self.agents[agent].task, task

    cdef int run(self, double penalty) except -1 nogil:
        cdef Py_ssize_t k
        for k in range(self.n_tasks):
            self.prices[k] = max(self.prices[k] + (penalty - self.penalty) * self.premiums[k], 0)
        self.penalty = penalty
        for k in range(self.n_tasks + self.n_agents):
            self.tasks[k], self.distances[k] = Task(-1, -1, UNSEEN), INFINITY
        self.first_free = 0
        if self.n_agents < self.n_tasks or penalty == 0:
            # A task left free must cost nothing. On a square table the last prices are a head start.
            memset(self.prices, 0, self.n_tasks * sizeof(double))
        for k in range(self.n_agents):
            self.agents[k].task, self.agents[k].edge_floor, self.agents[k].empty_floor = -1, -INFINITY, 0
        for k in range(self.n_agents):
            self.search(self.order[k].agent)
            self.augment(self.order[k].agent)
        return 0

    def solve(self, double penalty=0):
        """Each row's column, or -1. Counts and totals enter the gain as shares of n."""
        cdef Py_ssize_t k
        if not 0 <= penalty < INFINITY:
            raise ValueError("the penalty must be finite and not negative")
        with nogil:
            self.run(penalty)
        if self.transposed:
            return [self.tasks[k].agent if self.tasks[k].agent < self.n_classes else -1 for k in range(self.n_tasks)]
        return [self.agents[k].task for k in range(self.n_classes)]

    def total_gain(self):
        """The sum of g over the last pairing."""
        cdef Py_ssize_t k, edge
        cdef double total = 0
        for k in range(self.n_agents):
            for edge in range(self.agents[k].first_edge, self.agents[k + 1].first_edge):
                if self.targets[edge] == self.agents[k].task:
                    total += self.gains[edge]
        return total
