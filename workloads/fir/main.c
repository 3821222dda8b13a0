/* Checks that an impulse gives the taps back, then filters noise through a cascade. */
#include "fir.h"
#include <stdio.h>

enum { HISTORY = TAPS - 1, SAMPLES = 1024, STAGES = 12 };

/* A Hamming-windowed sinc that cuts off at an eighth of the sample rate. */
static const int16_t taps[TAPS] = {
      -21,   -60,   -84,   -52,    78,   273,   387,   221,  -301,  -974, -1305,  -731,  1017,  3642,  6306,  7986,
     7986,  6306,  3642,  1017,  -731, -1305,  -974,  -301,   221,   387,   273,    78,   -52,   -84,   -60,   -21,
};

static int16_t signal[2][HISTORY + SAMPLES];

int main(void) {
    signal[0][HISTORY] = INT16_MIN;
    fir(taps, signal[0], signal[1] + HISTORY, TAPS);
    for (int k = 0; k < TAPS; k++)
        if (signal[1][HISTORY + k] != -taps[k]) return puts("fir: wrong impulse response"), 1;

    for (uint32_t i = 0, seed = 1; i < SAMPLES; i++) {
        seed = seed * 1664525 + 1013904223;
        signal[0][HISTORY + i] = (int32_t)seed >> 16;
    }
    for (int stage = 0; stage < STAGES; stage++) fir(taps, signal[stage & 1], signal[~stage & 1] + HISTORY, SAMPLES);

    uint32_t digest = 0;
    for (int i = 0; i < SAMPLES; i++) digest = digest * 31 + signal[STAGES & 1][HISTORY + i];
    printf("fir %08x\n", digest);
    return 0;
}
