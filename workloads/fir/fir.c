/* A direct-form FIR filter in Q15. Two outputs at a time share their loads. */
#include "fir.h"

static inline int16_t round_and_saturate(int32_t sum) {
    sum = (sum + (1 << 14)) >> 15;
    return sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
}

void fir(const int16_t taps[TAPS], const int16_t *input, int16_t *output, size_t count) {
    for (size_t n = 0; n < count; n += 2) {
        const int16_t *newest = input + n + TAPS - 1;
        int32_t first = 0, second = 0, later = newest[1];
        for (int k = 0; k < TAPS; k++) {
            int32_t sample = newest[-k];
            first += taps[k] * sample;
            second += taps[k] * later;
            later = sample;
        }
        output[n] = round_and_saturate(first);
        output[n + 1] = round_and_saturate(second);
    }
}
