"""Nim: the winning move for any piles, and the social paper's board, solved and played.

The board's cell (left, down) has the number 5 * left + down. A policy (25, 25) gives the chance
of each move from each cell.
"""

import numpy as np

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t

from neurovalue_core.native cimport nv_open, nv_stream


cdef extern from "stream.h" nogil:
    uint64_t nv_bits(nv_stream* stream)
    uint64_t nv_mix(uint64_t word)

cdef enum:
    SIDE = 5
    CELLS = 25
    BATCH = 1024
    MOST_MOVES = 8  # in a game, and also from one cell


cdef inline bint reply(const int64_t* piles, Py_ssize_t n, int64_t* after) noexcept nogil:
    """Bouton's rule: leave piles whose exclusive or is 0. The first pile that can is reduced."""
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total = total ^ piles[i]
        after[i] = piles[i]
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
        left = cell // SIDE
        down = cell % SIDE
        piles[0] = left
        piles[1] = down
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


cdef enum:
    WON, LOST, UNDECIDED, FIRST_STATE  # the others are FIRST_STATE + 25 * mover + cell

cdef struct Moves:
    # A 32-bit draw picks the target whose range holds it. Its top byte mostly decides that alone.
    uint8_t by_byte[FIRST_STATE + 2 * CELLS][256]
    uint8_t target[FIRST_STATE + 2 * CELLS][MOST_MOVES]
    uint32_t last_draw[FIRST_STATE + 2 * CELLS][MOST_MOVES]


cdef void tabulate(const double[:, :, ::1] policies, Moves* moves) noexcept nogil:
    cdef int mover, cell, to, state, n, byte
    cdef double total
    for mover in range(2):
        for cell in range(1, CELLS):
            state = FIRST_STATE + CELLS * mover + cell
            n = 0
            total = 0
            moves.target[state][0] = LOST
            for to in range(cell):
                if policies[mover, cell, to] > 0 and n < MOST_MOVES:
                    total += policies[mover, cell, to]
                    moves.target[state][n] = FIRST_STATE + CELLS * (1 - mover) + to if to else mover
                    moves.last_draw[state][n] = <uint32_t>min(total * 2.0**32, 2.0**32 - 1)
                    n += 1
            moves.last_draw[state][max(n - 1, 0)], n = 0xFFFFFFFFu, 0
            for byte in range(256):
                while moves.last_draw[state][n] < <uint32_t>byte << 24:
                    n += 1
                if moves.last_draw[state][n] >= <uint32_t>byte << 24 | 0xFFFFFF:
                    moves.by_byte[state][byte] = moves.target[state][n]
                else:
                    moves.by_byte[state][byte] = UNDECIDED


cdef uint32_t decide(const Moves* moves, uint32_t state, uint64_t word, int made) noexcept nogil:
    """The move, from its byte and 24 further bits that are hashed from the game's word."""
    cdef uint32_t draw = <uint32_t>(word >> 8 * made) << 24 | <uint32_t>(nv_mix(word + made) >> 40)
    cdef int n = 0
    while moves.last_draw[state][n] < draw:
        n += 1
    return moves.target[state][n]


cdef void play_out(const Moves* moves, const uint64_t* words, uint32_t* going, Py_ssize_t n,
                   const int8_t* pay, int8_t* out) noexcept nogil:
    """`going` has each unfinished game's place << 8 | its state. All of them move in turn."""
    cdef uint32_t place, before, state
    cdef Py_ssize_t i, left
    cdef int made
    cdef int8_t points
    for made in range(MOST_MOVES):
        left = 0
        points = pay[made + 1]
        for i in range(n):
            place = going[i] >> 8
            before = going[i] & 255
            state = moves.by_byte[before][words[place] >> 8 * made & 255]
            if state == UNDECIDED:
                state = decide(moves, before, words[place], made)
            out[place] = points & -(state == WON)
            going[left] = place << 8 | state
            left += state >= FIRST_STATE
        n = left


def play(const double[:, :, ::1] policies, const int64_t[::1] starts, const int64_t[::1] movers,
         const int8_t[::1] pay, uint64_t key, uint64_t first, int8_t[:, ::1] out):
    """Fill out (replicates, games) with player 0's pay (9,) for a win in so many moves, or 0.

    A game takes one random word, a byte for each move. Games are played in batches, a move at a
    time, so that no branch depends on a game's length.
    """
    cdef Moves moves
    cdef nv_stream stream
    cdef uint64_t[BATCH] words
    cdef uint32_t[BATCH] going
    cdef Py_ssize_t replicate, game, n = 0
    cdef int8_t* scores = &out[0, 0]
    with nogil:
        tabulate(policies, &moves)
        for replicate in range(out.shape[0]):
            nv_open(&stream, key, first + replicate, 0)
            for game in range(out.shape[1]):
                words[n] = nv_bits(&stream)
                going[n] = n << 8 | FIRST_STATE + CELLS * movers[game] + starts[game]
                n += 1
                if n == BATCH:
                    play_out(&moves, words, going, n, &pay[0], scores)
                    scores = scores + n
                    n = 0
        play_out(&moves, words, going, n, &pay[0], scores)
