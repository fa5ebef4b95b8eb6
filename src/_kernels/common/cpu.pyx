"""The instruction sets, in rising order, and those that were built and that this processor can run.

setup.py defines SET_NAMES and N_USABLE from the table that it compiles the kernels by, the second in terms of the
HAS_ macros here. They read CPUID because in Zig's runtime __builtin_cpu_supports is always false.
"""

cdef extern from *:
    """
    #ifdef __x86_64__
    #include <cpuid.h>
    static struct { unsigned eax, ebx, ecx, edx; } basic, extended, saved;

    static void read_features(void) {
        __get_cpuid(1, &basic.eax, &basic.ebx, &basic.ecx, &basic.edx);
        __get_cpuid_count(7, 0, &extended.eax, &extended.ebx, &extended.ecx, &extended.edx);
        if (basic.ecx & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(saved.eax), "=d"(saved.edx) : "c"(0));
    }

    /* Wide registers are usable only if the operating system saves them between threads. */
    #define SAVES(registers) ((saved.eax & (registers)) == (registers))
    #define AVX512(bit) (SAVES(0xE6) && (extended.ebx & (bit)))
    #define HAS_popcnt (basic.ecx & bit_POPCNT)
    #define HAS_fma (basic.ecx & bit_FMA)
    #define HAS_bmi (extended.ebx & bit_BMI)
    #define HAS_bmi2 (extended.ebx & bit_BMI2)
    #define HAS_avx2 (SAVES(0x6) && (extended.ebx & bit_AVX2))
    #define HAS_avx512f AVX512(bit_AVX512F)
    #define HAS_avx512bw AVX512(bit_AVX512BW)
    #define HAS_avx512cd AVX512(bit_AVX512CD)
    #define HAS_avx512dq AVX512(bit_AVX512DQ)
    #define HAS_avx512vl AVX512(bit_AVX512VL)
    #else
    static void read_features(void) {}
    #endif
    """
    void read_features()
    const char* SET_NAMES
    int N_USABLE

read_features()
INSTRUCTION_SETS = tuple(SET_NAMES.decode().split(","))
SUPPORTED = INSTRUCTION_SETS[:N_USABLE]
