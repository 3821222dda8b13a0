#include <stdint.h>

/* Polynomials modulo x^N + 1 with coefficients modulo Q. */
enum { N = 256, Q = 3329 };

void ntt(int16_t poly[N]);
/* Multiplies two transformed polynomials. `inverse_ntt` removes the Montgomery factor that this leaves. */
void multiply_transformed(int16_t poly[N], const int16_t factor[N]);
void inverse_ntt(int16_t poly[N]);
