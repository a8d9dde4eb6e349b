#include "dataplane/base/isa.h"

#include "dataplane/base/base.h"

enum isa isa_in_use;

__attribute__((constructor)) static void choose_isa(void)
{
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("fma"))
        isa_in_use = ISA_AVX2;
    /* VBMI2 marks the processors that no longer slow their clock for 512-bit vectors. */
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2"))
        isa_in_use = ISA_AVX512;

    const char *limit = getenv("MILLRACE_ISA");
    if (limit && strcmp(limit, "baseline") == 0)
        isa_in_use = ISA_BASELINE;
    if (limit && strcmp(limit, "avx2") == 0)
        isa_in_use = MIN(isa_in_use, ISA_AVX2);
}
