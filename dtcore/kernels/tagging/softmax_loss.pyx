"""The loss of the evidence's weights, and of boosted trees: a softmax over each token's candidates."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t

import numpy as np


cdef struct SoftmaxChoice:  # The row `right` is to be chosen from the rows first:end.
    int64_t first
    int64_t end
    int64_t right


cdef const SoftmaxChoice* checked(const int64_t[:, ::1] choices, Py_ssize_t n_rows) except? NULL:
    cdef const SoftmaxChoice* each = <const SoftmaxChoice*>&choices[0, 0]
    cdef Py_ssize_t c
    if choices.shape[1] != 3:
        raise ValueError("expected three numbers for each choice")
    for c in range(choices.shape[0]):
        if not 0 <= each[c].first <= each[c].right < each[c].end <= n_rows:
            raise IndexError("a choice must be among the rows")
    return each


def softmax_derivatives(const double[::1] scores, const int64_t[:, ::1] choices, float[:, ::1] out):
    """The summed -log probability of the right rows. Overwrites out[row] with its gradient and hessian. O(rows)."""
    if (out.shape[0], out.shape[1]) != (scores.shape[0], 2):
        raise ValueError("expected room for two numbers a row")
    cdef const SoftmaxChoice* each = checked(choices, scores.shape[0])
    cdef double loss = 0, best, total, probability
    cdef Py_ssize_t c, i
    with nogil:
        for c in range(choices.shape[0]):
            best, total = scores[each[c].first], 0
            for i in range(each[c].first, each[c].end):
                best = max(best, scores[i])
            for i in range(each[c].first, each[c].end):
                out[i, 0] = <float>exp(scores[i] - best)
                total += out[i, 0]
            loss += best - scores[each[c].right] + log(total)
            for i in range(each[c].first, each[c].end):
                probability = out[i, 0] / total
                out[i, 0] = <float>(probability - (i == each[c].right))
                out[i, 1] = <float>max(probability * (1 - probability), 1e-9)
    return loss


def softmax_loss(const float[:, ::1] rows, const int64_t[:, ::1] choices, const double[::1] weights):
    """The summed -log probability of the right rows, with its gradient and Hessian in `weights`.

    A row's score is its weighted sum, and each row of `choices` is a SoftmaxChoice. The Hessian leaves out rows whose
    probability is nearly 0 or 1. Costs O(rows x columns ** 2).
    """
    cdef Py_ssize_t n = weights.shape[0], c, i, j, k
    if rows.shape[1] != n:
        raise ValueError("expected a weight for each column")
    cdef const SoftmaxChoice* each = checked(choices, rows.shape[0])
    gradient, lower_hessian = np.zeros(n), np.zeros((n, n))
    cdef double[::1] gradient_view = gradient, scores = np.empty(rows.shape[0]), scratch = np.empty(2 * n)
    cdef double[:, ::1] hessian_view = lower_hessian
    cdef double loss = 0, best, total, probability, scaled
    cdef double* mean = &scratch[0]  # Of the choice's rows, under their probabilities.
    cdef double* deviation = mean + n
    cdef double* line
    cdef const float* row
    with nogil:
        for c in range(choices.shape[0]):
            best = -1e300
            for i in range(each[c].first, each[c].end):
                total, row = 0, &rows[i, 0]
                for j in range(n):
                    total += row[j] * weights[j]
                scores[i], best = total, max(best, total)
            loss += best - scores[each[c].right]
            total = 0
            for i in range(each[c].first, each[c].end):
                scores[i] = exp(scores[i] - best)
                total += scores[i]
            loss += log(total)
            for j in range(n):
                mean[j] = 0
            for i in range(each[c].first, each[c].end):
                probability, row = scores[i] / total, &rows[i, 0]
                for j in range(n):
                    mean[j] += probability * row[j]
            for j in range(n):
                gradient_view[j] += mean[j] - rows[each[c].right, j]
            for i in range(each[c].first, each[c].end):
                probability = scores[i] / total
                if not 0.002 < probability < 0.98:
                    continue
                for j in range(n):
                    deviation[j] = rows[i, j] - mean[j]
                for j in range(n):
                    scaled, line = probability * deviation[j], &hessian_view[j, 0]
                    for k in range(j + 1):
                        line[k] += scaled * deviation[k]
    return loss, gradient, lower_hessian + np.tril(lower_hessian, -1).T
