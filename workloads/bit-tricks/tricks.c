/* Well-known branch-free idioms, each written the way that portable C has to. */
#include "tricks.h"

static inline uint32_t population(uint32_t x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Sets every bit below the highest one. */
static inline uint32_t smear(uint32_t x) {
    x |= x >> 1;
    x |= x >> 2;
    x |= x >> 4;
    x |= x >> 8;
    return x | x >> 16;
}

static inline uint32_t logarithm(uint32_t x) {
    static const uint8_t positions[32] = {
         0,  9,  1, 10, 13, 21,  2, 29, 11, 14, 16, 18, 22, 25,  3, 30,
     8, 12, 20, 28, 15, 17, 24,  7, 19, 27, 23,  6, 26,  5,  4, 31,
    };
    return positions[smear(x) * 0x07c4acdd >> 27];
}

static inline uint32_t power_above(uint32_t x) { return smear(x - 1) + 1; }
static inline uint32_t minimum(uint32_t x, uint32_t y) { return y ^ ((x ^ y) & -(uint32_t)(x < y)); }

#define SUM(term)                                   \
    uint32_t sum = 0;                               \
    for (size_t i = 0; i < count; i++) sum += term; \
    return sum

uint32_t sum_of_populations(const uint32_t *words, size_t count) { SUM(population(words[i])); }
uint32_t sum_of_logarithms(const uint32_t *words, size_t count) { SUM(logarithm(words[i])); }
uint32_t sum_of_powers_above(const uint32_t *words, size_t count) { SUM(power_above(words[i])); }
uint32_t sum_of_minima(const uint32_t *words, size_t count, uint32_t limit) { SUM(minimum(words[i], limit)); }
