"""Sharing out the parts of many short passes. Waking a thread takes 0.1 ms, so for one descent the helpers stay awake.

Parts are numbered tickets. The calling thread posts some, takes them like any other, and waits only for those taken.
A thread that finds no work for a while sleeps between its looks, so that it does not use up a container's quota.
"""

from congruo._kernels.interruption cimport spend

cdef extern from * nogil:
    """
    #ifdef _WIN32
    #define WIN32_LEAN_AND_MEAN
    #include <windows.h>
    #define YIELD() SwitchToThread()
    static void SLEEP(long nanoseconds) {  /* Sleep would last until the next tick, up to 16 ms */
        HANDLE timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
        if (SetWaitableTimer(timer, &(LARGE_INTEGER){.QuadPart = -nanoseconds / 100}, 0, NULL, NULL, FALSE))
            WaitForSingleObject(timer, INFINITE);
        CloseHandle(timer);
    }
    #else
    #include <sched.h>
    #include <time.h>
    #define YIELD() sched_yield()
    #define SLEEP(nanoseconds) nanosleep(&(struct timespec){0, nanoseconds}, NULL)
    #endif
    #define READ(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define RAISE(p, by) __atomic_fetch_add(p, by, __ATOMIC_ACQ_REL)
    #define RAISE_FROM(p, old) __sync_bool_compare_and_swap(p, old, (old) + 1)
    """
    Py_ssize_t read "READ"(Py_ssize_t*)
    void raise_by "RAISE"(Py_ssize_t*, Py_ssize_t)
    bint raise_from "RAISE_FROM"(Py_ssize_t*, Py_ssize_t)
    void sleep "SLEEP"(long)
    void yield_processor "YIELD"()

cdef enum:
    MOST_SPINS = 2000  # about a millisecond
    NAP = 200_000  # nanoseconds
    WORK_BETWEEN_REPORTS = 1 << 24


cdef class SharedPasses(Objective):
    """An objective whose passes come in parts. Each takes `pass_work` multiplications, and `on_pass` is told of it."""

    def __init__(self, Py_ssize_t n_parts, Py_ssize_t pass_work, const unsigned char[::1] stop not None, on_pass):
        self.n_parts, self.pass_work, self.stop, self.on_pass = n_parts, pass_work, stop, on_pass
        self.interruption = Interruption(&stop[0], 0)

    def assist(self, Py_ssize_t n_dismissals):
        """Take a share of each pass, from another thread, until `dismiss` has been called more often."""
        cdef Py_ssize_t idle = 0
        with nogil:
            while read(&self.n_dismissals) == n_dismissals:
                self.serve(&idle)

    def dismiss(self):
        raise_by(&self.n_dismissals, 1)

    cdef bint serve(self, Py_ssize_t* idle) noexcept nogil:
        """Do the next part and return True, or else let any other thread have the processor."""
        cdef Py_ssize_t ticket = read(&self.taken)
        while ticket < read(&self.posted):
            if raise_from(&self.taken, ticket):
                self.work(self.job, ticket - self.first_ticket)
                raise_by(&self.done, 1)
                idle[0] = 0
                return True
            ticket = read(&self.taken)
        idle[0] += 1
        if idle[0] < MOST_SPINS:
            yield_processor()
        else:
            sleep(NAP)
        return False

    cdef int run(self, int job, Py_ssize_t n_parts) except -1 nogil:
        """In waves, so that no two threads work on parts that are equal modulo MOST_LANES."""
        cdef Py_ssize_t wave, idle = 0
        self.job, self.first_ticket = job, self.posted
        for wave in range((n_parts + MOST_LANES - 1) // MOST_LANES):
            raise_by(&self.posted, min(n_parts - wave * MOST_LANES, <Py_ssize_t>MOST_LANES))
            while read(&self.done) < self.posted:
                if self.serve(&idle):
                    spend(&self.interruption, self.pass_work // n_parts)
        return 0

    cdef void work(self, int job, Py_ssize_t part) noexcept nogil:
        pass

    cdef int report_pass(self) except -1 nogil:
        self.unreported += 1
        if self.on_pass is not None and self.unreported * self.pass_work >= WORK_BETWEEN_REPORTS:
            with gil:
                self.on_pass(self.unreported)
            self.unreported = 0
        return 0
