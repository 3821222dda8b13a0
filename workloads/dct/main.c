/* Checks one block against the definition of the DCT, then transforms and quantises overlapping blocks. */
#include "dct.h"
#include <stdio.h>
#include <stdlib.h>

enum { POSITIONS = 32, SIDE = POSITIONS + 7 };

/* The luminance table of JPEG's annex K. */
static const uint8_t steps[64] = {
    16, 11, 10, 16, 24,  40,  51,  61,  12, 12, 14, 19, 26,  58,  60,  55,
    14, 13, 16, 24, 40,  57,  69,  56,  14, 17, 22, 29, 51,  87,  80,  62,
    18, 22, 37, 56, 68,  109, 103, 77,  24, 35, 55, 64, 81,  104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
};

/* The orthonormal basis, times 2^12. */
static const int16_t basis[8][8] = {
    { 1448,  1448,  1448,  1448,  1448,  1448,  1448,  1448},
    { 2009,  1703,  1138,   400,  -400, -1138, -1703, -2009},
    { 1892,   784,  -784, -1892, -1892,  -784,   784,  1892},
    { 1703,  -400, -2009, -1138,  1138,  2009,   400, -1703},
    { 1448, -1448, -1448,  1448,  1448, -1448, -1448,  1448},
    { 1138, -2009,   400,  1703, -1703,  -400,  2009, -1138},
    {  784, -1892,  1892,  -784,  -784,  1892, -1892,   784},
    {  400, -1138,  1703, -2009,  2009, -1703,  1138,  -400},
};

static uint8_t image[SIDE * SIDE];

static int matches_definition(const int16_t coefficients[64]) {
    for (int u = 0; u < 8; u++) {
        int rows[8] = {0};
        for (int i = 0; i < 64; i++) rows[i / 8] += (image[i / 8 * SIDE + i % 8] - 128) * basis[u][i % 8];
        for (int v = 0; v < 8; v++) {
            int sum = 0;
            for (int y = 0; y < 8; y++) sum += (rows[y] >> 6) * basis[v][y];
            if (abs((sum >> 15) - coefficients[8 * v + u]) > 3) return 0;
        }
    }
    return 1;
}

int main(void) {
    uint16_t reciprocals[64];
    int16_t coefficients[64];
    for (int i = 0; i < 64; i++) reciprocals[i] = (1 << 16) / (8 * steps[i]);
    for (uint32_t i = 0, seed = 1; i < sizeof image; i++) image[i] = (seed = seed * 1664525 + 1013904223) >> 24;
    forward_dct(image, SIDE, coefficients);
    if (!matches_definition(coefficients)) return puts("dct: wrong coefficients"), 1;

    uint32_t digest = 0;
    for (int block = 0; block < POSITIONS * POSITIONS; block++) {
        forward_dct(image + block / POSITIONS * SIDE + block % POSITIONS, SIDE, coefficients);
        quantise(coefficients, reciprocals);
        digest = digest * 31 + coefficients[block % 64];
    }
    printf("dct %08x\n", digest);
    return 0;
}
