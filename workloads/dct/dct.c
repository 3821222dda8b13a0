/* The DCT of Loeffler, Ligtenberg and Moschytz in fixed point: twelve multiplications for eight points. */
#include "dct.h"

/* The bits after the point in a constant, and those that the row pass hands on to the column pass. */
enum { FRACTION = 13, KEPT = 2 };

#define FIXED(x) ((int)((x) * (1 << FRACTION) + 0.5))
#define INLINE static inline __attribute__((always_inline))

INLINE int descale(int x, int bits) { return (x + (1 << (bits - 1))) >> bits; }

/* Takes the sums and differences of mirrored points. */
INLINE void transform(const int sum[4], const int difference[4], int16_t *out, int step, int bits) {
    int outer = sum[0] + sum[3], inner = sum[1] + sum[2], p = sum[0] - sum[3], q = sum[1] - sum[2];
    int shared = (p + q) * FIXED(0.541196100);
    out[0] = descale((outer + inner) * FIXED(1), bits);
    out[4 * step] = descale((outer - inner) * FIXED(1), bits);
    out[2 * step] = descale(shared + p * FIXED(0.765366865), bits);
    out[6 * step] = descale(shared - q * FIXED(1.847759065), bits);

    int a = difference[0], b = difference[1], c = difference[2], d = difference[3];
    int all = (a + b + c + d) * FIXED(1.175875602);
    int ad = (a + d) * FIXED(0.899976223), bc = (b + c) * FIXED(2.562915447);
    int ac = all - (a + c) * FIXED(0.390180644), bd = all - (b + d) * FIXED(1.961570560);
    out[1 * step] = descale(a * FIXED(1.501321110) - ad + ac, bits);
    out[3 * step] = descale(b * FIXED(3.072711026) - bc + bd, bits);
    out[5 * step] = descale(c * FIXED(2.053119869) - bc + ac, bits);
    out[7 * step] = descale(d * FIXED(0.298631336) - ad + bd, bits);
}

#define MIRRORED(p, step, op) \
    (int[4]) { p[0] op p[7 * step], p[step] op p[6 * step], p[2 * step] op p[5 * step], p[3 * step] op p[4 * step] }

void forward_dct(const uint8_t *pixels, int stride, int16_t coefficients[64]) {
    for (int16_t *row = coefficients; row != coefficients + 64; row += 8, pixels += stride)
        transform(MIRRORED(pixels, 1, +), MIRRORED(pixels, 1, -), row, 1, FRACTION - KEPT);
    for (int16_t *column = coefficients; column != coefficients + 8; column++)
        transform(MIRRORED(column, 8, +), MIRRORED(column, 8, -), column, 8, FRACTION + KEPT);
    /* Centring the pixels on zero changes only their sum. */
    coefficients[0] -= 128 * 64;
}

void quantise(int16_t coefficients[64], const uint16_t reciprocals[64]) {
    for (int i = 0; i < 64; i++) coefficients[i] = descale(coefficients[i] * reciprocals[i], 16);
}
