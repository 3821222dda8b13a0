#include <stddef.h>
#include <stdint.h>

/* Each sums a function over an array of non-zero words. */
uint32_t sum_of_populations(const uint32_t *words, size_t count);
uint32_t sum_of_logarithms(const uint32_t *words, size_t count);
uint32_t sum_of_powers_above(const uint32_t *words, size_t count);
uint32_t sum_of_minima(const uint32_t *words, size_t count, uint32_t limit);
