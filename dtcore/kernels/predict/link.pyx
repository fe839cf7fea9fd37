"""From a boosted model's scores to its predictions."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport exp

from numpy import empty, intp

cpdef enum:
    LARGEST_EXPONENT = 709  # The exponential of anything more is infinite.


def linked(str link, const double[:, ::1] scores):
    """From scores x rows to a number for each row, or to the probabilities of rows x classes."""
    return linked_rows(link, &scores[0, 0] if scores.shape[1] else NULL, scores.shape[0], scores.shape[1])


def likeliest(str link, const double[:, ::1] scores):
    """Each row's class, the first on ties."""
    return likeliest_rows(link, &scores[0, 0] if scores.shape[1] else NULL, scores.shape[0], scores.shape[1])


cdef object linked_rows(str link, const double* scores, Py_ssize_t n_scores, Py_ssize_t n_rows):
    cdef Py_buffer view  # Not a typed memoryview, for the reason that BoundFrame gives.
    cdef Py_ssize_t i
    cdef bint is_logistic = link == "logistic", is_softmax = link == "softmax", is_exp = link == "exp"
    predictions = empty((n_rows, n_scores + is_logistic)) if is_logistic or is_softmax else empty(n_rows)
    PyObject_GetBuffer(predictions, &view, PyBUF_WRITABLE)
    cdef double* out = <double*>view.buf
    with nogil:
        for i in range(n_rows):
            if is_softmax:
                softmax(scores + i, n_rows, n_scores, out + i * n_scores)
            elif is_logistic:
                out[2 * i], out[2 * i + 1] = 1 / (1 + finite_exp(scores[i])), 1 / (1 + finite_exp(-scores[i]))
            else:
                out[i] = finite_exp(scores[i]) if is_exp else scores[i]
    PyBuffer_Release(&view)
    return predictions


cdef object likeliest_rows(str link, const double* scores, Py_ssize_t n_scores, Py_ssize_t n_rows):
    cdef Py_buffer view
    cdef Py_ssize_t i, k, best
    cdef bint is_logistic = link == "logistic"
    codes = empty(n_rows, intp)
    PyObject_GetBuffer(codes, &view, PyBUF_WRITABLE)
    with nogil:
        for i in range(n_rows):
            best = is_logistic and scores[i] > 0
            for k in range(1, n_scores):
                best = k if scores[k * n_rows + i] > scores[best * n_rows + i] else best
            (<Py_ssize_t*>view.buf)[i] = best
    PyBuffer_Release(&view)
    return codes


cdef inline double finite_exp(double x) noexcept nogil:
    return exp(min(x, <double>LARGEST_EXPONENT))


cdef inline void softmax(const double* scores, Py_ssize_t stride, Py_ssize_t n, double* out) noexcept nogil:
    cdef double top = scores[0], total = 0
    cdef Py_ssize_t k
    for k in range(1, n):
        top = max(top, scores[k * stride])
    for k in range(n):
        out[k] = exp(scores[k * stride] - top)
        total += out[k]
    for k in range(n):
        out[k] /= total
