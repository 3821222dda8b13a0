/* Viterbi's algorithm for the convolutional code of CCSDS and 802.11: add, compare and select, then trace back. */
#include "viterbi.h"

enum { FULL_COST = 2 * 255, UNREACHED = 1 << 20, BUTTERFLIES = STATES / 2 };

/* Bit j of word b tells which predecessor won for state 2j + b. */
static uint32_t decisions[FRAME][2];
static uint8_t expected[BUTTERFLIES];

/* States j and j + 32 lead to 2j and 2j + 1, over branches whose code bits are equal or opposite. */
static void advance(const int32_t *restrict old, int32_t *restrict new, int first, int second, uint32_t decided[2]) {
    int32_t costs[4] = {first + second, first + 255 - second, 255 - first + second, FULL_COST - first - second};
    uint32_t even = 0, odd = 0;
    for (int j = BUTTERFLIES - 1; j >= 0; j--) {
        int32_t straight = costs[expected[j]], crossed = FULL_COST - straight;
        int32_t low = old[j], high = old[j + BUTTERFLIES];
        int32_t a = low + straight, b = high + crossed, c = low + crossed, d = high + straight;
        new[2 * j] = b < a ? b : a;
        new[2 * j + 1] = d < c ? d : c;
        even = even << 1 | (b < a);
        odd = odd << 1 | (d < c);
    }
    decided[0] = even, decided[1] = odd;
}

void viterbi_decode(const uint8_t symbols[2 * FRAME], uint8_t bits[FRAME]) {
    int32_t metrics[2][STATES];
    for (int j = 0; j < BUTTERFLIES; j++) expected[j] = code_bits(2 * j);
    for (int state = 0; state < STATES; state++) metrics[0][state] = state ? UNREACHED : 0;
    for (int t = 0; t < FRAME; t++)
        advance(metrics[t & 1], metrics[~t & 1], symbols[2 * t], symbols[2 * t + 1], decisions[t]);

    unsigned state = 0;
    for (int t = FRAME - 1; t >= 0; t--) {
        bits[t] = state & 1;
        state = state >> 1 | (decisions[t][state & 1] >> (state >> 1) & 1) << (MEMORY - 1);
    }
}
