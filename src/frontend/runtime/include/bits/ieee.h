/* Taking IEEE 754 numbers apart and rounding them back, for the format that WIDTH (32 or 64) names.
   Only rounding to nearest is done, and every NaN produced is RISC-V's canonical one. */
#include <stdint.h>

#if WIDTH == 32
typedef float real;
typedef uint32_t word;
typedef int32_t signed_word;
#define FRACTION_BITS 23
#define BIAS 127
#define MATH(name) name##f
#define SUPPORT(before, after) __##before##sf##after
#else
typedef double real;
typedef uint64_t word;
typedef int64_t signed_word;
#define FRACTION_BITS 52
#define BIAS 1023
#define MATH(name) name
#define SUPPORT(before, after) __##before##df##after
#endif

#define SIGN ((word)1 << (WIDTH - 1))
#define HIDDEN ((word)1 << FRACTION_BITS)
#define TOP_EXPONENT (2 * BIAS + 1)
#define INFINITE ((word)TOP_EXPONENT << FRACTION_BITS)
#define NOT_A_NUMBER (INFINITE | HIDDEN >> 1)
#define GUARD_BITS (WIDTH - 2 - FRACTION_BITS)
#define INLINE static inline __attribute__((always_inline))

union view {
    real value;
    word bits;
};

INLINE word to_bits(real value) { return (union view){.value = value}.bits; }
INLINE real from_bits(word bits) { return (union view){.bits = bits}.value; }
INLINE word magnitude(word x) { return x & ~SIGN; }
INLINE int exponent_field(word x) { return (uint32_t)(x >> FRACTION_BITS) & TOP_EXPONENT; }
INLINE word normal_significand(word x) { return (x & (HIDDEN - 1)) | HIDDEN; }
INLINE int is_nan(word x) { return magnitude(x) > INFINITE; }

/* The significand of a finite non-zero `x` with its leading one at HIDDEN, and its biased exponent. */
INLINE word unpack(word x, int *exponent) {
    *exponent = exponent_field(x);
    if (__builtin_expect(*exponent, 1)) return normal_significand(x);
    word significand = magnitude(x) << 1;
    while (significand < HIDDEN) significand <<= 1, --*exponent;
    return significand;
}

/* Shifts right by at least one place, keeping in the lowest bit whether anything was lost. */
INLINE word shift_sticky(word x, unsigned count) {
    return count < WIDTH ? x >> count | (x << (WIDTH - count) != 0) : x != 0;
}

INLINE word round_guard_bits(word significand) {
    uint32_t odd = (uint32_t)significand >> GUARD_BITS & 1;
    return (significand + ((1u << (GUARD_BITS - 1)) - 1 + odd)) >> GUARD_BITS;
}

/* Rounds a significand whose leading one is just below the sign bit. Any biased exponent will do. */
INLINE word pack(word sign, int exponent, word significand) {
    if (__builtin_expect((unsigned)exponent - 1 >= TOP_EXPONENT - 1, 0)) {
        if (exponent > 0) return sign | INFINITE;
        significand = shift_sticky(significand, 1u - exponent);
        exponent = 1;
    }
    /* The leading one adds itself to the exponent, as does a carry out of the rounding. */
    return (sign | (word)(exponent - 1) << FRACTION_BITS) + round_guard_bits(significand);
}

/* Rounds integer x 2^scale. */
INLINE word pack_integer(word sign, uint64_t integer, int scale) {
    if (!integer) return sign;
    int zeros = __builtin_clzll(integer);
    integer <<= zeros;
    word significand = integer >> (65 - WIDTH) | (integer << (WIDTH - 1) != 0);
    return pack(sign, BIAS + 63 - zeros + scale, significand);
}

/* The high word of a x b; the low one goes to `low`. */
INLINE word multiply_wide(word a, word b, word *low) {
#if WIDTH == 32
    *low = a * b;
    return (uint64_t)a * b >> 32;
#else
    uint64_t bottom = (uint64_t)(uint32_t)a * (uint32_t)b;
    uint64_t first = (a >> 32) * (uint32_t)b + (bottom >> 32);
    uint64_t second = (b >> 32) * (uint32_t)a + (uint32_t)first;
    *low = second << 32 | (uint32_t)bottom;
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
#endif
}

INLINE uint32_t multiply_high(uint32_t a, uint32_t b) { return (uint64_t)a * b >> 32; }

/* 2^63 / d for d >= 2^31 by Newton's iteration: good to 27 bits, and never too large. */
INLINE uint32_t reciprocal(uint32_t d) {
    uint32_t x = 0x7504f333 - d;
    x = multiply_high(x, -multiply_high(x, d)) << 1;
    x = multiply_high(x, -multiply_high(x, d)) << 1;
    x = multiply_high(x, -multiply_high(x, d)) << 1;
    return x - 6;
}
