"""Nim: the winning move for any piles, and the social paper's board, solved and played.

The board's cell (left, down) has the number 5 * left + down. A policy (25, 25) gives the chance
of each move from each cell.
"""

import numpy as np

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t

from neurovalue_core.native cimport nv_open, nv_stream


cdef extern from "stream.h" nogil:
    uint64_t nv_bits(nv_stream* stream)

cdef enum:
    SIDE = 5
    CELLS = 25
    MOST_MOVES = 8  # in a game, and also from one cell


cdef inline bint reply(const int64_t* piles, Py_ssize_t n, int64_t* after) noexcept nogil:
    """Bouton's rule: leave piles whose exclusive or is 0. The first pile that can is reduced."""
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total, after[i] = total ^ piles[i], piles[i]
    for i in range(n):
        if piles[i] ^ total < piles[i]:
            after[i] = piles[i] ^ total
            return True
    return False


def solve(const int64_t[:, ::1] piles, int64_t[:, ::1] after, uint8_t[::1] wins):
    """For each row of piles (positions, piles): whether the mover wins, and by leaving what."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(piles.shape[0]):
            wins[i] = reply(&piles[i, 0], piles.shape[1], &after[i, 0])


def policy(double accuracy, bint computer):
    """Both take the corner when they can, and move at random from a losing cell.

    From other cells they make the winning move with the chance `accuracy`. Otherwise the computer
    takes one step that is not the winning move, and a person makes any move.
    """
    chances = np.zeros((CELLS, CELLS))
    cdef int64_t[2] piles, after
    cdef int cell, best, left, down
    for cell in range(1, CELLS):
        left, down = cell // SIDE, cell % SIDE
        piles[0], piles[1] = left, down
        best = SIDE * after[0] + after[1] if reply(piles, 2, after) else -1
        moves = [SIDE * k + down for k in range(left)] + [SIDE * left + k for k in range(down)]
        if computer and best > 0:
            moves = [move for move in (cell - SIDE, cell - 1) if move != best]
        sure = 0 if best < 0 else 1 if best == 0 else accuracy
        chances[cell, moves] = (1 - sure) / len(moves)
        chances[cell, max(best, 0)] += sure
    return chances


def wins_by_length(const double[:, :, ::1] policies):
    """The chance (2, 25, 9) that player 0 wins in so many moves, by first mover and start."""
    table = np.zeros((2, CELLS, MOST_MOVES + 1))
    cdef double[:, :, ::1] wins = table
    cdef int cell, mover, to, moves
    wins[1, 0, 0] = 1  # at the corner with player 1 to move: player 0 has just taken it
    for cell in range(1, CELLS):  # every move leads to a lower number
        for mover in range(2):
            for to in range(cell):
                for moves in range(MOST_MOVES):
                    wins[mover, cell, moves + 1] += (
                        policies[mover, cell, to] * wins[1 - mover, to, moves]
                    )
    return table


def play(const double[:, :, ::1] policies, const int64_t[::1] starts, const int64_t[::1] movers,
         const int8_t[::1] pay, uint64_t key, uint64_t first, int8_t[:, ::1] out):
    """Fill out (replicates, games) with player 0's pay (9,) for a win in so many moves, or 0."""
    cdef uint32_t[2][CELLS][MOST_MOVES] above
    cdef uint8_t[2][CELLS][MOST_MOVES + 1] target
    cdef int mover, cell, to, k, n, moves
    cdef Py_ssize_t replicate, game
    cdef double total
    cdef uint32_t draw
    cdef nv_stream stream
    with nogil:
        for mover in range(2):
            for cell in range(1, CELLS):
                n, total = 0, 0
                for to in range(cell):
                    if policies[mover, cell, to] > 0 and n < MOST_MOVES:
                        total += policies[mover, cell, to]
                        target[mover][cell][n] = to
                        above[mover][cell][n] = <uint32_t>min(total * 4294967296.0, 4294967295.0)
                        n += 1
                for k in range(max(n - 1, 0), MOST_MOVES):
                    above[mover][cell][k] = 4294967295u
                if n == 0:
                    target[mover][cell][0] = 0
        for replicate in range(out.shape[0]):
            nv_open(&stream, key, first + replicate, 0)
            for game in range(out.shape[1]):
                cell, mover, moves = starts[game], movers[game], 0
                while cell:
                    draw, n = nv_bits(&stream) >> 32, 0
                    for k in range(MOST_MOVES):
                        n += draw > above[mover][cell][k]
                    cell, mover, moves = target[mover][cell][n], 1 - mover, moves + 1
                out[replicate, game] = mover * pay[moves]
