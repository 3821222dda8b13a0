/* Multiplies by one polynomial many times, and checks a coefficient of each product by the schoolbook rule. */
#include "ntt.h"
#include <stdio.h>
#include <string.h>

enum { PRODUCTS = 40 };

static int16_t poly[N], factor[N], transformed[N];

static int32_t coefficient(int k) {
    int32_t sum = 0;
    for (int i = 0; i <= k; i++) sum += poly[i] * factor[k - i];
    for (int i = k + 1; i < N; i++) sum -= poly[i] * factor[N + k - i];
    return sum;
}

int main(void) {
    for (uint32_t i = 0, seed = 1; i < N; i++) {
        seed = seed * 1664525 + 1013904223;
        poly[i] = (int32_t)seed >> 20, factor[i] = (int32_t)(seed << 12) >> 22;
    }
    memcpy(transformed, factor, sizeof factor);
    ntt(transformed);

    uint32_t digest = 0;
    for (int product = 0; product < PRODUCTS; product++) {
        int k = product * 37 % N, expected = coefficient(k);
        ntt(poly);
        multiply_transformed(poly, transformed);
        inverse_ntt(poly);
        if ((poly[k] - expected) % Q) return puts("ntt: wrong product"), 1;
        digest = digest * 31 + poly[k];
    }
    printf("ntt %08x\n", digest);
    return 0;
}
