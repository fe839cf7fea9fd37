"""The tables behind the logarithm of logarithm.pxd, and a logarithm without tables for vectors."""

from libc.math cimport log2
from libc.stdint cimport uint64_t

from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void

cdef Knot knots[257]
cdef double table_of_xlogx[TABULATED]
KNOTS, XLOGX = knots, table_of_xlogx

cdef int i
for i in range(257):
    knots[i] = Knot(1 + i / 256.0, 1 / (1 + i / 256.0), log2(1 + i / 256.0))
for i in range(1, TABULATED):
    table_of_xlogx[i] = i * logarithm(i)


cdef inline inlined_void write_terms(const double* weights, Py_ssize_t n, double* terms) noexcept nogil:
    """A weight is 2**power x m, with m from sqrt(1/2) to sqrt(2). log2 m is an odd polynomial in (m - 1) / (m + 1).

    Its coefficients interpolate at Chebyshev's points. A weight of 0 gets a finite logarithm, and so a term of 0.
    """
    cdef uint64_t bits, exponent
    cdef double m, power, s, z, series
    cdef Py_ssize_t k
    for k in range(n):
        memcpy(&bits, weights + k, 8)
        exponent = (bits + 0x00095F619980C433ULL) >> 52  # Carries if the fraction is at least sqrt(2).
        bits -= (exponent - 1023) << 52
        exponent |= 0x4330000000000000ULL  # As a double, this is 2**52 + the exponent.
        memcpy(&m, &bits, 8)
        memcpy(&power, &exponent, 8)
        s = (m - 1) / (m + 1)
        z = s * s
        series = 0.3206163935263423 + z * 0.26144407006393944 + z * z * 0.2429183013526297
        series = 0.5770780172467822 + z * 0.4121984019742357 + z * z * series
        series = 2.885390081777927 + z * 0.9617966939243335 + z * z * series
        terms[k] = weights[k] * (power - (2.0 ** 52 + 1023) + s * series)


cdef avx2_void write_terms_in_avx2(const double* weights, Py_ssize_t n, double* terms) noexcept nogil:
    write_terms(weights, n, terms)


cdef void xlogx_of_all(const double* weights, Py_ssize_t n, double* terms) noexcept nogil:
    if USES_AVX2:
        write_terms_in_avx2(weights, n, terms)
    else:
        write_terms(weights, n, terms)
