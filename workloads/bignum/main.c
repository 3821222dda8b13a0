/* For the prime p = 2^521 - 1, squaring x 521 times gives x^(p + 1), which by Fermat's theorem is x^2. */
#include "bignum.h"
#include <stdio.h>
#include <string.h>

enum { BITS = 521 };

static const uint32_t one[LIMBS] = {1};

int main(void) {
    struct modulus prime;
    memset(prime.limbs, 0xff, sizeof prime.limbs);
    prime.limbs[LIMBS - 1] = (1u << BITS % 32) - 1;
    modulus_prepare(&prime);

    uint32_t x[LIMBS] = {0}, square[LIMBS];
    for (uint32_t i = 0, seed = 1; i < LIMBS - 1; i++) x[i] = seed = seed * 1664525 + 1013904223;
    montgomery_multiply(square, x, x, &prime);
    for (int bit = 0; bit < BITS; bit++) montgomery_multiply(x, x, x, &prime);

    /* Leaving Montgomery's form also reduces fully. */
    montgomery_multiply(x, x, one, &prime);
    montgomery_multiply(square, square, one, &prime);
    if (memcmp(x, square, sizeof x)) return puts("bignum: Fermat's theorem fails"), 1;
    printf("bignum %08x%08x\n", x[LIMBS - 2], x[0]);
    return 0;
}
