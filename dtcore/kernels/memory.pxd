from .structs cimport Buffer

cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define dtcore_prefetch(address) __builtin_prefetch(address)
    #else
    #define dtcore_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "dtcore_prefetch"(const void* address) nogil

cdef void* allocate(size_t size) except NULL nogil
cdef void* allocate_zeros(size_t size) except NULL nogil
cdef void* enlarge(Buffer* buffer, size_t size) except NULL nogil
cdef void release(Buffer* buffer) noexcept nogil


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """The buffer's memory, with room for `size` bytes. It keeps its contents but may move."""
    return buffer.data if size < buffer.size else enlarge(buffer, size)
