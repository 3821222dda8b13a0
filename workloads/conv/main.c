/* Runs a layer twice over random data, and checks a diagonal of the first result against the definition. */
#include "conv.h"
#include <stdio.h>

enum { SIDE = 14, MIDDLE = SIDE - 2, LAST = SIDE - 4 };

static struct layer layer = {.shift = 7};
static _Alignas(4) int8_t input[SIDE * SIDE * CHANNELS], middle[MIDDLE * MIDDLE * CHANNELS];
static _Alignas(4) int8_t output[LAST * LAST * CHANNELS];

static int32_t random_word(void) {
    static uint32_t seed = 1;
    return seed = seed * 1664525 + 1013904223;
}

static int by_definition(int y, int x, int channel) {
    int32_t sum = layer.bias[channel];
    for (int row = 0; row < KERNEL; row++)
        for (int i = 0; i < WINDOW_ROW; i++)
            sum += input[((y + row) * SIDE + x) * CHANNELS + i] * layer.weights[channel][row][i];
    int value = ((int64_t)sum * layer.multiplier[channel] + (1ll << (31 + layer.shift))) >> (32 + layer.shift);
    return value < 0 ? 0 : value > 127 ? 127 : value;
}

int main(void) {
    for (unsigned i = 0; i < sizeof input; i++) input[i] = random_word() >> 24;
    for (unsigned i = 0; i < sizeof layer.weights; i++) ((int8_t *)&layer.weights)[i] = random_word() >> 24;
    for (int channel = 0; channel < CHANNELS; channel++) {
        layer.bias[channel] = random_word() >> 17;
        layer.multiplier[channel] = (1 << 29) + (random_word() >> 4);
    }

    convolve(&layer, input, SIDE, middle);
    convolve(&layer, middle, MIDDLE, output);
    for (int i = 0; i < MIDDLE; i++)
        if (middle[(i * MIDDLE + i) * CHANNELS + i] != by_definition(i, i, i)) return puts("conv: wrong output"), 1;

    uint32_t digest = 0;
    for (unsigned i = 0; i < sizeof output; i++) digest = digest * 31 + output[i];
    printf("conv %08x\n", digest);
    return 0;
}
