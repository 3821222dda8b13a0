/* Codes a noisy tone. The decoder must stay in step with the encoder and close to the signal. */
#include "adpcm.h"
#include <stdio.h>

enum { SAMPLES = 1024, PASSES = 24, MAX_MEAN_ERROR = 200 };

static int16_t signal[SAMPLES], decoded[SAMPLES];
static uint8_t codes[SAMPLES / 2];

int main(void) {
    /* Minsky's circle algorithm makes the tone. */
    int x = 12000, y = 0;
    for (uint32_t i = 0, seed = 1; i < SAMPLES; i++) {
        x -= y >> 3, y += x >> 3;
        seed = seed * 1664525 + 1013904223;
        signal[i] = y + ((int32_t)seed >> 22);
    }

    struct adpcm encoder = {0, 0}, decoder = {0, 0};
    uint32_t digest = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        adpcm_encode(&encoder, signal, codes, sizeof codes);
        adpcm_decode(&decoder, codes, decoded, sizeof codes);
        if (encoder.predicted != decoder.predicted || encoder.step_index != decoder.step_index)
            return puts("adpcm: the decoder lost step"), 1;
        digest = digest * 31 + decoded[pass];
    }

    int error = 0;
    for (int i = 0; i < SAMPLES; i++) error += __builtin_abs(signal[i] - decoded[i]);
    printf("adpcm %08x, total error %d\n", digest, error);
    return error > MAX_MEAN_ERROR * SAMPLES;
}
