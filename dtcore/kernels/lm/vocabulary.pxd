from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef struct Letters:  # A word in UTF-8.
    const uint8_t* bytes
    Py_ssize_t n


cdef class Vocabulary:
    cdef readonly object letters, start, slots
    cdef const uint8_t* letter_data
    cdef const int64_t* start_data
    cdef const uint64_t* slot_data
    cdef Py_ssize_t n_words, letter_room, n_slots
    cdef bint is_fixed

    cdef int point_at(self, letters, start, slots) except -1
    cdef Letters spelling(self, Py_ssize_t code) noexcept nogil
    cdef Py_ssize_t slot_of(self, Letters word, uint64_t key) noexcept nogil
    cdef int32_t find(self, Letters word) noexcept nogil
    cdef int32_t add(self, Letters word) except -1
    cdef int make_room(self, Py_ssize_t n_words, Py_ssize_t n_letters) except -1


# Returns the object that owns the letters. Anything but a string is a TypeError.
cdef object read_letters(object word, Letters* letters)


cdef inline bint is_start_mark(Letters word) noexcept nogil:
    return word.n == 3 and word.bytes[0] == c'<' and word.bytes[1] == c's' and word.bytes[2] == c'>'
