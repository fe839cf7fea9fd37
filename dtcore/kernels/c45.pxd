from .structs cimport Search, Table


cdef int score_column(Search* s, const Table* table) except -1 nogil
cdef int choose_column(Search* s) except -1 nogil
