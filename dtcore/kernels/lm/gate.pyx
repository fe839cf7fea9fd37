"""The small network behind a language model's mixture weights.

It is here, and not in NumPy, because BLAS would start threads of its own and sum in an order that varies by machine.
`hidden` is inputs x units. The outputs read both the inputs and the rectified units, so `output` is
(inputs + units) x terms. A term's factor is the exponential of its output. Each row costs O(the weights).
"""

cimport cython
from cython cimport floating
from libc.math cimport exp, log

from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void

import numpy as np

cdef double MAX_LOG_FACTOR = 30
cdef double LEAST_MASS = 0.01  # Added to a term's mass, whose logarithm is a clue.
cdef double LOG_LEAST_MASS = log(LEAST_MASS)

cdef enum:
    MAX_LAYER = 512


cdef inline inlined_void add_scaled(
    floating* out, const floating* values, floating scale, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] += scale * values[k]


cdef inline inlined_void multiply(
    const floating* inputs, Py_ssize_t n_inputs, const floating* matrix, Py_ssize_t width, floating* out
) noexcept nogil:
    """inputs x matrix. Four rows are added at once, which spares three of four passes over the sums."""
    cdef floating sums[MAX_LAYER]
    cdef floating a, b, c, d
    cdef Py_ssize_t j = 0, k
    cdef const floating* row
    for k in range(width):
        sums[k] = 0
    while j + 4 <= n_inputs:
        a, b, c, d, row = inputs[j], inputs[j + 1], inputs[j + 2], inputs[j + 3], matrix + j * width
        for k in range(width):
            sums[k] = sums[k] + a * row[k] + b * row[width + k] + c * row[2 * width + k] + d * row[3 * width + k]
        j += 4
    while j < n_inputs:
        add_scaled(&sums[0], matrix + j * width, inputs[j], width)
        j += 1
    for k in range(width):
        out[k] = sums[k]


cdef inline inlined_void forward(
    const floating* hidden, const floating* output, Py_ssize_t n_inputs, Py_ssize_t n_units, Py_ssize_t n_terms,
    floating* layer, floating* outputs,
) noexcept nogil:
    """`layer` begins with the inputs. Overwrite the units that follow them, and `outputs`."""
    cdef Py_ssize_t j
    multiply(<const floating*>layer, n_inputs, hidden, n_units, layer + n_inputs)
    for j in range(n_inputs, n_inputs + n_units):
        layer[j] = layer[j] if layer[j] > 0 else 0
    multiply(<const floating*>layer, n_inputs + n_units, output, n_terms, outputs)


cdef avx2_void forward_in_avx2(
    const double* hidden, const double* output, Py_ssize_t n_inputs, Py_ssize_t n_units, Py_ssize_t n_terms,
    double* layer, double* outputs,
) noexcept nogil:
    forward(hidden, output, n_inputs, n_units, n_terms, layer, outputs)


cdef inline double factor_of(double output) noexcept nogil:
    return exp(max(-MAX_LOG_FACTOR, min(output, MAX_LOG_FACTOR)))


def all_clues(mass, clues):
    """What the network sees of each row, before it is centred and scaled."""
    return np.concatenate([np.log(mass + LEAST_MASS), clues], axis=1)


@cython.final
cdef class GateTable:
    """The arrays of a Gate, from dtcore.nlp.lm.mixture. Any number of threads may read it."""

    def __cinit__(
        self, const double[::1] center not None, const double[::1] scale not None,
        const double[:, ::1] hidden not None, const double[:, ::1] output not None,
    ):
        cdef Py_ssize_t width = center.shape[0]
        self.center, self.scale, self.hidden, self.output = center, scale, hidden, output
        self.n_terms, self.n_clues = output.shape[1], width - output.shape[1]
        is_sound = scale.shape[0] == width == hidden.shape[0] - 1 and self.n_clues >= 0
        if not (is_sound and output.shape[0] == width + 1 + hidden.shape[1] <= MAX_LAYER):
            raise ValueError("the mixture weights do not fit together")

    cdef void write_factors(self, const double* mass, const double* clues, double* factors) noexcept nogil:
        cdef double layer[MAX_LAYER]
        cdef Py_ssize_t k, n_terms = self.n_terms, width = self.center.shape[0], n_units = self.hidden.shape[1]
        cdef double total = 0
        for k in range(n_terms):
            layer[k] = log(mass[k] + LEAST_MASS) if mass[k] else LOG_LEAST_MASS
        for k in range(self.n_clues):
            layer[n_terms + k] = clues[k]
        for k in range(width):
            layer[k] = (layer[k] - self.center[k]) * self.scale[k]
        layer[width] = 1
        if USES_AVX2:
            forward_in_avx2(&self.hidden[0, 0], &self.output[0, 0], width + 1, n_units, n_terms, layer, factors)
        else:
            forward(&self.hidden[0, 0], &self.output[0, 0], width + 1, n_units, n_terms, &layer[0], factors)
        for k in range(n_terms):
            factors[k] = factor_of(factors[k]) if mass[k] else 0
            total += factors[k] * mass[k]
        total = 1 / total
        for k in range(n_terms):
            factors[k] *= total

    def factors(self, const double[:, ::1] mass not None, const double[:, ::1] clues not None):
        """rows x terms."""
        cdef Py_ssize_t row
        if (mass.shape[1], clues.shape[1], clues.shape[0]) != (self.n_terms, self.n_clues, mass.shape[0]):
            raise ValueError("the mixture weights do not fit the terms")
        result = np.empty((mass.shape[0], self.n_terms))
        cdef double[:, ::1] out = result
        with nogil:
            for row in range(mass.shape[0]):
                self.write_factors(&mass[row, 0], &clues[row, 0], &out[row, 0])
        return result


def gate_gradient(
    const float[:, ::1] inputs, const float[:, ::1] mass, const float[:, ::1] share, const float[:, ::1] hidden,
    const float[:, ::1] output,
):
    """The gradient of the rows' summed negative log likelihood, by `hidden` and then by `output`, as one flat array.

    `mass` and `share` are rows x terms: what a term gives to all words, and to the row's.
    """
    cdef Py_ssize_t row, j, k, n_inputs = hidden.shape[0], n_units = hidden.shape[1], n_terms = output.shape[1]
    if max(n_units, n_terms) > MAX_LAYER:
        raise ValueError("the network is too wide")
    result = np.zeros(n_inputs * n_units + (n_inputs + n_units) * n_terms, np.float32)
    cdef float[::1] gradient = result, scratch = np.empty(n_inputs + n_units + n_terms, np.float32)
    cdef float* by_hidden = &gradient[0]
    cdef float* by_output = by_hidden + n_inputs * n_units
    cdef float* layer = &scratch[0]
    cdef float* error = layer + n_inputs + n_units  # First the factors, then the gradient by the outputs.
    cdef float total_mass, total_share, unit_error
    with nogil:
        for row in range(inputs.shape[0]):
            for j in range(n_inputs):
                layer[j] = inputs[row, j]
            forward(&hidden[0, 0], &output[0, 0], n_inputs, n_units, n_terms, layer, error)
            total_mass = total_share = 0
            for k in range(n_terms):
                error[k] = <float>factor_of(error[k])
                total_mass += error[k] * mass[row, k]
                total_share += error[k] * share[row, k]
            for k in range(n_terms):  # Each term's weight before the word is known, less its weight after.
                error[k] *= mass[row, k] / total_mass - share[row, k] / total_share
            for j in range(n_inputs):
                add_scaled(by_output + j * n_terms, error, layer[j], n_terms)
            for j in range(n_inputs, n_inputs + n_units):
                unit_error = 0
                if layer[j] > 0:
                    add_scaled(by_output + j * n_terms, error, layer[j], n_terms)
                    for k in range(n_terms):
                        unit_error += error[k] * output[j, k]
                layer[j] = unit_error  # The unit's value is not needed again.
            for j in range(n_inputs):
                add_scaled(by_hidden + j * n_units, layer + n_inputs, layer[j], n_units)
    return result
