"""Whether the kernels use AVX2."""

USES_AVX2 = processor_has_avx2()


def allow_avx2(bint allowed):
    """For tests and benchmarks, between fits: run as a processor without it would. Returns whether it is now used."""
    global USES_AVX2
    USES_AVX2 = allowed and processor_has_avx2()
    return USES_AVX2
