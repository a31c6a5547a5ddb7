"""The inner loops of simulated studies, for planning power."""

import numpy as np


def rank_sums(const double[:, ::1] first, const double[:, ::1] second,
              const Py_ssize_t[::1] sizes):
    """What rank tests need of two groups (studies, people), for the first so many people of each.

    The result is (studies, sizes, 6): each group's count without NaN, how many pairs the first
    group wins, the sum of squares of each group's wins by person, and the sum of the cubes of the
    sizes of ties. A tie is half a win. The sizes rise.
    """
    out = np.empty((first.shape[0], sizes.shape[0], 6))
    cdef double[:, :, ::1] sums = out
    cdef double[:, ::1] wins = np.empty((2, first.shape[1])), seen = np.empty_like(wins)
    cdef Py_ssize_t[2] count
    cdef Py_ssize_t study, k, i, j, side, done
    cdef double x, cubes
    cdef Py_ssize_t below, equal, own
    cdef double* others
    cdef double* theirs
    with nogil:
        for study in range(first.shape[0]):
            count[0] = 0
            count[1] = 0
            cubes = 0
            done = 0
            for k in range(sizes.shape[0]):
                for i in range(2 * done, 2 * sizes[k]):
                    side = i % 2
                    x = second[study, i // 2] if side else first[study, i // 2]
                    if x != x:
                        continue
                    others = &seen[1 - side, 0]
                    theirs = &wins[1 - side, 0]
                    below = equal = own = 0
                    for j in range(count[1 - side]):
                        theirs[j] += (0.5 if others[j] > x else 0) + (0.5 if others[j] >= x else 0)
                    for j in range(count[1 - side]):
                        below += others[j] < x
                        equal += others[j] == x
                    for j in range(count[side]):
                        own += seen[side, j] == x
                    cubes += 3.0 * (equal + own) * (equal + own + 1) + 1
                    seen[side, count[side]] = x
                    wins[side, count[side]] = below + 0.5 * equal
                    count[side] += 1
                done = sizes[k]
                sums[study, k, 2] = 0
                sums[study, k, 5] = cubes
                for side in range(2):
                    sums[study, k, side] = count[side]
                    sums[study, k, 3 + side] = 0
                    for j in range(count[side]):
                        sums[study, k, 3 + side] += wins[side, j] * wins[side, j]
                        sums[study, k, 2] += 0 if side else wins[side, j]
    return out
