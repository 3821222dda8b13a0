/* Checks each trick against a loop over the bits, then applies them all to a sliding window. */
#include "tricks.h"
#include <stdio.h>

enum { WINDOW = 1024, PASSES = 32, CHECKED = 64, LIMIT = 50000 };

static uint32_t words[WINDOW + PASSES];

static int tricks_hold(const uint32_t *word) {
    uint32_t population = 0, length = 0, power = 1;
    for (uint32_t rest = *word; rest; rest >>= 1) population += rest & 1, length++;
    while (power && power < *word) power <<= 1;
    return sum_of_populations(word, 1) == population && sum_of_logarithms(word, 1) == length - 1 &&
           sum_of_powers_above(word, 1) == power && sum_of_minima(word, 1, LIMIT) == (*word < LIMIT ? *word : LIMIT);
}

int main(void) {
    for (uint32_t i = 0, seed = 1; i < WINDOW + PASSES; i++) {
        seed = seed * 1664525 + 1013904223;
        words[i] = (seed | 1u << 31) >> i % 32;
    }
    for (int i = 0; i < CHECKED; i++)
        if (!tricks_hold(words + i)) return puts("bit-tricks: wrong result"), 1;

    uint32_t digest = 0;
    for (const uint32_t *window = words; window != words + PASSES; window++) {
        digest = digest * 31 + sum_of_populations(window, WINDOW);
        digest = digest * 31 + sum_of_logarithms(window, WINDOW);
        digest = digest * 31 + sum_of_powers_above(window, WINDOW);
        digest = digest * 31 + sum_of_minima(window, WINDOW, digest >> 12);
    }
    printf("bit-tricks %08x\n", digest);
    return 0;
}
