from libc.stdint cimport int32_t, uint32_t

from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.search.lanes cimport ScanTables, ScanTask
from dtcore.kernels.search.presorted cimport PresortedLists
from dtcore.kernels.search.state cimport Search


cdef struct ScanJob:
    const uint32_t* entries
    int32_t column
    double* bound           # if not NULL, the gain is only wanted as a bound, here


cdef class ListScanner:
    cdef Criterion criterion
    cdef PresortedLists lists
    cdef ScanTables tables
    cdef int32_t* class_numbers     # by label: its place among the node's classes
    cdef ScanJob* jobs
    cdef bint settles_all           # whether the jobs leave no column to search
    cdef double* inverse_information  # by cut, under the gain ratio
    cdef double* gains              # of the next task
    cdef double* winner_gains       # of the task that has the best cut

    cdef int prepare(self, Search search, bint needs_every_gain) except -1 nogil
    cdef void scan(self, const ScanJob* jobs, Py_ssize_t n_jobs, ScanTask* task) noexcept nogil
    cdef int32_t offer_columns(self, Search search, const int32_t* columns, int32_t n, double* bounds) except -1 nogil
