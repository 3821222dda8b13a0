/* Cooley and Tukey's radix-2 transform, decimated in time. Each stage halves its results, so none overflows. */
#include "fft.h"

/* Three quarters of a turn, so that a cosine is the sine a quarter further on. */
static const int16_t sine[POINTS * 3 / 4] = {
         0,    804,   1608,   2410,   3212,   4011,   4808,   5602,   6393,   7179,   7962,   8739,
      9512,  10278,  11039,  11793,  12539,  13279,  14010,  14732,  15446,  16151,  16846,  17530,
     18204,  18868,  19519,  20159,  20787,  21403,  22005,  22594,  23170,  23731,  24279,  24811,
     25329,  25832,  26319,  26790,  27245,  27683,  28105,  28510,  28898,  29268,  29621,  29956,
     30273,  30571,  30852,  31113,  31356,  31580,  31785,  31971,  32137,  32285,  32412,  32521,
     32609,  32678,  32728,  32757,  32767,  32757,  32728,  32678,  32609,  32521,  32412,  32285,
     32137,  31971,  31785,  31580,  31356,  31113,  30852,  30571,  30273,  29956,  29621,  29268,
     28898,  28510,  28105,  27683,  27245,  26790,  26319,  25832,  25329,  24811,  24279,  23731,
     23170,  22594,  22005,  21403,  20787,  20159,  19519,  18868,  18204,  17530,  16846,  16151,
     15446,  14732,  14010,  13279,  12539,  11793,  11039,  10278,   9512,   8739,   7962,   7179,
      6393,   5602,   4808,   4011,   3212,   2410,   1608,    804,      0,   -804,  -1608,  -2410,
     -3212,  -4011,  -4808,  -5602,  -6393,  -7179,  -7962,  -8739,  -9512, -10278, -11039, -11793,
    -12539, -13279, -14010, -14732, -15446, -16151, -16846, -17530, -18204, -18868, -19519, -20159,
    -20787, -21403, -22005, -22594, -23170, -23731, -24279, -24811, -25329, -25832, -26319, -26790,
    -27245, -27683, -28105, -28510, -28898, -29268, -29621, -29956, -30273, -30571, -30852, -31113,
    -31356, -31580, -31785, -31971, -32137, -32285, -32412, -32521, -32609, -32678, -32728, -32757,
};

static inline unsigned reverse_bits(unsigned byte) {
    byte = (byte & 0x55) << 1 | (byte >> 1 & 0x55);
    byte = (byte & 0x33) << 2 | (byte >> 2 & 0x33);
    return (byte & 0x0f) << 4 | byte >> 4;
}

static inline void butterfly(struct sample *a, struct sample *b, int cos, int sin) {
    int real = (b->real * cos + b->imaginary * sin + (1 << 14)) >> 15;
    int imaginary = (b->imaginary * cos - b->real * sin + (1 << 14)) >> 15;
    struct sample top = *a;
    a->real = (top.real + real) >> 1, a->imaginary = (top.imaginary + imaginary) >> 1;
    b->real = (top.real - real) >> 1, b->imaginary = (top.imaginary - imaginary) >> 1;
}

void fft(const struct sample input[POINTS], struct sample output[POINTS]) {
    for (unsigned i = 0; i < POINTS; i++) output[reverse_bits(i)] = input[i];
    for (int span = 1, step = POINTS / 2; span < POINTS; span *= 2, step /= 2) {
        for (int k = 0; k < span; k++) {
            int sin = sine[k * step], cos = sine[k * step + POINTS / 4];
            for (int i = k; i < POINTS; i += 2 * span) butterfly(output + i, output + i + span, cos, sin);
        }
    }
}
