"""Each row's gradient and hessian of a loss, in single precision, and the loss itself.

The loops are over a block of rows and free of branches, so they run in vectors. The exponential and the logarithm are
the module's own: the C library's would be calls, and differ between machines.
"""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    BLOCK = 256

cpdef enum:  # The losses of a numeric target.
    SQUARED_ERROR, PINBALL, POISSON, GAMMA

cdef float REACH = 60  # of a score that is exponentiated. As a constant it would make the compiler clamp by branches.


cdef inline float exponential(float x) noexcept nogil:
    """To a relative 2e-7, for x from -80 to 80."""
    cdef float rounder = 12582912.0  # 1.5 x 2**23. Adding it leaves the nearest whole number in the low bits.
    cdef float shifted = x * <float>1.4426950408889634 + rounder, power = shifted - rounder
    cdef float r = x - power * <float>0.693359375 + power * <float>2.12194440e-4
    cdef float series = <float>(1 / 24.0) + r * (<float>(1 / 120.0) + r * <float>(1 / 720.0))
    cdef uint32_t bits
    memcpy(&bits, &shifted, 4)
    bits = (bits + 127) << 23
    memcpy(&power, &bits, 4)
    return power * (<float>1 + r + r * r * (<float>0.5 + r * (<float>(1 / 6.0) + r * series)))


cdef inline float natural_log(float x) noexcept nogil:
    """To 2e-7 or the last bit, for x of at least 1."""
    cdef int32_t bits, power
    memcpy(&bits, &x, 4)
    power = (bits - 0x3F3504F3) >> 23  # That leaves x between the square roots of 1/2 and 2.
    bits -= power << 23
    memcpy(&x, &bits, 4)
    cdef float s = (x - <float>1) / (x + <float>1), square = s * s
    cdef float series = <float>(2 / 3.0) + square * (<float>0.4 + square * <float>(2 / 7.0))
    return <float>power * <float>0.6931471805599453 + s * (<float>2 + square * series)


cdef inline void clamp(float* values, Py_ssize_t n, float reach) noexcept nogil:
    """A loop of its own, since in a longer one the compiler would branch for the constant cases."""
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = min(max(values[i], -reach), reach)


cdef inline void narrow(const double* values, Py_ssize_t n, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <float>values[i]


cdef inline void weigh(float* derivatives, const float* weights, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n if weights != NULL else 0):
        derivatives[2 * i] *= weights[i]
        derivatives[2 * i + 1] *= weights[i]


cdef inline double total_of(float* losses, const float* weights, Py_ssize_t n) noexcept nogil:
    """Overwrites `losses`, which has BLOCK places: they are added by halves."""
    cdef Py_ssize_t i, half = BLOCK // 2
    for i in range(n if weights != NULL else 0):
        losses[i] *= weights[i]
    for i in range(n, BLOCK):
        losses[i] = 0
    while half:
        for i in range(half):
            losses[i] += losses[half + i]
        half >>= 1
    return losses[0]


cdef void logistic(const int32_t* labels, const double* scores, Py_ssize_t n, float* out, float* losses) noexcept nogil:
    """A score is the log odds of class 1. Odds are those of the wrong class, so a sure row keeps its digits."""
    cdef float against[BLOCK]
    cdef float sign, odds, right, wrong
    cdef Py_ssize_t i
    for i in range(n):
        against[i] = <float>scores[i] * <float>(1 - 2 * labels[i])
    clamp(against, n, REACH)
    for i in range(n):
        sign, odds = <float>(1 - 2 * labels[i]), exponential(against[i])
        right = <float>1 / (<float>1 + odds)
        wrong = odds * right
        out[2 * i], out[2 * i + 1] = sign * wrong, right * wrong
        losses[i] = natural_log(<float>1 + odds)


cdef void softmax(
    const int32_t* labels, const double* scores, Py_ssize_t n_classes, Py_ssize_t stride, Py_ssize_t n, float* out,
    float* losses,
) noexcept nogil:
    """A class's scores, and its pairs of derivatives, lie `stride` rows after those of the class before it.

    All the classes step at once, so each hessian is raised by K / (K - 1), as Friedman proposed.
    """
    cdef double largest[BLOCK]
    cdef float gaps[BLOCK]
    cdef float sums[BLOCK]
    cdef float factor = <float>(n_classes / (n_classes - 1.0)), probability
    cdef float* own
    cdef Py_ssize_t i, k
    for i in range(n):
        largest[i], sums[i] = scores[i], 0
    for k in range(1, n_classes):
        for i in range(n):
            largest[i] = max(largest[i], scores[k * stride + i])
    for k in range(n_classes):
        own = out + 2 * k * stride
        for i in range(n):
            gaps[i] = <float>(scores[k * stride + i] - largest[i])
        clamp(gaps, n, REACH)
        for i in range(n):
            own[2 * i] = own[2 * i + 1] = exponential(gaps[i])
            sums[i] += own[2 * i]
    for i in range(n):
        gaps[i] = <float>(largest[i] - scores[labels[i] * stride + i])
    for i in range(n):
        losses[i], sums[i] = natural_log(sums[i]) + gaps[i], <float>1 / sums[i]
    for k in range(n_classes):
        own = out + 2 * k * stride
        for i in range(n):
            probability = own[2 * i] * sums[i]
            own[2 * i], own[2 * i + 1] = probability, factor * probability * (<float>1 - probability)
    for i in range(n):
        out[2 * (labels[i] * stride + i)] -= <float>1


def class_derivatives(
    const int32_t[::1] labels, const float[::1] weights, const double[:, ::1] scores, float[:, :, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Write out[k, row] = (gradient, hessian) of the log loss for rows start:stop, and return their total loss.

    `scores` is classes x rows, or for two classes 1 x rows. Every label must be a class.
    """
    cdef float losses[BLOCK]
    cdef const float* own_weights = NULL
    cdef Py_ssize_t n, k, n_scores = scores.shape[0]
    cdef bint is_weighted = weights is not None
    cdef double total = 0
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>BLOCK, stop - start)
            if is_weighted:
                own_weights = &weights[start]
            if n_scores == 1:
                logistic(&labels[start], &scores[0, start], n, &out[0, start, 0], losses)
            else:
                softmax(&labels[start], &scores[0, start], n_scores, scores.shape[1], n, &out[0, start, 0], losses)
            for k in range(n_scores):
                weigh(&out[k, start, 0], own_weights, n)
            total += total_of(losses, own_weights, n)
            start += n
    return total


cdef void squared_error(
    const double* targets, const double* scores, Py_ssize_t n, float* out, float* losses
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        losses[i] = <float>(scores[i] - targets[i])
    for i in range(n):
        out[2 * i], out[2 * i + 1], losses[i] = losses[i], 1, <float>0.5 * losses[i] * losses[i]


cdef double pinball(
    double quantile, const double* targets, const double* scores, const float* weights, Py_ssize_t n, float* out
) noexcept nogil:
    """Returns the total, in double precision, so that an outlier does not hide what the other rows gain.

    This loss has no curvature, so its hessian of 1 only weighs the rows.
    """
    cdef double[3] slopes = [-quantile, 0, 1 - quantile]
    cdef double excess, slope, total = 0
    cdef Py_ssize_t i
    for i in range(n):
        excess = scores[i] - targets[i]
        slope = slopes[(excess >= 0) + (excess > 0)]
        out[2 * i], out[2 * i + 1] = <float>slope, 1
        total += slope * excess * (1 if weights == NULL else weights[i])
    return total


cdef void of_log_means(
    int loss, const double* targets, const double* scores, Py_ssize_t n, float* out, float* losses
) noexcept nogil:
    """A score is the logarithm of the mean. The loss lacks the terms that depend on the target alone."""
    cdef float logs[BLOCK]
    cdef float mean, ratio
    cdef Py_ssize_t i
    narrow(scores, n, logs)
    clamp(logs, n, REACH)
    if loss == POISSON:
        for i in range(n):
            mean = exponential(logs[i])
            out[2 * i], out[2 * i + 1] = mean - <float>targets[i], mean
            losses[i] = mean - <float>targets[i] * logs[i]
        return
    for i in range(n):
        ratio = <float>targets[i] * exponential(-logs[i])
        out[2 * i], out[2 * i + 1], losses[i] = <float>1 - ratio, ratio, ratio + logs[i]


def target_derivatives(
    int loss, double quantile, const double[::1] targets, const float[::1] weights, const double[:, ::1] scores,
    float[:, :, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """As `class_derivatives`, for a numeric target. Only PINBALL has a quantile."""
    cdef float losses[BLOCK]
    cdef const float* own_weights = NULL
    cdef Py_ssize_t n
    cdef bint is_weighted = weights is not None
    cdef double total = 0
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>BLOCK, stop - start)
            if is_weighted:
                own_weights = &weights[start]
            if loss == PINBALL:
                total += pinball(quantile, &targets[start], &scores[0, start], own_weights, n, &out[0, start, 0])
            elif loss == SQUARED_ERROR:
                squared_error(&targets[start], &scores[0, start], n, &out[0, start, 0], losses)
                total += total_of(losses, own_weights, n)
            else:
                of_log_means(loss, &targets[start], &scores[0, start], n, &out[0, start, 0], losses)
                total += total_of(losses, own_weights, n)
            weigh(&out[0, start, 0], own_weights, n)
            start += n
    return total
