/* The transform of ML-KEM (FIPS 203), with signed Montgomery and Barrett reduction. */
#include "ntt.h"

/* 1 / Q modulo 2^16, and 2^32 / 128 modulo Q. */
enum { Q_INVERSE = -3327, FINAL_SCALE = 1441 };

/* Powers of 17 in bit-reversed order, times 2^16. */
static const int16_t zetas[N / 2] = {
    -1044,  -758,  -359, -1517,  1493,  1422,   287,   202,  -171,   622,  1577,   182,   962, -1202, -1474,  1468,
      573, -1325,   264,   383,  -829,  1458, -1602,  -130,  -681,  1017,   732,   608, -1542,   411,  -205, -1571,
     1223,   652,  -552,  1015, -1293,  1491,  -282, -1544,   516,    -8,  -320,  -666, -1618, -1162,   126,  1469,
     -853,   -90,  -271,   830,   107, -1421,  -247,  -951,  -398,   961, -1508,  -725,   448, -1065,   677, -1275,
    -1103,   430,   555,   843, -1251,   871,  1550,   105,   422,   587,   177,  -235,  -291,  -460,  1574,  1653,
     -246,   778,  1159,  -147,  -777,  1483,  -602,  1119, -1590,   644,  -872,   349,   418,   329,  -156,   -75,
      817,  1097,   603,   610,  1322, -1285, -1465,   384, -1215,  -136,  1218, -1335,  -874,   220, -1187, -1659,
    -1185, -1530, -1278,   794, -1510,  -854,  -870,   478,  -108,  -308,   996,   991,   958, -1460,  1522,  1628,
};

/* a x b / 2^16 modulo Q, between -Q and Q. */
static inline int montgomery(int a, int b) {
    int32_t product = a * b;
    return (product - (int16_t)((uint32_t)product * Q_INVERSE) * Q) >> 16;
}

static inline int barrett(int a) { return a - ((a * (((1 << 26) + Q / 2) / Q) + (1 << 25)) >> 26) * Q; }

void ntt(int16_t poly[N]) {
    const int16_t *next = zetas + 1;
    for (int span = N / 2; span >= 2; span /= 2) {
        for (int16_t *group = poly; group != poly + N; group += 2 * span) {
            int zeta = *next++;
            for (int j = 0; j < span; j++) {
                int low = group[j], turned = montgomery(zeta, group[j + span]);
                group[j] = low + turned;
                group[j + span] = low - turned;
            }
        }
    }
    for (int i = 0; i < N; i++) poly[i] = barrett(poly[i]);
}

void inverse_ntt(int16_t poly[N]) {
    const int16_t *next = zetas + N / 2;
    for (int span = 2; span <= N / 2; span *= 2) {
        for (int16_t *group = poly; group != poly + N; group += 2 * span) {
            int zeta = *--next;
            for (int j = 0; j < span; j++) {
                int low = group[j], high = group[j + span];
                group[j] = barrett(low + high);
                group[j + span] = montgomery(zeta, high - low);
            }
        }
    }
    for (int i = 0; i < N; i++) poly[i] = montgomery(poly[i], FINAL_SCALE);
}

/* A product modulo x^2 - zeta. */
static inline void multiply_pair(int16_t *a, const int16_t *b, int zeta) {
    int a0 = a[0], a1 = a[1], b0 = b[0], b1 = b[1];
    a[0] = montgomery(montgomery(a1, b1), zeta) + montgomery(a0, b0);
    a[1] = montgomery(a0, b1) + montgomery(a1, b0);
}

void multiply_transformed(int16_t poly[N], const int16_t factor[N]) {
    for (int i = 0; i < N / 4; i++) {
        int zeta = zetas[N / 4 + i];
        multiply_pair(poly + 4 * i, factor + 4 * i, zeta);
        multiply_pair(poly + 4 * i + 2, factor + 4 * i + 2, -zeta);
    }
}
