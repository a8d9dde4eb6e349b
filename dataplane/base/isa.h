/*
 * Choosing an instruction set at start-up.
 *
 * A *.simd.c file is compiled once for each set, and names what it exports ISA_NAME(x). Its
 * header declares the copies with ISA_DECLARE, and callers take the best with ISA_PICK(x).
 * There is no AVX-512 copy: tokens are short, and it took 1.15 to 1.6 times as long over JSON.
 */
#pragma once

enum isa {
    ISA_BASELINE,
    ISA_AVX2,
};

/* The best that the processor has, unless MILLRACE_ISA says "baseline". */
extern enum isa isa_in_use;

#define ISA_PASTE(name, isa) name##_##isa
#define ISA_SUFFIX(name, isa) ISA_PASTE(name, isa)
#define ISA_NAME(name) ISA_SUFFIX(name, ISA)

#define ISA_DECLARE(result, name, parameters)                                                      \
    __typeof__(result) name##_baseline parameters, name##_avx2 parameters

#define ISA_PICK(name) (isa_in_use == ISA_AVX2 ? name##_avx2 : name##_baseline)
