/* The terms add up to a triangular number, and the factors (i + 1) / i telescope. */
#include "accumulate.h"
#include <stdio.h>

enum { COUNT = 512, PASSES = 64 };

static int terms[COUNT];
static float factors[COUNT];

int main(void) {
    for (int i = 1; i < COUNT; i++) terms[i] = i, factors[i] = (float)(i + 1) / i;
    factors[0] = 1;
    for (int pass = 0; pass < PASSES; pass++) {
        accumulate(terms, factors, COUNT);
        factors[0] /= COUNT;
    }
    int millionths = factors[0] * 1e6f;
    printf("accumulate %d %d\n", terms[0], millionths);
    return terms[0] != PASSES * COUNT * (COUNT - 1) / 2 || millionths < 999000 || millionths > 1001000;
}
