# Declarations of the C headers in include/, which document them.
from libc.stdint cimport uint8_t, uint32_t, uint64_t


cdef extern from "cpu.h" nogil:
    enum:
        NV_PORTABLE
    int nv_best_level()

cdef extern from "stream.h" nogil:
    ctypedef struct nv_stream:
        pass
    uint64_t nv_mix(uint64_t z)
    void nv_open(nv_stream* stream, uint64_t key, uint64_t replicate, uint64_t lane)
    double nv_uniform(nv_stream* stream)
    uint32_t nv_below(nv_stream* stream, uint32_t n)
    void nv_tally(nv_stream* stream, uint32_t n, uint8_t* counts)

cdef extern from "linalg.h" nogil:
    double nv_dot(int level, const double* a, const double* b, Py_ssize_t n)
    void nv_combine(int level, double shift, double factor, const double* x, const char** parts,
                    int n_parts, bint single, Py_ssize_t n, double* out)
    void nv_byte_gram(int level, const uint32_t* quads, Py_ssize_t n_quads, Py_ssize_t neurons,
                      Py_ssize_t stride, double* gram)
    void nv_byte_project(int level, const uint32_t* row, Py_ssize_t neurons, Py_ssize_t stride,
                         const double* weights, double* out)
    void nv_wide_product(int level, const float* a, const float* b, Py_ssize_t inner,
                         Py_ssize_t rows, float* out)
    bint nv_cholesky(int level, double* a, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t stride)
    void nv_back_substitute(int level, const double* a, Py_ssize_t rows, Py_ssize_t stride,
                            double* x)


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    # A stride with room for n rounded up to 4, and one more column. An odd multiple of 16,
    # because rows a power of two apart compete for the same cache sets.
    return ((n + 19) // 16 | 1) * 16
