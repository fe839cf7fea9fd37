# What link.pyx's `linked` and `likeliest` give, for the scores x rows behind a pointer.
cdef object linked_rows(str link, const double* scores, Py_ssize_t n_scores, Py_ssize_t n_rows)
cdef object likeliest_rows(str link, const double* scores, Py_ssize_t n_scores, Py_ssize_t n_rows)
