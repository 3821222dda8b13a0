/* The IMA's 4-bit adaptive differential PCM. */
#include "adpcm.h"

enum { NEGATIVE = 8, LAST_STEP = 88 };

static const int8_t index_changes[8] = {-1, -1, -1, -1, 2, 4, 6, 8};

static const int16_t steps[LAST_STEP + 1] = {
    7,     8,     9,     10,    11,    12,    13,    14,    16,    17,    19,    21,    23,    25,    28,
    31,    34,    37,    41,    45,    50,    55,    60,    66,    73,    80,    88,    97,    107,   118,
    130,   143,   157,   173,   190,   209,   230,   253,   279,   307,   337,   371,   408,   449,   494,
    544,   598,   658,   724,   796,   876,   963,   1060,  1166,  1282,  1411,  1552,  1707,  1878,  2066,
    2272,  2499,  2749,  3024,  3327,  3660,  4026,  4428,  4871,  5358,  5894,  6484,  7132,  7845,  8630,
    9493,  10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
};

static inline int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

static inline void adapt(struct adpcm *s, int code, int change) {
    s->predicted = clamp(code & NEGATIVE ? s->predicted - change : s->predicted + change, INT16_MIN, INT16_MAX);
    s->step_index = clamp(s->step_index + index_changes[code & 7], 0, LAST_STEP);
}

static inline int encode_sample(struct adpcm *s, int sample) {
    int step = steps[s->step_index], error = sample - s->predicted, change = step >> 3, code = 0;
    if (error < 0) code = NEGATIVE, error = -error;
    if (error >= step) code |= 4, error -= step, change += step;
    step >>= 1;
    if (error >= step) code |= 2, error -= step, change += step;
    step >>= 1;
    if (error >= step) code |= 1, change += step;
    adapt(s, code, change);
    return code;
}

static inline int decode_sample(struct adpcm *s, int code) {
    int step = steps[s->step_index], change = step >> 3;
    if (code & 4) change += step;
    if (code & 2) change += step >> 1;
    if (code & 1) change += step >> 2;
    adapt(s, code, change);
    return s->predicted;
}

void adpcm_encode(struct adpcm *state, const int16_t *samples, uint8_t *codes, size_t bytes) {
    struct adpcm s = *state;
    for (; bytes; bytes--, samples += 2) {
        int first = encode_sample(&s, samples[0]);
        *codes++ = first << 4 | encode_sample(&s, samples[1]);
    }
    *state = s;
}

void adpcm_decode(struct adpcm *state, const uint8_t *codes, int16_t *samples, size_t bytes) {
    struct adpcm s = *state;
    for (; bytes; bytes--, samples += 2) {
        int pair = *codes++;
        samples[0] = decode_sample(&s, pair >> 4);
        samples[1] = decode_sample(&s, pair & 15);
    }
    *state = s;
}
