/* A quantised convolution as small neural networks use it. Two filters at a time share each input load. */
#include "conv.h"

static inline int8_t requantise(const struct layer *layer, int channel, int32_t sum) {
    int32_t scaled = (int64_t)sum * layer->multiplier[channel] >> 32;
    scaled = (scaled + (1 << (layer->shift - 1))) >> layer->shift;
    return scaled < 0 ? 0 : scaled > INT8_MAX ? INT8_MAX : scaled;
}

static inline int32_t dot4(const int8_t *a, const int8_t *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

static void convolve_pixel(const struct layer *layer, const int8_t *window, int stride, int8_t *output) {
    for (int channel = 0; channel < CHANNELS; channel += 2) {
        int32_t first = layer->bias[channel], second = layer->bias[channel + 1];
        for (int y = 0; y < KERNEL; y++) {
            const int8_t *row = window + y * stride;
            for (int i = 0; i < WINDOW_ROW; i += 4) {
                first += dot4(row + i, layer->weights[channel][y] + i);
                second += dot4(row + i, layer->weights[channel + 1][y] + i);
            }
        }
        output[channel] = requantise(layer, channel, first);
        output[channel + 1] = requantise(layer, channel + 1, second);
    }
}

void convolve(const struct layer *layer, const int8_t *input, int side, int8_t *output) {
    for (int y = 0; y + KERNEL <= side; y++)
        for (int x = 0; x + KERNEL <= side; x++, output += CHANNELS)
            convolve_pixel(layer, input + (y * side + x) * CHANNELS, side * CHANNELS, output);
}
