"""A logit with a normal intercept for each group, by adaptive Gauss-Hermite quadrature.

The parameters are the coefficients and then sigma, with the intercept written as sigma * z. The
likelihood is even and smooth in sigma, so a variance of zero is an ordinary maximum. Gradient and
Hessian are posterior moments on the same nodes (Louis's identity), and Newton's method uses both.
"""

import numpy as np

from libc.math cimport NAN, exp, fabs, log, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from neurovalue_core.native cimport nv_open, nv_stream, nv_tally


cdef enum:
    MOST_NODES = 256
    MOST_STEPS = 40
    MOST_KEPT = 1000000
    MARGIN = 512

cdef double LARGEST_LOGIT = 290  # so that the product of two exponentials stays finite
cdef double LEAST_CURVATURE = 1e-7  # below it, the data do not bound some combination


cdef inline double bounded_exp(double x) noexcept nogil:
    return exp(max(-LARGEST_LOGIT, min(x, LARGEST_LOGIT)))


cdef bint cholesky(double* a, Py_ssize_t m) noexcept nogil:
    """In place, on the lower triangle."""
    cdef Py_ssize_t i, j, k
    for i in range(m):
        for j in range(i + 1):
            for k in range(j):
                a[i * m + j] -= a[i * m + k] * a[j * m + k]
            if j < i:
                a[i * m + j] /= a[j * m + j]
        if not a[i * m + i] > LEAST_CURVATURE:
            return False
        a[i * m + i] = sqrt(a[i * m + i])
    return True


cdef void substitute(const double* a, Py_ssize_t m, double* x) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(m):
        for k in range(i):
            x[i] -= a[i * m + k] * x[k]
        x[i] /= a[i * m + i]
    for i in range(m - 1, -1, -1):
        for k in range(i + 1, m):
            x[i] -= a[k * m + i] * x[k]
        x[i] /= a[i * m + i]


cdef class Likelihood:
    """x (rows, columns) has each group's rows together, from its entry in `starts` (groups + 1,).

    `nodes` and `log_weights` are the rule for the standard normal. One thread uses one of these.
    """

    cdef const double[:, ::1] x
    cdef const unsigned char[::1] y
    cdef const Py_ssize_t[::1] starts
    cdef const double[::1] nodes, log_weights
    cdef double[::1] odds, modes, gradient, information, factor, step, trial, score
    cdef double[:, ::1] by_node, at_start
    cdef bint knows_start
    cdef Py_ssize_t m

    def __init__(self, x, y, starts, nodes, log_weights):
        if len(nodes) > MOST_NODES:
            raise ValueError("too many nodes")
        self.x = x
        self.y = y
        self.starts = starts
        self.nodes = nodes
        self.log_weights = log_weights
        self.m = m = x.shape[1] + 1
        # One block with margins, since small arrays of two threads would share cache lines.
        sizes = [MARGIN, np.diff(starts).max(), len(starts) - 1, 4 * m, 2 * m * m, m * len(nodes)]
        _, self.odds, self.modes, vectors, matrices, by_node, _ = np.split(
            np.zeros(sum(sizes) + MARGIN), np.cumsum(sizes))
        self.gradient, self.step, self.trial, self.score = vectors.reshape(4, m)
        self.information, self.factor = matrices.reshape(2, -1)
        self.by_node = by_node.reshape(m, -1)

    cdef double centre(self, Py_ssize_t group, double sigma) noexcept nogil:
        """Find the mode of the group's z, and return the posterior's width there."""
        cdef Py_ssize_t j, first = self.starts[group], n = self.starts[group + 1] - first
        cdef double z = self.modes[group], high = fabs(sigma) * n + fabs(z), low = -high
        cdef double slope, curvature = 1, shift, p, move, last_move = high
        cdef int _
        for _ in range(200):
            shift = bounded_exp(-sigma * z)
            slope = 0
            curvature = 0
            for j in range(n):
                p = 1 / (1 + self.odds[j] * shift)
                slope += self.y[first + j] - p
                curvature += p * (1 - p)
            slope = sigma * slope - z
            curvature = sigma * sigma * curvature + 1
            move = slope / curvature
            if move * move * curvature < 1e-12:
                break
            low, high = (z, high) if slope > 0 else (low, z)
            if not low < z + move < high or fabs(move) > 0.5 * fabs(last_move):
                move = 0.5 * (low + high) - z
            z = z + move
            last_move = 2 * move
        self.modes[group] = z + move
        return 1 / sqrt(curvature)

    cdef double add_group(self, Py_ssize_t group, const double* theta, double w) noexcept nogil:
        """Its log-likelihood. Its score is left in `score`, and w times its terms are added up."""
        cdef double[MOST_NODES] z, mass, product, residual, down, up
        cdef Py_ssize_t i, j, k, other, m = self.m, p = m - 1, nodes = self.nodes.shape[0]
        cdef Py_ssize_t first = self.starts[group], n = self.starts[group + 1] - first
        cdef double sigma = theta[p], eta, top, total, load = 1, wrong, sign, c0, c1, c2, q
        cdef double* info = &self.information[0]
        cdef const double* row
        cdef double* shifts
        cdef double* sums
        for j in range(n):
            eta = 0
            row = &self.x[first + j, 0]
            for i in range(p):
                eta += row[i] * theta[i]
            self.odds[j] = bounded_exp(-eta)
        cdef double width = self.centre(group, sigma), reach = 1
        for k in range(nodes):
            z[k] = self.modes[group] + width * self.nodes[k]
            mass[k] = self.log_weights[k] + 0.5 * (self.nodes[k] * self.nodes[k] - z[k] * z[k])
            down[k] = bounded_exp(-sigma * z[k])
            up[k] = 1 / down[k]
            product[k] = 1
            reach = max(reach, down[k], up[k])
        # A row's chance is 1 / (1 + odds against what happened). Logarithms are taken of products.
        for j in range(n):
            wrong = self.odds[j] if self.y[first + j] else 1 / self.odds[j]
            shifts = &down[0] if self.y[first + j] else &up[0]
            if load > 1e300 / (1 + wrong * reach):
                load = 1
                for k in range(nodes):
                    mass[k] = mass[k] - log(product[k])
                    product[k] = 1
            load *= 1 + wrong * reach
            for k in range(nodes):
                product[k] *= 1 + wrong * shifts[k]
        top = -1e308
        total = 0
        for k in range(nodes):
            mass[k] -= log(product[k])
            top = max(top, mass[k])
        for k in range(nodes):
            mass[k] = exp(mass[k] - top)
            total += mass[k]
        for k in range(nodes):
            mass[k] /= total

        memset(&self.by_node[0, 0], 0, m * nodes * sizeof(double))
        for j in range(n):
            row = &self.x[first + j, 0]
            sign = self.y[first + j]
            wrong = self.odds[j]
            for k in range(nodes):
                q = 1 / (1 + wrong * down[k])
                residual[k] = sign - q
                product[k] = mass[k] * q * (1 - q)
            c0 = c1 = c2 = 0
            for k in range(nodes):
                c0 = c0 + product[k]
                c1 = c1 + product[k] * z[k]
                c2 = c2 + product[k] * z[k] * z[k]
            for i in range(m):
                sums = &self.by_node[i, 0]
                q = row[i] if i < p else 1
                for k in range(nodes):
                    sums[k] += q * residual[k]
            for i in range(p):
                q = w * c0 * row[i]
                for other in range(i + 1):
                    info[i * m + other] += q * row[other]
                info[p * m + i] += w * c1 * row[i]
            info[p * m + p] += w * c2
        for k in range(nodes):
            self.by_node[p, k] *= z[k]
        for i in range(m):
            sums = &self.by_node[i, 0]
            q = 0
            for k in range(nodes):
                q += mass[k] * sums[k]
            self.score[i] = q
            self.gradient[i] += w * q
            for k in range(nodes):
                sums[k] -= q
            for other in range(i + 1):
                q = 0
                for k in range(nodes):
                    q += mass[k] * sums[k] * self.by_node[other, k]
                info[i * m + other] -= w * q
        return top + log(total * width)

    cdef double evaluate(self, const double* theta, const int32_t* weights) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t group
        memset(&self.gradient[0], 0, self.m * sizeof(double))
        memset(&self.information[0], 0, self.m * self.m * sizeof(double))
        for group in range(self.modes.shape[0]):
            if weights[group]:
                total += weights[group] * self.add_group(group, theta, weights[group])
        return total

    cdef void learn_start(self, const double* theta) noexcept nogil:
        """Keep each group's mode, log-likelihood, gradient and information there."""
        cdef Py_ssize_t group, m = self.m
        cdef double* kept
        for group in range(self.modes.shape[0]):
            kept = &self.at_start[group, 0]
            self.modes[group] = 0
            memset(&self.gradient[0], 0, m * sizeof(double))
            memset(&self.information[0], 0, m * m * sizeof(double))
            kept[1] = self.add_group(group, theta, 1)
            kept[0] = self.modes[group]
            memcpy(kept + 2, &self.gradient[0], m * sizeof(double))
            memcpy(kept + 2 + m, &self.information[0], m * m * sizeof(double))

    cdef double evaluate_start(self, const double* theta, const int32_t* weights) noexcept nogil:
        cdef Py_ssize_t group, i, m = self.m
        cdef double total = 0
        cdef const double* kept
        memset(&self.modes[0], 0, self.modes.shape[0] * sizeof(double))
        if not self.knows_start:
            return self.evaluate(theta, weights)
        memset(&self.gradient[0], 0, m * sizeof(double))
        memset(&self.information[0], 0, m * m * sizeof(double))
        for group in range(self.modes.shape[0]):
            kept = &self.at_start[group, 0]
            self.modes[group] = kept[0]
            total = total + weights[group] * kept[1]
            for i in range(m):
                self.gradient[i] += weights[group] * kept[2 + i]
            for i in range(m * m):
                self.information[i] += weights[group] * kept[2 + m + i]
        return total

    cdef bint maximise(self, double* theta, const int32_t* weights, double within) noexcept nogil:
        """Whether a step became shorter than `within`, at a strict maximum."""
        cdef Py_ssize_t i, m = self.m
        cdef double ridge, longest, gain, after, scale
        cdef double* step = &self.step[0]
        cdef int _
        cdef double before = self.evaluate_start(theta, weights)
        for _ in range(MOST_STEPS):
            ridge = 0
            while True:
                memcpy(&self.factor[0], &self.information[0], m * m * sizeof(double))
                for i in range(m):
                    self.factor[i * m + i] += ridge
                if cholesky(&self.factor[0], m):
                    break
                ridge = max(4 * ridge, 1e-3)
                if not ridge < 1e15:
                    return False
            memcpy(step, &self.gradient[0], m * sizeof(double))
            substitute(&self.factor[0], m, step)
            longest = gain = 0
            for i in range(m):
                longest = max(longest, fabs(step[i]))
                gain = gain + step[i] * self.gradient[i]
            if longest < within:
                for i in range(m):
                    theta[i] += step[i]
                return ridge == 0
            scale = min(1, 3 / longest)
            while True:
                for i in range(m):
                    self.trial[i] = theta[i] + scale * step[i]
                after = self.evaluate(&self.trial[0], weights)
                # Near the top, the error of the quadrature may outweigh the gain.
                if after >= before or (gain < 1e-2 and ridge == 0):
                    break
                scale /= 2
                if scale * longest < 1e-4:
                    return False
            before = after
            memcpy(theta, &self.trial[0], m * sizeof(double))
        return False

    def fit(self, double[::1] theta, const int32_t[::1] weights):
        """Improve theta in place, with groups counted `weights` times. Whether it converged."""
        cdef bint converged
        with nogil:
            converged = self.maximise(&theta[0], &weights[0], 1e-7)
        return converged

    def at(self, const double[::1] theta):
        """The log-likelihood, its gradient, and the information matrix."""
        cdef int32_t[::1] ones = np.ones(self.modes.shape[0], np.int32)
        loglik = self.evaluate(&theta[0], &ones[0])
        lower = np.reshape(self.information, (self.m, self.m))
        return loglik, np.array(self.gradient), lower + np.tril(lower, -1).T

    def refit(self, const double[::1] start, bint jackknife, uint64_t key, uint64_t first,
              double[:, ::1] out):
        """Fill out (replicates, parameters), with NaN where there is no fit.

        Replicate i resamples the groups, or with `jackknife` leaves out group i.
        """
        cdef Py_ssize_t groups = self.modes.shape[0], r, i
        cdef int32_t[::1] weights = np.empty(groups, np.int32)
        cdef uint8_t[::1] drawn = np.empty(groups, np.uint8)
        cdef nv_stream stream
        self.knows_start = groups * self.m * self.m <= MOST_KEPT
        if self.knows_start:
            self.at_start = np.empty((groups, 2 + self.m + self.m * self.m))
        with nogil:
            if self.knows_start:
                self.learn_start(&start[0])
            for r in range(out.shape[0]):
                if jackknife:
                    for i in range(groups):
                        weights[i] = <uint64_t>i != first + r
                else:
                    nv_open(&stream, key, first + r, 0)
                    nv_tally(&stream, groups, &drawn[0])
                    for i in range(groups):
                        weights[i] = drawn[i]
                memcpy(&out[r, 0], &start[0], self.m * sizeof(double))
                # Newton's error is the square of its last step.
                if not self.maximise(&out[r, 0], &weights[0], 1e-3):
                    for i in range(self.m):
                        out[r, i] = NAN
        self.knows_start = False
