cdef class GateTable:
    cdef const double[::1] center, scale
    cdef const double[:, ::1] hidden, output
    cdef readonly Py_ssize_t n_terms, n_clues

    # Write one row's factors, which make its masses sum to 1.
    cdef void write_factors(self, const double* mass, const double* clues, double* factors) noexcept nogil
