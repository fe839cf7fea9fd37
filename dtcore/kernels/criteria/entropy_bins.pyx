"""Bound a column's bins under entropy, as search/bounds.pxi does, but all at once: in float32, and so in vectors.

The gains are only estimates, and their greatest error is added to each bound and taken off the floor. The exact search
of the bins that stay open then finds the same cut.

Weights here are shares of the node's. With f(p) = p log2 p, a set of rows of weight P, of which p is below a cut, has
the term f(p) + f(P - p). A cut gains its classes' terms, less the term of all rows, plus the cost of all rows.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from dtcore.kernels.common.logarithm cimport xlogx
from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void
from dtcore.kernels.criteria.statistics cimport CLASS_COUNTS, CLASS_WEIGHTS, count_t
from dtcore.kernels.encode.layout cimport MAX_BINS

cdef enum:
    ROOM = MAX_BINS + 16  # for a column's edges, padded to whole vectors
    FAR = 64  # more bits than a row can gain


cdef struct Stretch:  # A column's bins, from the first to the last that has known rows. Edge k lies below bin k.
    Py_ssize_t first_bin
    Py_ssize_t n_bins
    Py_ssize_t n_classes
    float* below            # classes x ROOM: each class's known weight below each edge
    float* missing          # by class: the weight of the missing rows that the cuts divide
    bint missing_are_below
    float gains[ROOM]       # by edge, short of a constant
    float bounds[ROOM]      # by bin, short of the same


cdef inline double greatest_error(Search search, const Histogram* histogram) noexcept nogil:
    """In bits. The polynomial errs by 2.5e-6 of the weight, four times over. The rest allows for rounding."""
    return search.node.weight * (2e-5 + 1e-6 * histogram.n_statistics)


cdef bint can_estimate(Search search, const Histogram* histogram, const Column* column) noexcept nogil:
    """Not where the error would hide the gains, or where more than the gain and a side's size decide."""
    return (
        column.n_codes <= MAX_BINS
        and search.node.cost > 200 * greatest_error(search, histogram)
        and not (search.by_gain_ratio or search.is_monotonic)
    )


cdef inline float rough_log2(float share) noexcept nogil:
    """Finite at 0. The polynomial is a least-squares fit from sqrt(1/2) to sqrt(2), to which the exponent leads."""
    cdef int32_t bits, power
    memcpy(&bits, &share, 4)
    power = (bits - 0x3F3504F3) >> 23
    bits -= power * (1 << 23)
    memcpy(&share, &bits, 4)
    cdef float x = share - <float>1, square = x * x
    return <float>power + x * (
        <float>1.4427158 - <float>0.72112254 * x + square * (
            <float>0.47932436 - <float>0.36770398 * x + square * (<float>0.3220855 - <float>0.2052983 * x)
        )
    )


cdef inline float term_of(float below, float total) noexcept nogil:
    return below * rough_log2(below) + (total - below) * rough_log2(total - below)


cdef inline inlined_void estimate_two(Stretch* stretch) noexcept nogil:
    """Fill in the gains and the bounds of two classes. A bin's is at a corner: one class below, the other above."""
    cdef const float* first = stretch.below
    cdef const float* second = stretch.below + ROOM
    cdef float first_terms[ROOM]
    cdef float second_terms[ROOM]
    cdef float first_total = first[stretch.n_bins] + stretch.missing[0]
    cdef float second_total = second[stretch.n_bins] + stretch.missing[1], total = first_total + second_total
    cdef float first_start = stretch.missing[0] if stretch.missing_are_below else 0
    cdef float second_start = stretch.missing[1] if stretch.missing_are_below else 0
    cdef float a, b, next_a, next_b
    cdef Py_ssize_t n = (stretch.n_bins + 8) & ~7, k
    for k in range(n):
        a, b = first[k] + first_start, second[k] + second_start
        first_terms[k], second_terms[k] = term_of(a, first_total), term_of(b, second_total)
        stretch.gains[k] = first_terms[k] + second_terms[k] - term_of(a + b, total)
    first_terms[n] = second_terms[n] = 0
    for k in range(n):
        a, b = first[k] + first_start, second[k] + second_start
        next_a, next_b = first[k + 1] + first_start, second[k + 1] + second_start
        stretch.bounds[k] = max(
            first_terms[k] + second_terms[k + 1] - term_of(a + next_b, total),
            first_terms[k + 1] + second_terms[k] - term_of(next_a + b, total),
        )


cdef inline inlined_void estimate_many(Stretch* stretch) noexcept nogil:
    """Fill in the gains and the bounds. No weight exceeds its total, since rounding keeps sums in order.

    Within a bin the term of all rows is replaced by its tangent at the middle, which lies below it. Each class's rows
    in the bin can then choose their side of the cut alone, and do best all on one.
    """
    cdef float all_below[ROOM]
    cdef float slopes[ROOM]
    cdef float terms[ROOM]
    cdef float gains[ROOM]
    cdef float bounds[ROOM]
    cdef const float* below
    cdef float total = 0, class_total, start, middle, low, high
    cdef Py_ssize_t n = (stretch.n_bins + 8) & ~7, c, k
    memset(all_below, 0, (n + 1) * sizeof(float))
    for c in range(stretch.n_classes):
        below, start = stretch.below + c * ROOM, stretch.missing[c] if stretch.missing_are_below else 0
        total += below[stretch.n_bins] + stretch.missing[c]
        for k in range(n):
            all_below[k] += below[k] + start
    all_below[n] = all_below[n - 1]
    for k in range(n):
        middle = (all_below[k] + all_below[k + 1]) * <float>0.5
        low, high = rough_log2(middle), rough_log2(total - middle)
        slopes[k], gains[k] = low - high, -term_of(all_below[k], total)
        bounds[k] = -all_below[k] * low - (total - all_below[k]) * high
    terms[n] = 0
    for c in range(stretch.n_classes):
        below, start = stretch.below + c * ROOM, stretch.missing[c] if stretch.missing_are_below else 0
        class_total = below[stretch.n_bins] + stretch.missing[c]
        for k in range(n):
            terms[k] = term_of(below[k] + start, class_total)
        for k in range(n):
            gains[k] += terms[k]
            bounds[k] += max(terms[k], terms[k + 1] - slopes[k] * (below[k + 1] - below[k]))
    memcpy(stretch.gains, gains, n * sizeof(float))
    memcpy(stretch.bounds, bounds, n * sizeof(float))


cdef inline inlined_void estimate(Stretch* stretch) noexcept nogil:
    if stretch.n_classes == 2:
        estimate_two(stretch)
    else:
        estimate_many(stretch)


cdef avx2_void estimate_in_avx2(Stretch* stretch) noexcept nogil:
    estimate(stretch)


cdef inline Py_ssize_t rows_in(const Histogram* histogram, const count_t* bins, Py_ssize_t code) noexcept nogil:
    cdef Py_ssize_t c, rows = 0
    for c in range(0 if histogram.form == CLASS_COUNTS else histogram.width - 1, histogram.width):
        rows += <Py_ssize_t>bins[code * histogram.width + c]
    return rows


cdef inline Py_ssize_t bin_that_fills(
    const Histogram* histogram, const count_t* bins, Py_ssize_t code, Py_ssize_t step, Py_ssize_t stop, Py_ssize_t rows
) noexcept nogil:
    """Going from `code` by `step`, the bin in which so many rows are reached, at least one; or else `stop`."""
    while code != stop:
        rows -= rows_in(histogram, bins, code)
        if rows <= 0:
            break
        code += step
    return code


cdef inline void add_up(const count_t* bins, Py_ssize_t width, float scale, Stretch* stretch) noexcept nogil:
    """Fill in `below`. Two classes go side by side, since each sum waits for the last."""
    cdef Py_ssize_t n = stretch.n_bins, c, other, k
    cdef count_t first_sum, second_sum
    cdef float* first
    cdef float* second
    for c in range(0, stretch.n_classes, 2):
        other = min(c + 1, stretch.n_classes - 1)
        first, second = stretch.below + c * ROOM, stretch.below + other * ROOM
        first[0] = second[0] = first_sum = second_sum = 0
        for k in range(n):
            first_sum += bins[k * width + c]
            second_sum += bins[k * width + other]
            first[k + 1], second[k + 1] = <float>first_sum * scale, <float>second_sum * scale
        for k in range(8):
            first[n + 1 + k], second[n + 1 + k] = <float>first_sum * scale, <float>second_sum * scale


cdef inline double largest_gain(const Stretch* stretch, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Of the edges from start to stop. Compilers turn a maximum into vectors only for integers."""
    cdef int32_t most = -0x7FFFFFFF
    cdef Py_ssize_t k
    for k in range(start, stop):
        most = max(most, <int32_t>(stretch.gains[k] * <float>(1 << 24)))
    return most / <double>(1 << 24) if start < stop else -INFINITY


cdef inline double weight_below(const Stretch* stretch, Py_ssize_t edge) noexcept nogil:
    cdef double weight = 0
    cdef Py_ssize_t c
    for c in range(stretch.n_classes):
        weight += stretch.below[c * ROOM + edge]
    return weight


cdef inline double known_cost(const Stretch* stretch) noexcept nogil:
    cdef double cost = xlogx(weight_below(stretch, stretch.n_bins))
    cdef Py_ssize_t c
    for c in range(stretch.n_classes):
        cost -= xlogx(stretch.below[c * ROOM + stretch.n_bins])
    return cost


cdef inline void write_bounds(
    const Stretch* stretch, const Column* column, Py_ssize_t start, Py_ssize_t stop, double weight, double offset,
    ColumnBounds* bounds,
) noexcept nogil:
    """Raise the bounds of the bins from start to stop. A bin of one value has no cuts but its edges."""
    cdef double* by_bin = bounds.by_bin + stretch.first_bin
    cdef const uint8_t* mixed = column.mixed
    cdef float inner[ROOM]
    cdef int32_t most = -0x7FFFFFFF
    cdef Py_ssize_t k
    for k in range(start, stop):
        inner[k] = max(stretch.gains[k], stretch.gains[k + 1])
    for k in range(start, stop if mixed != NULL else 0):
        inner[k] = max(inner[k], stretch.bounds[k] - FAR * (1 - mixed[stretch.first_bin + k]))
    for k in range(start, stop):
        by_bin[k] = max(by_bin[k], inner[k] * weight + offset)
        most = max(most, <int32_t>(inner[k] * <float>(1 << 24)))
    if start < stop:
        bounds.most = max(bounds.most, (most + 1) / <double>(1 << 24) * weight + offset)


cdef inline int estimate_bins(
    Search search, const Histogram* histogram, const count_t* bins, const Column* column, double* floor,
    ColumnBounds* bounds,
) except -1 nogil:
    cdef Py_ssize_t width = histogram.width, n_codes = column.n_codes, c, k
    cdef Py_ssize_t first = bin_that_fills(histogram, bins, 0, 1, n_codes, 1)
    cdef Py_ssize_t last = bin_that_fills(histogram, bins, n_codes - 1, -1, -1, 1)
    cdef Py_ssize_t n_missing = 0 if search.options.fractional else rows_in(histogram, bins, n_codes)
    bounds.most = -INFINITY
    bounds.may_vary = first < last or (
        first == last and (column.mixed != NULL or rows_in(histogram, bins, first) < search.node.rows.n)
    )
    if not bounds.may_vary:
        return 0

    cdef double weight = search.node.weight, error = greatest_error(search, histogram)
    cdef Stretch stretch
    stretch.first_bin, stretch.n_bins, stretch.n_classes = first, last + 1 - first, histogram.n_statistics
    reserve(&search.scratch.edge_shares, stretch.n_classes * (ROOM + 1))
    stretch.below = search.scratch.edge_shares
    stretch.missing = stretch.below + stretch.n_classes * ROOM
    add_up(bins + first * width, width, <float>(1 / weight), &stretch)
    for c in range(stretch.n_classes):
        stretch.missing[c] = <float>(bins[n_codes * width + c] / weight) if n_missing else 0
    cdef double cost = search.node.cost
    if search.options.fractional and rows_in(histogram, bins, n_codes):
        cost = known_cost(&stretch) * weight
    for k in range(n_codes):
        bounds.by_bin[k] = -INFINITY

    cdef double least_share = (search.leaf_minimum.weight + error) / weight, known
    cdef Py_ssize_t rows = search.leaf_minimum.rows, start, stop, way
    for way in range(1 + (n_missing > 0)):
        stretch.missing_are_below = way
        if USES_AVX2:
            estimate_in_avx2(&stretch)
        else:
            estimate(&stretch)
        # The edges from start + 1 to stop - 1 leave enough rows on both sides, and so may the bins next to them.
        start, stop = 0, stretch.n_bins
        if rows > 1:
            start = bin_that_fills(histogram, bins, first, 1, last + 1, rows - way * n_missing) - first
            stop = bin_that_fills(histogram, bins, last, -1, first - 1, rows - (1 - way) * n_missing) + 1 - first
        write_bounds(&stretch, column, start, stop, weight, cost + error, bounds)
        if search.leaf_minimum.weight:  # The floor comes only from edges that surely leave enough weight too.
            known = weight_below(&stretch, stretch.n_bins)
            while start + 1 < stop and weight_below(&stretch, start + 1) < least_share:
                start += 1
            while start + 1 < stop and known - weight_below(&stretch, stop - 1) < least_share:
                stop -= 1
        floor[0] = max(floor[0], largest_gain(&stretch, start + 1, stop) * weight + cost - error)
    return 0


cdef int estimate_column(
    Search search, const Histogram* histogram, const Column* column, double* floor, ColumnBounds* bounds
) except -1 nogil:
    """Raise `floor` by the column's edges, and bound all its bins. O(bins x classes)."""
    cdef Py_ssize_t first = <Py_ssize_t>column.first_bin * histogram.width
    if histogram.form == CLASS_WEIGHTS:
        return estimate_bins(search, histogram, <const double*>histogram.bins + first, column, floor, bounds)
    return estimate_bins(search, histogram, <const int32_t*>histogram.bins + first, column, floor, bounds)
