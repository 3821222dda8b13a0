/* Montgomery multiplication with the product and the reduction interleaved limb by limb. The modulus leaves
   two spare bits, so no final subtraction is needed (Walter's bound). */
#include "bignum.h"
#include <string.h>

void modulus_prepare(struct modulus *m) {
    uint32_t inverse = m->limbs[0];
    for (int step = 0; step < 4; step++) inverse *= 2 - m->limbs[0] * inverse;
    m->inverse = -inverse;
}

void montgomery_multiply(uint32_t *result, const uint32_t *a, const uint32_t *b, const struct modulus *m) {
    uint32_t sum[LIMBS] = {0};
    for (int i = 0; i < LIMBS; i++) {
        uint32_t digit = b[i];
        uint64_t product = (uint64_t)a[0] * digit + sum[0];
        uint32_t multiple = (uint32_t)product * m->inverse;
        uint64_t reduced = (uint64_t)m->limbs[0] * multiple + (uint32_t)product;
        for (int j = 1; j < LIMBS; j++) {
            product = (uint64_t)a[j] * digit + sum[j] + (product >> 32);
            reduced = (uint64_t)m->limbs[j] * multiple + (uint32_t)product + (reduced >> 32);
            sum[j - 1] = reduced;
        }
        sum[LIMBS - 1] = (product >> 32) + (reduced >> 32);
    }
    memcpy(result, sum, sizeof sum);
}
