# Wider vectors where the processor has them. One wheel serves all processors, so the choice is made at run time:
#
#     cdef inline inlined_void work(...)        # plain loops, which the compiler turns into vectors
#     cdef avx2_void work_in_avx2(...)          # only calls `work`, and is only called if USES_AVX2
#
# Both ways must give the same tree.

from libc.stdint cimport uint64_t

cdef extern from "dtcore/kernels/common/vectors.h" nogil:
    ctypedef void avx2_void "DTCORE_AVX2 void"
    ctypedef void inlined_void "DTCORE_INLINE_ALWAYS void"
    ctypedef void apart_void "DTCORE_INLINE_NEVER void"  # for a loop that needs all the registers
    bint processor_has_avx2 "dtcore_processor_has_avx2"()
    int lowest_bit "dtcore_lowest_bit"(uint64_t word)  # Its place. The word is not 0.

cdef bint USES_AVX2
