# cython: binding=False
"""A linear decoder that answers for one trial with as little overhead as Python allows."""

import numpy as np

from neurovalue_core import simd
from neurovalue_core.memory import aligned_zeros

cimport numpy as cnp

from neurovalue_core.native cimport nv_dot

cnp.import_array()


cdef inline bint is_plain_row(object row, Py_ssize_t size) noexcept:
    return (
        cnp.PyArray_CheckExact(row)
        and cnp.PyArray_TYPE(<cnp.ndarray>row) == cnp.NPY_DOUBLE
        and cnp.PyArray_NDIM(<cnp.ndarray>row) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>row, 0) == size
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>row)
    )


cdef class Readout:
    """Read-only weights (neurons,) and an intercept. A subclass supplies `_as_row`."""

    def __init__(self, weights, double intercept):
        cdef cnp.ndarray own = aligned_zeros(len(weights))
        np.copyto(own, weights)
        own.flags.writeable = False
        self.weights = own
        self.intercept = intercept
        self.level = simd.level()
        self.data = <const double*>cnp.PyArray_DATA(own)
        self.size = len(own)

    def __reduce__(self):
        return type(self), (self.weights, self.intercept)

    cdef double decode(self, const double* row) noexcept nogil:
        return nv_dot(self.level, self.data, row, self.size) + self.intercept

    def decode_one(self, row):
        """Decode one trial.

        Parameters
        ----------
        row : array_like
            (neurons,). A contiguous float64 array is read in place. Anything else is converted.

        Returns
        -------
        float
            The decoded value.
        """
        if not is_plain_row(row, self.size):
            row = self._as_row(row)
            if not is_plain_row(row, self.size):
                raise TypeError("_as_row must return a contiguous float64 array (neurons,)")
        return nv_dot(
            self.level, self.data, <const double*>cnp.PyArray_DATA(<cnp.ndarray>row), self.size
        ) + self.intercept
