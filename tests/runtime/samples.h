/* Seeded operands that favour the corners of each type, and a digest of results. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t random_bits(void) {
    static uint64_t state = 88172645463325252;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static inline unsigned below(unsigned limit) { return (uint32_t)(random_bits() >> 20) % limit; }

/* Runs of ones and zeros, which provoke carries and ties. */
static inline uint64_t random_pattern(void) {
    uint64_t bits = random_bits();
    unsigned kind = below(6), shift = below(64);
    if (kind == 0) return bits;
    if (kind == 1) return bits >> shift;
    if (kind == 2) return bits << shift;
    if (kind == 3) return -(bits >> shift);
    return (1ull << shift) - (1ull << below(64)) + (bits & 3) - 1;
}

static inline uint64_t random_encoding(int exponent_bits, int fraction_bits) {
    unsigned top = (1u << exponent_bits) - 1, kind = below(8);
    uint64_t exponent = kind == 0 ? below(3) : kind == 1 ? top - below(3) : kind == 2 ? below(top)
                      : kind == 3 ? top / 2 - 64 + below(130) : top / 2 - 3 + below(8);
    uint64_t fraction = below(8) ? random_pattern() & ((1ull << fraction_bits) - 1) : 0;
    return ((uint64_t)below(2) << exponent_bits | exponent) << fraction_bits | fraction;
}

union double_view {
    uint64_t bits;
    double value;
};

union float_view {
    uint32_t bits;
    float value;
};

static inline double random_double(void) { return (union double_view){random_encoding(11, 52)}.value; }
static inline float random_float(void) { return (union float_view){random_encoding(8, 23)}.value; }

static uint64_t digest;

static inline void note(uint64_t value) { digest = (digest ^ digest >> 29 ^ value) * 0x9e3779b97f4a7c15 + 1; }

/* Which NaN comes out differs between processors. */
static inline void note_real(double x) { note(x != x ? 1 : (union double_view){.value = x}.bits); }

static inline void note_text(const char *text) {
    while (*text) note((unsigned char)*text++);
}

/* The first argument of a test multiplies its number of samples. */
static int effort = 1;

static inline void read_effort(int argc, char **argv) {
    if (argc > 1) effort = atoi(argv[1]);
}

/* Prints one line for `samples` runs of the statements. */
#define CHECK(name, samples, ...)                                            \
    do {                                                                     \
        digest = 0;                                                          \
        for (int sample = 0; sample < (samples) * effort; sample++) {        \
            __VA_ARGS__;                                                     \
        }                                                                    \
        printf("%s %016llx\n", name, (unsigned long long)digest);            \
    } while (0)
