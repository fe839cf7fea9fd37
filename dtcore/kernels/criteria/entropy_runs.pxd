from dtcore.kernels.search.lanes cimport ScanTables, ScanTask
from dtcore.kernels.search.state cimport Search


cdef int prepare_runs(Search search, ScanTables* tables) except -1 nogil
cdef void scan_runs(const ScanTables* tables, ScanTask* task) noexcept nogil
