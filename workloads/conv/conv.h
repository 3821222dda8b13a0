#include <stdint.h>

enum { CHANNELS = 16, KERNEL = 3, WINDOW_ROW = KERNEL * CHANNELS };

/* An output is (bias + the window's dot product) x multiplier / 2^(32 + shift), clamped to 0..127. */
struct layer {
    _Alignas(4) int8_t weights[CHANNELS][KERNEL][WINDOW_ROW];
    int32_t bias[CHANNELS], multiplier[CHANNELS];
    int shift;
};

/* Maps a square of `side` pixels, channels innermost, to one that is KERNEL - 1 smaller. */
void convolve(const struct layer *layer, const int8_t *input, int side, int8_t *output);
