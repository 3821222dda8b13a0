#include <stdint.h>

enum { LIMBS = 17 };

/* An odd modulus below 2^(32 x LIMBS - 2), least significant limb first. */
struct modulus {
    uint32_t limbs[LIMBS];
    uint32_t inverse; /* -1 / limbs[0] modulo 2^32 */
};

void modulus_prepare(struct modulus *m);

/* a x b / 2^(32 x LIMBS) modulo m. Operands and result are below 2m, and may share storage. */
void montgomery_multiply(uint32_t *result, const uint32_t *a, const uint32_t *b, const struct modulus *m);
