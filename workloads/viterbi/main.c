/* Sends random frames through a channel that flips some symbols. Decoding must restore every bit. */
#include "viterbi.h"
#include <stdio.h>
#include <string.h>

enum { FRAMES = 4 };

static uint8_t sent[FRAME], symbols[2 * FRAME], received[FRAME];
static uint32_t seed = 1;
static int flipped;

static uint32_t random_word(void) { return seed = seed * 1664525 + 1013904223; }

static uint8_t transmit(unsigned bit) {
    int noise = (random_word() >> 24) * 140 >> 8;
    flipped += noise > 127;
    return bit ? 255 - noise : noise;
}

int main(void) {
    for (int frame = 0; frame < FRAMES; frame++) {
        for (unsigned t = 0, history = 0; t < FRAME; t++) {
            sent[t] = t < FRAME - MEMORY && random_word() >> 31;
            unsigned code = code_bits(history = history << 1 | sent[t]);
            symbols[2 * t] = transmit(code >> 1);
            symbols[2 * t + 1] = transmit(code & 1);
        }
        viterbi_decode(symbols, received);
        if (memcmp(sent, received, FRAME)) return puts("viterbi: wrong bits"), 1;
    }
    printf("viterbi corrected %d symbols\n", flipped);
    return 0;
}
