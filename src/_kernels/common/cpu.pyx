"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_V3 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
    #define HAS_V4 (HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint HAS_V3
    bint HAS_V4


def instruction_sets():
    if not HAS_V3:
        return ("baseline",)
    return ("baseline", "v3", "v4") if HAS_V4 else ("baseline", "v3")
